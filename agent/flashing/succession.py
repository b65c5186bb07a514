"""The pipeline's side of re-flashing: takes up successors between frames, runs their trials, and tells of it."""

import logging
from typing import TYPE_CHECKING

import msgspec

from agent.flashing.trial import Trial
from agent.flashing.updater import Change, Engine, Updater
from agent.outputs.fanout import Outputs
from agent.outputs.messages import Message
from agent.values import Result

if TYPE_CHECKING:
    from agent.flashing.remote import Remote

log = logging.getLogger(__name__)


class Succession:
    """Without an updater the first engine stays for good."""

    def __init__(
        self, engine: Engine, trial_seconds: float, outputs: Outputs, updater: Updater | None, remote: "Remote | None"
    ) -> None:
        self.engine = engine
        self.usable = True  # False from a failure until the successor is ready
        self._trial_seconds, self._outputs, self._updater, self._remote = trial_seconds, outputs, updater, remote
        self._trial = Trial(trial_seconds, must_hold_budget=False) if engine.on_trial else None

    @property
    def hung(self) -> bool:
        return bool(self._updater and self._updater.hung)

    def between_frames(self) -> None:
        while self._updater and (change := self._updater.next_change()):
            if change.successor:
                self._take_up(change.successor)
            self._tell(change)

    def count(self, result: Result) -> None:
        if trial := self._trial:
            selector = self.engine.pipeline.selector
            trial.count(result, over_budget=selector.over_budget and selector.duty == 1)
            if trial.over:
                self._judge("it misses the budget, which the artifact before it held" if trial.too_slow else None)

    def pause(self) -> None:
        if self._trial:
            self._trial.pause()

    def absorbs(self, error: Exception) -> bool:
        """True if an artifact on trial takes the blame for this error in the pipeline."""
        if not self._trial:
            return False
        self.usable = False
        self._judge(f"it failed on a frame: {type(error).__name__}: {error}")
        return True

    def report(self) -> Message:
        trial = self._trial
        return {
            "artifact": self.engine.loaded.id,
            "trial": {"seconds": round(trial.seconds, 1), "needed": trial.needed} if trial else None,
            "rolled_back": msgspec.to_builtins(self._updater.rolled_back) if self._updater else None,
            "remote_flashing": bool(self._remote and self._remote.enabled),
        }

    def _judge(self, failure: str | None) -> None:
        assert self._updater
        self._trial = None
        self._updater.judge(self.engine.loaded.id, failure)

    def _take_up(self, successor: Engine) -> None:
        held_budget = self.usable and not self.engine.pipeline.selector.over_budget
        self._trial = Trial(self._trial_seconds, must_hold_budget=held_budget) if successor.on_trial else None
        self.engine, self.usable = successor, True

    def _tell(self, change: Change) -> None:
        running = self.engine.loaded.id
        if change.kind == "rolled_back":
            log.warning("rolled back from artifact %s to %s: %s", change.previous, running, change.detail)
        else:
            log.info("artifact %s: %s", running, change.detail)
        fields = {"change": change.kind, "artifact": running, "previous": change.previous, "detail": change.detail}
        self._outputs.event("artifact", fields)
        if self._remote and change.kind == "rolled_back":
            self._remote.tell("rolled_back", change.previous, change.detail)
        elif self._remote:
            self._remote.tell("running" if self._trial else "confirmed", running, change.detail)
