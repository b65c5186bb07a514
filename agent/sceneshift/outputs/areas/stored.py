"""The areas' occupancies on disk. No state of the file may keep the agent from tracking."""

import logging
from pathlib import Path
from typing import Literal

import msgspec

from sceneshift.counting.areas import Occupancy
from sceneshift.outputs.writers import BackgroundWriter
from sceneshift.system.storage import write_atomically

log = logging.getLogger(__name__)

FILE_NAME = "areas.json"

Occupancies = dict[str, Occupancy | None]
"""By the area's name. None is one that was removed, and whose retained message is to be cleared."""


class _File(msgspec.Struct):
    format: Literal[1]
    areas: Occupancies


class StoredAreas:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME
        self._writer: BackgroundWriter | None = None
        self._written = _encoded({})

    def load(self) -> Occupancies:
        try:
            try:
                areas = msgspec.json.decode(self._path.read_bytes(), type=_File).areas
            except (ValueError, msgspec.DecodeError) as error:
                aside = self._path.replace(self._path.with_suffix(".unreadable"))
                log.warning("%s: %s; it is kept as %s, and the areas start from zero", self._path, error, aside.name)
                return {}
        except FileNotFoundError:
            return {}
        except OSError as error:
            log.warning("%s: %s; the areas start from zero", self._path, error.strerror)
            return {}
        self._written = _encoded(areas)
        return areas

    def save(self, areas: Occupancies) -> None:
        """Writes only what has changed, or what a full disk refused before."""
        if (content := _encoded(areas)) != self._written:
            self._writer = self._writer or BackgroundWriter(FILE_NAME, backlog=60)
            self._writer.submit(lambda: self._write(content))

    def close(self, areas: Occupancies) -> None:
        self.save(areas)
        if self._writer:
            content = _encoded(areas)  # a write that is still waiting may be of an older state
            self._writer.close(lambda: self._write(content))

    def _write(self, content: bytes) -> None:
        if content != self._written:
            write_atomically(self._path, content)
            self._written = content


def _encoded(areas: Occupancies) -> bytes:
    return msgspec.json.encode(_File(1, areas))
