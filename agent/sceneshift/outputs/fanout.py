"""Turns results into messages and gives them to every destination."""

import contextlib
import itertools
import threading
from collections.abc import Iterator, Sequence

from sceneshift.counting.counter import Counts
from sceneshift.messages.fields import Message, heading, tracks_message
from sceneshift.messages.identity import Identity
from sceneshift.outputs.faults import Guarded
from sceneshift.outputs.sink import Sink
from sceneshift.values import Result


class Outputs:
    """All that one camera says, or the device itself."""

    def __init__(self, identity: Identity, sequence: Iterator[int], lock: threading.Lock) -> None:
        self._identity, self._sequence, self._lock = identity, sequence, lock
        self.sinks: list[Sink] = []

    def tracks(self, result: Result) -> None:
        message = tracks_message(self._identity, result)
        with self._lock:
            for sink in self.sinks:
                sink.frame(result, message)

    def counts(self, counts: Counts, stamp: float) -> None:
        with self._lock:
            for sink in self.sinks:
                sink.counts(counts, stamp)

    def status(self, fields: Message) -> None:
        message = heading(self._identity) | fields
        with self._lock:
            for sink in self.sinks:
                sink.status(message)

    def event(self, kind: str, fields: Message, stamp: float) -> None:
        with self._lock:
            seq = next(self._sequence)
            numbering = {"time": round(stamp, 4), "seq": seq, "id": f"{self._identity.run}-{seq}", "type": kind}
            message = heading(self._identity) | numbering | fields
            for sink in self.sinks:
                sink.event(message)


class Fanout:
    """Cameras speak from threads of their own. One lock serves them all, so events go out in the order of `seq`."""

    def __init__(self, identity: Identity, cameras: Sequence[str | None], *, guarded: bool) -> None:
        sequence, lock = itertools.count(1), threading.Lock()
        self.device = Outputs(identity, sequence, lock)
        self.cameras = {name: Outputs(identity.of_camera(name), sequence, lock) for name in cameras}
        self._guarded = guarded
        self._sinks: list[Sink] = []

    def add(self, sink: Sink, *cameras: str | None, device: bool = False) -> None:
        """`sink` will hear those cameras, and with `device` what the device says of itself."""
        self._sinks.append(Guarded(sink) if self._guarded else sink)
        for speaker in [*(self.cameras[name] for name in cameras), *[self.device] * device]:
            speaker.sinks.append(self._sinks[-1])

    def close(self) -> None:
        with contextlib.ExitStack() as closing:  # one that fails must not keep the others open
            for sink in self._sinks:
                closing.callback(sink.close)
