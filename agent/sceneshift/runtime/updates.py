"""The loops' side of re-flashing: takes up a new artifact between two frames, runs its trial, and reports on it."""

import dataclasses
import logging
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import msgspec

from sceneshift.artifact.file import Loaded, bundled_artifact, read_envelope
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.protocol.messages import Message
from sceneshift.runner.runner import Runner
from sceneshift.runtime.reporter import DeviceReporter
from sceneshift.runtime.trial import ArtifactTrial
from sceneshift.runtime.updater import Change, ReadyArtifact, Updater
from sceneshift.values import Result

if TYPE_CHECKING:
    from sceneshift.updates.remote import RemoteCommands

log = logging.getLogger(__name__)


class ArtifactUpdates:
    """Without an updater the first artifact stays for good. Every camera changes over at its next frame."""

    def __init__(
        self,
        ready: ReadyArtifact,
        runner: Runner,
        trial_seconds: float,
        reporter: DeviceReporter,
        updater: Updater | None,
    ) -> None:
        self.running, self._runner = ready, runner
        self.usable = True  # False from a failure until the successor is ready
        self._trial_seconds, self._reporter, self._updater = trial_seconds, reporter, updater
        self._remote: RemoteCommands | None = None
        self._trial = ArtifactTrial(trial_seconds) if ready.on_trial else None
        self._bundled = read_envelope(bundled_artifact()).id
        self._lock = threading.Lock()
        self._holding: dict[int, bool] = {}  # whether each camera that gives frames holds its budget
        self._held_before: list[int] = []

    def follow_ledger(self) -> None:
        """For the owner of change, a few times a second."""
        if self._updater:
            self._updater.follow()

    def close(self, *, crashed: bool) -> None:
        if self._updater:
            self._updater.close(crashed=crashed)

    def rewire(
        self,
        pipelines: Sequence[Pipeline],
        build: Callable[[Loaded], Sequence[Pipeline]],
        runner: Runner,
        trial_seconds: float,
        remote: "RemoteCommands | None",
    ) -> None:
        """A trial goes on, but no longer demands a budget that was held under other settings."""
        if list(pipelines) != list(self.running.pipelines):
            self.running = dataclasses.replace(self.running, pipelines=pipelines)
            self._holding, self._held_before = {}, []
        self._runner, self._trial_seconds, self._remote = runner, trial_seconds, remote
        if self._updater:
            self._updater.rewire(self.running, build)

    @property
    def hung(self) -> bool:
        return bool(self._updater and self._updater.hung)

    def check(self) -> None:
        """Raises whatever has stopped the updater."""
        if self._updater and self._updater.error:
            raise self._updater.error

    def between_frames(self) -> None:
        with self._lock:
            while self._updater and (change := self._updater.next_change()):
                if change.successor:
                    self._take_up(change.successor)
                self._announce(change)

    def count(self, ready: ReadyArtifact, camera: int, result: Result) -> None:
        """`ready` gave the result, and may have been replaced meanwhile."""
        with self._lock:
            if ready is not self.running:
                return
            self._holding[camera] = ready.pipelines[camera].selector.could_hold_budget
            if trial := self._trial:
                misses = not all(self._holding.get(each, True) for each in self._held_before)
                trial.observe(result.frame.captured)
                if result.detected:
                    trial.count_detection(over_budget=misses and self._runner.pacer.duty == 1)
                if trial.passed:
                    self._judge(trial.failure)

    def pause(self, camera: int) -> None:
        with self._lock:
            self._holding.pop(camera, None)
            if self._trial:
                self._trial.pause()

    def fails_trial(self, ready: ReadyArtifact, error: Exception) -> bool:
        """True if an artifact on trial takes the blame for this error in a pipeline, or has just taken another's."""
        with self._lock:
            if ready is not self.running or not self.usable:
                return True
            if not self._trial:
                return False
            self.usable = False
            self._judge(f"it failed on a frame: {type(error).__name__}: {error}")
            return True

    def report(self) -> Message:
        trial = self._trial
        return {
            "artifact": self.running.loaded.id,
            "bundled": self.running.loaded.id == self._bundled,
            "trial": trial.progress() if trial else None,
            "rolled_back": msgspec.to_builtins(self._updater.rolled_back) if self._updater else None,
            "remote_flashing": bool(self._remote and self._remote.enabled),
        }

    def _judge(self, failure: str | None) -> None:
        assert self._updater
        self._trial = None
        self._updater.judge(self.running.loaded.id, failure)

    def _take_up(self, successor: ReadyArtifact) -> None:
        self._held_before = [camera for camera, holds in self._holding.items() if holds and self.usable]
        self._holding = {}
        self._trial = ArtifactTrial(self._trial_seconds) if successor.on_trial else None
        self.running, self.usable = successor, True
        self._runner.keep_only(successor.loaded.artifact.families)

    def _announce(self, change: Change) -> None:
        running = self.running.loaded.id
        if change.kind == "rolled_back":
            log.warning("rolled back from artifact %s to %s: %s", change.previous, running, change.detail)
        else:
            log.info("artifact %s: %s", running, change.detail)
        fields = {"change": change.kind, "artifact": running, "previous": change.previous, "detail": change.detail}
        self._reporter.event("artifact", fields)
        if self._remote and change.kind == "rolled_back":
            self._remote.publish_result("rolled_back", change.previous, change.detail)
        elif self._remote:
            self._remote.publish_result("running" if self._trial else "confirmed", running, change.detail)
