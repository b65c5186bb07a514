"""Follows the ledger on a thread of its own, so that no frame waits for loading, warming up or the card."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from sceneshift.artifact.file import Loaded, bundled_artifact, load_artifact
from sceneshift.errors import BadInput
from sceneshift.fleet.slots import Ledger, Rollback, Slot, Slots
from sceneshift.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

MOST_POWER_CUTS = 3  # in one trial; after that many, the artifact may be their cause
_POLL_SECONDS = 0.25
_HUNG_SECONDS = 120.0
_RETRY_SECONDS = 30.0  # when the state directory cannot be written


@dataclass(frozen=True)
class ReadyArtifact:
    """An artifact with a warmed-up pipeline for each camera."""

    loaded: Loaded
    pipelines: Sequence[Pipeline]
    on_trial: bool = False


@dataclass(frozen=True)
class Change:
    kind: Literal["flashed", "confirmed", "rolled_back"]
    previous: str | None
    detail: str
    successor: ReadyArtifact | None = None  # to be taken up between two frames


class Updater:
    def __init__(self, slots: Slots, build: Callable[[Loaded, Sequence[Pipeline]], Sequence[Pipeline]]) -> None:
        """`build` is also given the running pipelines, if there are any, whose tracks go on."""
        self._slots, self._build = slots, build
        self._boot = _boot_id()
        self._thread = threading.Thread(target=self._follow, name="updater", daemon=True)
        self._changes: deque[Change] = deque()
        self._verdicts: deque[tuple[str, str | None]] = deque()  # an id, and why it failed if it did
        self._barred: set[str] = set()  # failed, while the ledger cannot be told so
        self._slot_id: str | None = None
        self._ready: ReadyArtifact | None = None
        self.error: Exception | None = None
        self.busy = threading.Lock()  # whoever holds it keeps the artifact from changing
        self._closed = self._must_reload = False
        self._polled_at = self._write_after = time.monotonic()
        self.rolled_back = self._announced = slots.ledger().rolled_back

    @property
    def hung(self) -> bool:
        return time.monotonic() - self._polled_at > _HUNG_SECONDS

    def first(self) -> ReadyArtifact:
        for slot in self._slots.ledger().slots:
            if slot.boot == self._boot:
                self._reject(slot.id, "the agent crashed or hung during its trial")
            elif slot.boot and slot.power_cuts + 1 >= MOST_POWER_CUTS:
                self._reject(slot.id, f"the board went down {MOST_POWER_CUTS} times during its trial")
        self._ready = ready = self._load_best()
        self._announce(None, None)
        return ready

    def start(self) -> None:
        self._polled_at = time.monotonic()
        self._thread.start()

    def rewire(self, ready: ReadyArtifact, build: Callable[[Loaded, Sequence[Pipeline]], Sequence[Pipeline]]) -> None:
        """For a changed config, while `busy` is held."""
        self._ready, self._build = ready, build

    def next_change(self) -> Change | None:
        return self._changes.popleft() if self._changes else None

    def judge(self, artifact_id: str, failure: str | None) -> None:
        """Ends a trial. After a failure a successor will come."""
        self._verdicts.append((artifact_id, failure))

    def close(self, *, crashed: bool) -> None:
        """After a crash the trial's mark stays, and the next start rolls back."""
        self._closed = True
        if self._thread.is_alive():
            self._thread.join(2.0)
        with contextlib.suppress(BadInput, OSError):
            self._write_after = 0.0
            self._record_verdicts()
            if not crashed:
                self._mark(None)

    def _follow(self) -> None:
        try:
            while not self._closed:
                with self.busy:
                    self._record_verdicts()
                    self._catch_up()
                self._polled_at = time.monotonic()
                time.sleep(_POLL_SECONDS)
        except Exception as error:  # noqa: BLE001  raised again on the main thread
            self.error = error

    def _record_verdicts(self) -> None:
        for _ in range(len(self._verdicts)):
            artifact_id, failure = self._verdicts.popleft()
            if failure:
                self._reject(artifact_id, failure)
            elif self._written(lambda: self._slots.confirm(artifact_id)):  # noqa: B023  called at once
                if artifact_id == self._slot_id:
                    self._changes.append(Change("confirmed", None, "it has passed its trial"))
            else:
                self._verdicts.append((artifact_id, None))

    def _catch_up(self) -> None:
        assert self._ready
        previous, ledger = self._ready, self._slots.ledger()
        wanted = next((slot.id for slot in self._candidates(ledger)), None)
        if ledger.rolled_back is None and not self._barred:
            self._announced = None
        if wanted != self._slot_id or self._must_reload:
            self._ready = self._load_best()
            ledger = self._slots.ledger()
        if not self._barred:
            self.rolled_back = ledger.rolled_back
        self._announce(previous.loaded.id, None if self._ready is previous else self._ready)

    def _announce(self, previous: str | None, successor: ReadyArtifact | None) -> None:
        assert self._ready
        if self.rolled_back and self.rolled_back != self._announced:
            self._changes.append(Change("rolled_back", self.rolled_back.artifact, self.rolled_back.reason, successor))
        elif successor or (previous is None and self._ready.on_trial):
            detail = "on trial" if self._ready.on_trial else "it has passed a trial before"
            self._changes.append(Change("flashed", previous, detail, successor))
        self._announced = self.rolled_back

    def _candidates(self, ledger: Ledger) -> list[Slot]:
        """A trial begins only once its mark is on the card."""
        may_begin = time.monotonic() >= self._write_after
        return [
            slot
            for slot in ledger.slots
            if slot.id not in self._barred and (slot.proven or may_begin or slot.id == self._slot_id)
        ]

    def _load_best(self) -> ReadyArtifact:
        """Artifacts that cannot be built are rejected only once another can, since the config may be at fault."""
        failures: list[tuple[str, Exception]] = []
        for slot in [*self._candidates(self._slots.ledger()), None]:
            slot_id = slot.id if slot else None
            try:
                ready = self._load(slot)
            except Exception as error:  # noqa: BLE001  an untried artifact may fail in any way
                if slot is None or slot.proven:
                    raise (failures[0][1] if failures else error) from None
                failures.append((slot.id, error))
                continue
            if ready:
                self._slot_id, self._must_reload = slot_id, False
                for artifact_id, failure in failures:
                    self._reject(artifact_id, f"it could not be started: {failure}")
                return ready
        raise AssertionError("the bundled artifact either loads or raises")

    def _load(self, slot: Slot | None) -> ReadyArtifact | None:
        slot_id, on_trial = (slot.id, not slot.proven) if slot else (None, False)
        if not self._mark(slot_id if on_trial else None) and on_trial:
            return None
        if self._ready and slot_id == self._slot_id and not self._must_reload:
            return self._ready
        try:
            loaded = load_artifact(self._slots.path(slot_id) if slot_id else bundled_artifact())
        except (BadInput, OSError) as error:
            if slot_id is None:
                raise
            self._reject(slot_id, str(error))
            return None
        return ReadyArtifact(loaded, self._build(loaded, self._ready.pipelines if self._ready else ()), on_trial)

    def _reject(self, artifact_id: str, reason: str) -> None:
        reason = " ".join(reason.split())[:300]
        self._write_after = 0.0
        if not self._written(lambda: self._slots.roll_back(artifact_id, reason)):
            self._barred.add(artifact_id)
        self._must_reload |= artifact_id == self._slot_id
        self.rolled_back = Rollback(artifact=artifact_id, reason=reason)

    def _mark(self, artifact_id: str | None) -> bool:
        marks = {slot.id: slot.boot for slot in self._slots.ledger().slots if slot.boot}
        wanted = {artifact_id: self._boot} if artifact_id else {}
        return marks == wanted or self._written(lambda: self._slots.mark_on_trial(artifact_id, self._boot))

    def _written(self, write: Callable[[], None]) -> bool:
        if time.monotonic() < self._write_after:
            return False
        try:
            write()
        except (BadInput, OSError) as error:
            log.warning("the artifacts' ledger cannot be written: %s", error)
            self._write_after = time.monotonic() + _RETRY_SECONDS
            return False
        return True


def _boot_id() -> str:
    """Tells a crash, after which it is the same, from a power cut."""
    linux = Path("/proc/sys/kernel/random/boot_id")
    return linux.read_text().strip() if linux.exists() else str(psutil.boot_time())
