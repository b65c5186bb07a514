"""How a camera sees people, on disk, so that the first person after a restart meets the right detector."""

import logging
from dataclasses import replace
from pathlib import Path

import msgspec

from sceneshift.errors import BadInput
from sceneshift.store import documents
from sceneshift.values import Viewpoint

log = logging.getLogger(__name__)

FILE_NAME = "viewpoint.json"
_SECONDS_BETWEEN_WRITES = 60.0
_SAME_HEIGHT = 1.4  # about one step between input sizes


class _Stored(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    setup: str
    viewpoint: Viewpoint


class StoredViewpoint:
    """`setup` stands for the camera, its turn and its places. Without a `folder` it ends with the process."""

    def __init__(self, folder: Path | None, setup: str) -> None:
        self._path, self._setup, self._next_write = folder and folder / FILE_NAME, setup, 0.0
        try:
            stored = documents.read(self._path, _Stored) if self._path else None
        except (OSError, BadInput) as error:  # it is no more than a cache, whichever release wrote it
            log.warning("%s, so the way that the camera sees people is learnt afresh", error)
            stored = None
        self.latest = self._written = stored.viewpoint if stored and stored.setup == setup else None

    def change_setup(self, setup: str) -> None:
        if setup != self._setup:
            self._setup, self._written, self._next_write = setup, None, 0.0
            self.latest = self.latest and replace(self.latest, edges=b"")  # it is no longer settled

    def note(self, time: float, viewpoint: Viewpoint) -> None:
        self.latest, old = viewpoint, self._written
        if not self._path or time < self._next_write:
            return
        if old and _alike(old, viewpoint):
            return
        self._written, self._next_write = viewpoint, time + _SECONDS_BETWEEN_WRITES * (old is not None)
        try:
            # Not synced, since frames wait for this.
            documents.write(self._path, _Stored(setup=self._setup, viewpoint=viewpoint), durable=False)
        except OSError as error:
            log.warning("%s: %s; the detector's choice will not survive a restart", self._path, error.strerror)


def _alike(first: Viewpoint, second: Viewpoint) -> bool:
    same_height = 1 / _SAME_HEIGHT < first.height / second.height < _SAME_HEIGHT
    return same_height and first.view == second.view and bool(first.edges) == bool(second.edges)
