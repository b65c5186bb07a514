"""Turns results into messages and gives them to every destination."""

import contextlib
import itertools
from collections.abc import Sequence

from sceneshift.counting.counter import Counts
from sceneshift.messages.fields import Message, heading, tracks_message
from sceneshift.messages.identity import Identity
from sceneshift.outputs.sink import Sink
from sceneshift.values import Result


class Outputs:
    def __init__(self, identity: Identity, sinks: Sequence[Sink]) -> None:
        self._identity, self._sinks = identity, sinks
        self._sequence = itertools.count(1)

    def tracks(self, result: Result) -> None:
        message = tracks_message(self._identity, result)
        for sink in self._sinks:
            sink.frame(result, message)

    def counts(self, counts: Counts, stamp: float) -> None:
        for sink in self._sinks:
            sink.counts(counts, stamp)

    def status(self, fields: Message) -> None:
        message = heading(self._identity) | fields
        for sink in self._sinks:
            sink.status(message)

    def event(self, kind: str, fields: Message, stamp: float) -> None:
        seq = next(self._sequence)
        numbering = {"time": round(stamp, 4), "seq": seq, "id": f"{self._identity.run}-{seq}", "type": kind}
        message = heading(self._identity) | numbering | fields
        for sink in self._sinks:
            sink.event(message)

    def close(self) -> None:
        with contextlib.ExitStack() as closing:  # one that fails must not keep the others open
            for sink in self._sinks:
                closing.callback(sink.close)
