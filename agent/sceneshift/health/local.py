"""How `status`, `doctor`, `reload` and the like reach the running agent: a socket named after its state directory.

The name is in Linux's abstract namespace, so there is no file to write, to go stale or to get the wrong owner.
"""

import contextlib
import logging
import os
import socket
import struct
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

log = logging.getLogger(__name__)

STATUS, FRAMES, RELOAD, DROP_PUSHED, DROP_SAVED, CORRECT = b"S", b"F", b"R", b"D", b"V", b"C"
_PATIENCE_SECONDS = 5.0
_PEER = struct.Struct("3i")  # process, user, group

Answer = Callable[[socket.socket], None]


class Reloaded(msgspec.Struct, frozen=True, kw_only=True):
    """The answer to RELOAD, DROP_PUSHED and DROP_SAVED."""

    error: str | None = None
    config: str = ""  # its hash
    changed: bool = False
    pushed: list[str] = []  # the keys that a pushed config sets
    saved: list[str] = []  # the shapes from the live view that are in force
    replaced: list[str] = []  # those that were, until this reload


def serve(state_dir: Path, answers: Mapping[bytes, Answer]) -> None:
    """Tracking does not depend on this, so where the socket cannot be had the agent goes without."""
    with contextlib.suppress(OSError):
        server = socket.socket(socket.AF_UNIX)
        server.bind(_address(state_dir))
        server.listen()
        threading.Thread(target=_accept, args=(server, answers), name="local", daemon=True).start()


def ask(state_dir: Path, question: bytes) -> socket.socket | None:
    """None if no agent runs there."""
    channel = socket.socket(socket.AF_UNIX)
    channel.settimeout(_PATIENCE_SECONDS)
    try:
        channel.connect(_address(state_dir))
        channel.sendall(question)
    except OSError:
        channel.close()
        return None
    return channel


def agent_status(state_dir: Path) -> dict[str, Any] | None:
    """None if no agent runs there, and empty until it has reported, or if it does not answer."""
    if (channel := ask(state_dir, STATUS)) is None:
        return None
    with channel, channel.makefile("rb") as stream:
        try:
            return msgspec.json.decode(stream.read(), type=dict[str, Any])
        except (OSError, msgspec.DecodeError):
            return {}


def is_privileged(peer: socket.socket) -> bool:
    """Root, or the agent's own user. Any user can reach an abstract socket."""
    _, user, _ = _PEER.unpack(peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size))
    return user in (0, os.geteuid())


def _address(state_dir: Path) -> str:
    folder = state_dir.stat()
    return f"\0sceneshift/{folder.st_dev}/{folder.st_ino}"


def _accept(server: socket.socket, answers: Mapping[bytes, Answer]) -> None:
    while True:
        try:
            with contextlib.suppress(OSError), server.accept()[0] as peer:
                peer.settimeout(1.0)
                if answer := answers.get(peer.recv(1)):
                    answer(peer)
        except Exception:  # a question must not be able to stop the tracking
            log.exception("a local request could not be answered")
