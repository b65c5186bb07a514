"""Reads the config again on request, on a thread of its own, so that no frame waits for a network to load."""

import contextlib
import logging
import queue
import socket
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from sceneshift.commands.assembly import Agent
from sceneshift.config.file import load_config
from sceneshift.errors import BadInput
from sceneshift.health.local import Reloaded, is_privileged
from sceneshift.messages.fields import Message

log = logging.getLogger(__name__)

RELOAD_THREAD = "reload"
_MOST_WAITING = 8
_SHUTDOWN_SECONDS = 2.0


class Reloader:
    def __init__(self, agent: Agent, path: Path | None, flags: Mapping[str, Any]) -> None:
        self._agent, self._path, self._flags = agent, path and path.absolute(), flags
        self._requests: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=RELOAD_THREAD, daemon=True)
        self._error: str | None = None
        agent.config_status = self._status

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._requests.put(None)
        self._thread.join(_SHUTDOWN_SECONDS)

    def hang_up(self) -> None:
        """For a signal's handler. A closed terminal sends SIGHUP too, so without a config it is no mistake."""
        if self._can_reload and self._requests.qsize() < _MOST_WAITING:
            self._requests.put(self._reload)

    def answer(self, peer: socket.socket) -> None:
        if not is_privileged(peer):
            _reply(peer, Reloaded(error="only root and the agent's own user may do that; use sudo"))
        elif not self._can_reload:
            _reply(peer, Reloaded(error="the agent has no config file, or is reading footage frame by frame"))
        elif self._requests.qsize() >= _MOST_WAITING:
            _reply(peer, Reloaded(error="the agent is busy with earlier requests; try again"))
        else:
            self._requests.put(partial(self._reload_for, peer.dup()))

    @property
    def _can_reload(self) -> bool:
        """A pipe gives its config only once."""
        return bool(self._agent.live and self._path and not (self._path.is_fifo() or self._path.is_char_device()))

    def _status(self) -> Message:
        return {"config_error": self._error}

    def _work(self) -> None:
        while request := self._requests.get():
            request()

    def _reload_for(self, peer: socket.socket) -> None:
        with peer:
            _reply(peer, self._reload())

    def _reload(self) -> Reloaded:
        before = self._agent.parts.config
        try:
            config = load_config(self._path, self._flags)
            if changed := (config, config.hash) != (before, before.hash):
                self._agent.change(config)
        except Exception as error:  # noqa: BLE001  no config may stop an agent that is counting
            self._error = _in_words(error)
            log.warning("the config is refused, and the old one stays: %s", self._error)
            self._announce("refused", before.hash, self._error)
            return Reloaded(error=self._error)
        self._error = None
        if changed:
            log.info("config %s is in force", config.hash)
            self._announce("reloaded", before.hash, "")
        return Reloaded(config=config.hash, changed=changed)

    def _announce(self, change: str, previous: str, detail: str) -> None:
        fields = {"change": change, "config": self._agent.parts.config.hash, "previous": previous, "detail": detail}
        self._agent.service.announce("config", fields)


def _reply(peer: socket.socket, answer: Reloaded) -> None:
    with contextlib.suppress(OSError):  # whoever asked has not waited
        peer.sendall(msgspec.json.encode(answer))


def _in_words(error: Exception) -> str:
    """A library's own text may repeat a camera's address and password."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    known = isinstance(error, BadInput | OSError)
    return " ".join(str(error).split())[:600] if known else f"the agent failed on it with {type(error).__name__}"
