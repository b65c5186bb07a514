"""The pushed config that is in force, the one to go back to, and the highest serial. It changes by one rename."""

import logging
from pathlib import Path
from typing import Any

import msgspec

from sceneshift.errors import BadInput
from sceneshift.system.storage import write_atomically

log = logging.getLogger(__name__)

FILE_NAME = "pushed-config.json"
FORMAT = 1


class Override(msgspec.Struct, frozen=True):
    camera: str | None
    key: str  # dotted
    value: Any
    replaced: str  # a hash of the owner's value at the time


class Push(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # the hash of the keys that were sent
    serial: int
    overrides: list[Override]
    excused: list[str | None] = []  # cameras that gave no frames before it, and whose source it leaves alone


class Undone(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    reason: str


class ConfigLedger(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    serial: int = 0  # the highest that a trusted key has signed for this device, whatever came of it
    proven: Push | None = None
    trial: Push | None = None
    running: bool = False  # set while the trial runs, so that a kill leaves a trace
    rolled_back: Undone | None = None  # since the last push

    @property
    def current(self) -> Push | None:
        return self.trial or self.proven

    def without_current(self, reason: str) -> "ConfigLedger":
        assert self.current
        undone = Undone(id=self.current.id, reason=reason)
        return ConfigLedger(serial=self.serial, proven=self.proven if self.trial else None, rolled_back=undone)


class _Versioned(msgspec.Struct):
    format: int = FORMAT


def read_ledger(state_dir: Path) -> ConfigLedger:
    path = state_dir / FILE_NAME
    try:
        content = path.read_bytes()
        if (found := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
            raise BadInput(f"{path}: format {found} is newer than this release; upgrade Sceneshift")
        return msgspec.json.decode(content, type=ConfigLedger)
    except FileNotFoundError:
        return ConfigLedger()
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        log.warning("%s is damaged, so the owner's config is in force; push again", path)
        # A serial is at most the time of its signing, so nothing from before the file's writing can be replayed.
        return ConfigLedger(serial=int(1e3 * path.stat().st_mtime))


def write_ledger(state_dir: Path, ledger: ConfigLedger) -> None:
    """Only for the agent that has locked the directory."""
    for left_by_a_kill in state_dir.glob(f".{FILE_NAME}.*.partial"):
        left_by_a_kill.unlink()
    write_atomically(state_dir / FILE_NAME, msgspec.json.format(msgspec.json.encode(ledger)) + b"\n")
