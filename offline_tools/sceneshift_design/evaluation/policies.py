"""Scores policies and fixed combos on recordings, each through the whole shipping pipeline."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from sceneshift.artifact.content import Artifact
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.scene.analyser import SceneMatcher
from sceneshift.selection.effort import Effort
from sceneshift.selection.policy import Policy, PolicyName
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.values.clock import VirtualClock
from sceneshift.values.profile import Profile
from sceneshift_design.evaluation.clear import clear, idf1
from sceneshift_design.evaluation.hota import Tally, tally
from sceneshift_design.evaluation.replay import Replay, replay, tracker_for
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.evaluation.streaming import compare
from sceneshift_design.sweep.recording import Recording

_KEEPS_UP = 0.97  # of the budget; the last frame's turn is cut short
_SATURATED = 0.9


@dataclass(frozen=True)
class Score:
    """One policy on one recording."""

    hota: float
    mota: float
    idf1: float
    mt: int
    ml: int
    ids: int
    fp: int
    fn: int
    fps: float
    cpu_share: float
    switches: int
    holds_budget: bool
    misses_per_window: list[float]  # people missed in a frame, on average
    combo_per_window: list[str]  # the one in use as each window ended


@dataclass(frozen=True)
class Run:
    score: Score
    frames: Tally
    too_slow: bool  # below the budget for want of speed, and not because an empty scene spared the detector


class Trial:
    """One artifact facing one recording, on one simulated platform."""

    def __init__(
        self,
        recording: Recording,
        artifact: Artifact,
        *,
        profile: Profile | None = None,
        slowdown: Slowdown | None = None,
        fps: float | None = None,
        effort: Effort = "best",
    ) -> None:
        self.recording, self.artifact, self.effort = recording, artifact, effort
        self.profile = profile or artifact.profile
        self.slowdown = slowdown or Slowdown()
        self.fps = fps or artifact.fps
        # Unrelated stills have no rate of their own, so they stand for a camera that runs at the budget.
        self._rate = self.fps if recording.stills else recording.fps
        self._matcher = SceneMatcher(artifact.scene)

    def changed(
        self, *, recording: Recording | None = None, artifact: Artifact | None = None, profile: Profile
    ) -> "Trial":
        """At the same slowdown, budget and effort."""
        recording, artifact = recording or self.recording, artifact or self.artifact
        return Trial(recording, artifact, profile=profile, slowdown=self.slowdown, fps=self.fps, effort=self.effort)

    def play(self, policy: PolicyName = "weighted", pinned: str | None = None) -> Replay:
        clock = VirtualClock(self.profile, self.slowdown.over(self.recording.length / self.recording.fps))
        effort: Effort = "best" if pinned else self.effort
        requirements = Requirements(
            self.fps, self._rate, policy, pinned, continuous=not self.recording.stills, effort=effort
        )
        selector = Selector(self.artifact, requirements)
        # A fixed combo has no use for scene analysis, so is not charged for it.
        matcher = None if pinned else self._matcher
        pipeline = Pipeline(selector, matcher, clock, tracker=tracker_for(self.recording), summaries=self.recording)
        return replay(self.recording, pipeline, clock)

    @cached_property
    def as_shipped(self) -> Run:
        """With the default policy, as a device runs it."""
        return self._run("weighted", None)

    def score(self, policy: PolicyName = "weighted", pinned: str | None = None) -> Score:
        return (self.as_shipped if (policy, pinned) == ("weighted", None) else self._run(policy, pinned)).score

    def _run(self, policy: PolicyName, pinned: str | None) -> Run:
        recording, played = self.recording, self.play(policy, pinned)
        comparison = compare(recording, played.deliveries)
        frames = tally(comparison)
        seconds = max(recording.length / self._rate, played.busy if recording.stills else 0)
        window = self.artifact.scene.window
        starts = range(0, recording.length, window)
        numbers = np.array([result.frame.number for result in played.results])
        fps, needed = len(played.results) / seconds, min(self.fps, self._rate)
        score = Score(
            hota=frames.hota,
            idf1=idf1(comparison),
            **asdict(clear(comparison)),
            fps=fps,
            cpu_share=min(played.busy / seconds, 1.0),
            switches=sum(switch.previous is not None for result in played.results for switch in result.switches),
            holds_budget=fps >= _KEEPS_UP * needed,
            misses_per_window=[float(frames.misses[start : start + window].mean()) for start in starts],
            combo_per_window=[played.results[numbers.searchsorted(s + window, "right") - 1].combo for s in starts],
        )
        latency = statistics.fmean(self.profile.frame_seconds(result.combo) for result in played.results)
        strained = score.cpu_share > _SATURATED or latency * self.slowdown.worst * needed > 1
        return Run(score, frames, strained and not score.holds_budget)

    def best_fixed(self) -> str:
        """The general combo that the design footage favours, of those that hold the budget at the worst slowdown."""
        names = [combo.name for combo in self.artifact.combos]
        latencies = np.array([self.profile.frame_seconds(name) for name in names])
        fits = latencies * self.slowdown.worst * min(self.fps, self._rate) <= 1
        prior = Policy(self.artifact, "weighted")
        if not (fits & prior.runnable).any():
            return names[np.where(prior.runnable, latencies, np.inf).argmin()]
        slowed = [latencies * factor for factor in self.slowdown.factors]
        errors = np.mean([prior.expected_errors(at * (at * self.recording.fps > 1)) for at in slowed], axis=0)
        return names[np.where(fits, errors, np.inf).argmin()]


def score_everything(trial: Trial) -> dict[str, Score]:
    """The default policy, its rivals, and every fixed combo by its name."""
    fixed = {combo.name: trial.score(pinned=combo.name) for combo in trial.artifact.combos}
    return {
        "default": trial.score(),
        "nearest": trial.score("nearest"),
        "euclidean": trial.score("euclidean"),
        "best fixed": fixed[trial.best_fixed()],
        "hindsight": max(fixed.values(), key=lambda score: (score.holds_budget, score.hota)),
    } | fixed


def summarise(scores: Sequence[Score]) -> dict[str, float]:
    """Rates are averaged over recordings, and counts are summed."""
    means = {f: statistics.fmean(getattr(s, f) for s in scores) for f in ("hota", "mota", "idf1", "fps", "cpu_share")}
    sums = {f: sum(getattr(s, f) for s in scores) for f in ("mt", "ml", "ids", "fp", "fn", "switches")}
    means["misses"] = statistics.fmean(statistics.fmean(score.misses_per_window) for score in scores)
    return means | sums | {"holds_budget": all(score.holds_budget for score in scores)}
