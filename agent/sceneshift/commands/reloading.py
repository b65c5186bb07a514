"""Takes requests to change the config one at a time, on a thread of its own, so that no frame waits for them."""

import contextlib
import queue
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from sceneshift.commands.config_keeper import ConfigKeeper, in_words
from sceneshift.errors import BadInput
from sceneshift.fleet.answers import Answer
from sceneshift.health.local import Reloaded, is_privileged
from sceneshift.outputs.changes import Change, NotNow, Origins

if TYPE_CHECKING:
    from sceneshift.fleet.config_order import ConfigOrder
    from sceneshift.fleet.remote import RemoteCommands

RELOAD_THREAD = "reload"
_MOST_WAITING = 8
_POLL_SECONDS = 0.2  # during a trial
_SHUTDOWN_SECONDS = 2.0
_BUSY = "the agent is busy with earlier requests; try again"


class Reloader:
    def __init__(self, keeper: ConfigKeeper, path: Path | None, *, live: bool) -> None:
        self._keeper = keeper
        # A pipe gives its config only once.
        self._can_reload = bool(live and path and path.is_file())
        self._takes_pushes = live
        self._requests: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=RELOAD_THREAD, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self, *, crashed: bool) -> None:
        self._requests.put(None)
        self._thread.join(_SHUTDOWN_SECONDS)
        if not (crashed or self._thread.is_alive()):
            self._keeper.close()

    def hang_up(self) -> None:
        """For a signal's handler. A closed terminal sends SIGHUP too, so without a config it is no mistake."""
        if self._can_reload and self._requests.qsize() < _MOST_WAITING:
            self._requests.put(self._keeper.reload)

    def answer(self, peer: socket.socket, **dropping: bool) -> None:
        if not is_privileged(peer):
            _reply(peer, Reloaded(error="only root and the agent's own user may do that; use sudo"))
        elif not self._can_reload:
            _reply(peer, Reloaded(error="the agent has no config file, or is reading footage frame by frame"))
        elif self._requests.qsize() >= _MOST_WAITING:
            _reply(peer, Reloaded(error=_BUSY))
        else:
            self._requests.put(partial(self._reload_for, peer.dup(), dropping))

    def origins(self, camera: str | None) -> Origins:
        return self._keeper.origins(camera)

    def change_shapes(self, camera: str | None, change: Change) -> None:
        if self._requests.qsize() >= _MOST_WAITING:
            raise NotNow(_BUSY)
        self._requests.put(partial(self._change_shapes, camera, change, done := Future[None]()))
        done.result()

    def listen_to(self, remote: "RemoteCommands") -> None:
        from sceneshift.fleet.config_order import ConfigOrder

        remote.obey("config", ConfigOrder, self._obey)

    def _obey(self, order: "ConfigOrder") -> Answer:
        if not self._takes_pushes:
            raise BadInput("the agent is reading a file frame by frame")
        self._requests.put(partial(self._take_push, order, answer := Future[Answer]()))
        return answer.result()

    def _work(self) -> None:
        while True:
            with contextlib.suppress(queue.Empty):
                if (request := self._requests.get(timeout=_POLL_SECONDS if self._keeper.trial else None)) is None:
                    return
                request()
            if self._keeper.trial:
                self._keeper.follow_trial()

    def _reload_for(self, peer: socket.socket, dropping: dict[str, bool]) -> None:
        with peer:
            _reply(peer, self._keeper.reload(**dropping))

    def _change_shapes(self, camera: str | None, change: Change, done: Future[None]) -> None:
        try:
            self._keeper.change_shapes(camera, change)
        except Exception as error:  # noqa: BLE001  no request may stop an agent that is counting
            done.set_exception(error if isinstance(error, BadInput | NotNow) else OSError(in_words(error)))
        else:
            done.set_result(None)

    def _take_push(self, order: "ConfigOrder", answer: Future[Answer]) -> None:
        try:
            self._keeper.take_push(order, answer.set_result)
        except Exception as error:
            if answer.done():  # it is half taken up, and the restart will undo it
                raise
            answer.set_result(Answer("refused", in_words(error), may_pass=isinstance(error, OSError)))


def _reply(peer: socket.socket, answer: Reloaded) -> None:
    with contextlib.suppress(OSError):  # whoever asked has not waited
        peer.sendall(msgspec.json.encode(answer))
