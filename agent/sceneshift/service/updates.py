"""The loop's side of re-flashing: takes up a new artifact between two frames, runs its trial, and reports on it."""

import logging
from typing import TYPE_CHECKING

import msgspec

from sceneshift.fleet.trial import Trial
from sceneshift.fleet.updater import Change, ReadyArtifact, Updater
from sceneshift.messages.fields import Message
from sceneshift.runner.runner import Runner
from sceneshift.service.reporter import Reporter
from sceneshift.values import Result

if TYPE_CHECKING:
    from sceneshift.fleet.remote import RemoteCommands

log = logging.getLogger(__name__)


class ArtifactUpdates:
    """Without an updater the first artifact stays for good."""

    def __init__(
        self,
        ready: ReadyArtifact,
        runner: Runner,
        trial_seconds: float,
        reporter: Reporter,
        updater: Updater | None,
        remote: "RemoteCommands | None",
    ) -> None:
        self.running, self._runner = ready, runner
        self.usable = True  # False from a failure until the successor is ready
        self._trial_seconds, self._reporter, self._updater, self._remote = trial_seconds, reporter, updater, remote
        self._trial = Trial(trial_seconds, must_hold_budget=False) if ready.on_trial else None

    @property
    def hung(self) -> bool:
        return bool(self._updater and self._updater.hung)

    def between_frames(self) -> None:
        while self._updater and (change := self._updater.next_change()):
            if change.successor:
                self._take_up(change.successor)
            self._announce(change)

    def count(self, result: Result) -> None:
        if trial := self._trial:
            selector = self.running.pipeline.selector
            trial.count(result, over_budget=selector.over_budget and selector.duty == 1)
            if trial.over:
                self._judge("it misses the budget, which the artifact before it held" if trial.too_slow else None)

    def pause(self) -> None:
        if self._trial:
            self._trial.pause()

    def fails_trial(self, error: Exception) -> bool:
        """True if an artifact on trial takes the blame for this error in the pipeline."""
        if not self._trial:
            return False
        self.usable = False
        self._judge(f"it failed on a frame: {type(error).__name__}: {error}")
        return True

    def report(self) -> Message:
        trial = self._trial
        return {
            "artifact": self.running.loaded.id,
            "trial": {"seconds": round(trial.seconds, 1), "needed": trial.needed} if trial else None,
            "rolled_back": msgspec.to_builtins(self._updater.rolled_back) if self._updater else None,
            "remote_flashing": bool(self._remote and self._remote.enabled),
        }

    def _judge(self, failure: str | None) -> None:
        assert self._updater
        self._trial = None
        self._updater.judge(self.running.loaded.id, failure)

    def _take_up(self, successor: ReadyArtifact) -> None:
        held_budget = self.usable and not self.running.pipeline.selector.over_budget
        self._trial = Trial(self._trial_seconds, must_hold_budget=held_budget) if successor.on_trial else None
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
