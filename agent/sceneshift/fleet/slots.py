"""The flashed artifacts, and the ledger that says which one runs and which are fallen back to.

An artifact is synced under its id before the ledger names it, and the ledger changes by one rename. So a power
cut, a kill or a full disk at any point leaves either the old arrangement or the new one.
"""

import contextlib
import logging
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from sceneshift.artifact.envelope import Envelope, open_envelope
from sceneshift.errors import BadInput
from sceneshift.system.state import locked, make_directory
from sceneshift.system.storage import sync_directory

log = logging.getLogger(__name__)

FORMAT = 1
_ID_PATTERN = "[0-9a-f]" * 16


class Slot(msgspec.Struct, kw_only=True):
    id: Annotated[str, msgspec.Meta(pattern=f"^{_ID_PATTERN}$")]
    proven: bool = False
    boot: str | None = None  # set while it runs on trial, so that a crash leaves a trace
    power_cuts: int = 0  # during its trial


class Rollback(msgspec.Struct, kw_only=True, frozen=True):
    artifact: str
    reason: str


class Ledger(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    slots: list[Slot]  # the first runs; with none, the bundled artifact does
    serial: int = 0  # the highest that a trusted key has signed for this device
    rolled_back: Rollback | None = None  # since the last flash

    @property
    def current(self) -> str | None:
        return self.slots[0].id if self.slots else None


class _Versioned(msgspec.Struct):
    format: int = FORMAT


class Slots:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "artifacts"
        self._ledger_file = self._folder / "ledger.json"
        self._warned = False

    def path(self, artifact_id: str) -> Path:
        return self._folder / f"{artifact_id}.ssa"

    def incoming(self) -> Path:
        """Where a pushed artifact is put together."""
        return self._folder.with_name("incoming.partial")

    def ledger(self) -> Ledger:
        """Needs no lock, and writes nothing."""
        try:
            content = self._ledger_file.read_bytes()
            if (found := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
                raise BadInput(f"{self._ledger_file}: format {found} is newer than this release; upgrade Sceneshift")
            ledger = msgspec.json.decode(content, type=Ledger)
        except (FileNotFoundError, NotADirectoryError):
            return Ledger(slots=[])
        except (msgspec.DecodeError, UnicodeDecodeError):
            return self._salvaged()
        ledger.slots = [slot for slot in ledger.slots if self.path(slot.id).exists()]
        return ledger

    def stage(self, envelope: Envelope, trusted_serial: int = 0) -> None:
        """Keeps the artifact that it replaces, and behind that the newest one that has passed a trial."""
        with self._editing() as ledger:
            # Written even if it is there already, which mends a copy that the card has damaged.
            self._write(self.path(envelope.id), envelope.to_bytes())
            known = next((slot for slot in ledger.slots if slot.id == envelope.id), None)
            others = [slot for slot in ledger.slots if slot is not known]
            ledger.slots = [known or Slot(id=envelope.id), *others[:1], *[s for s in others[1:] if s.proven][:1]]
            ledger.serial, ledger.rolled_back = max(ledger.serial, trusted_serial), None

    def roll_back(self, artifact_id: str, reason: str, trusted_serial: int = 0) -> None:
        with self._editing() as ledger:
            ledger.serial = max(ledger.serial, trusted_serial)
            if any(slot.id == artifact_id for slot in ledger.slots):
                # The file goes first. That alone is a rollback, and on a full disk it makes room for the ledger.
                self.path(artifact_id).unlink()
                ledger.slots = [slot for slot in ledger.slots if slot.id != artifact_id]
                ledger.rolled_back = Rollback(artifact=artifact_id, reason=reason)

    def mark_on_trial(self, artifact_id: str | None, boot: str) -> None:
        """None says that no trial is running, or that it has stopped in good order."""
        with self._editing() as ledger:
            for slot in ledger.slots:
                slot.power_cuts += slot.boot not in (None, boot)
                slot.boot = boot if slot.id == artifact_id else None

    def confirm(self, artifact_id: str) -> None:
        with self._editing() as ledger:
            ledger.slots = [Slot(id=s.id, proven=True) if s.id == artifact_id else s for s in ledger.slots]

    @contextlib.contextmanager
    def _editing(self) -> Iterator[Ledger]:
        make_directory(self._folder.parent)
        make_directory(self._folder)
        self._hand_over(self._folder)
        with locked(self._folder, wait=True):
            ledger = self.ledger()
            before = msgspec.json.encode(ledger)
            self._tidy(ledger)
            try:
                yield ledger
                if (after := msgspec.json.encode(ledger)) != before:
                    self._write(self._ledger_file, msgspec.json.format(after) + b"\n")
            finally:
                self._tidy(self.ledger())

    def _write(self, path: Path, content: bytes) -> None:
        staged = path.with_name(f".{path.name}.partial")
        try:
            with staged.open("xb") as file:
                file.write(content)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._folder)) from error
        self._hand_over(staged)
        staged.replace(path)
        sync_directory(self._folder)

    def _hand_over(self, path: Path) -> None:
        """Syncs it too. What `sudo` writes must belong to the service, whatever root's umask."""
        owner = self._folder.parent.stat()
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
        try:
            found = os.fstat(descriptor)
            if os.geteuid() == 0 and found.st_uid != owner.st_uid:
                os.fchown(descriptor, owner.st_uid, owner.st_gid)
            if os.geteuid() in (0, found.st_uid) and found.st_mode & 0o044 != 0o044:
                os.fchmod(descriptor, 0o755 if stat.S_ISDIR(found.st_mode) else 0o644)
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _tidy(self, ledger: Ledger) -> None:
        named = {self.path(slot.id) for slot in ledger.slots}
        for path in {*self._folder.glob(f"{_ID_PATTERN}.ssa"), *self._folder.glob(".*.partial")} - named:
            path.unlink()

    def _salvaged(self) -> Ledger:
        """The card has damaged the ledger. The artifacts go on trial again, newest first."""
        if not self._warned:
            self._warned = True
            log.warning("%s is damaged; going by the artifacts beside it", self._ledger_file)
        files = sorted(self._folder.glob(f"{_ID_PATTERN}.ssa"), key=lambda path: -path.stat().st_mtime)
        return Ledger(slots=[Slot(id=path.stem) for path in files], serial=max(map(_serial_of, files), default=0))


def _serial_of(path: Path) -> int:
    try:
        return open_envelope(path.read_bytes()).serial
    except BadInput:
        return 0
