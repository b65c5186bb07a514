"""Scores policies and fixed combos on recordings, each through the whole shipping pipeline."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass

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
from sceneshift_design.evaluation.hota import tally
from sceneshift_design.evaluation.replay import Replay, replay, tracker_for
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.evaluation.streaming import compare
from sceneshift_design.sweep.recording import Recording

_KEEPS_UP = 0.97  # of the budget; the last frame's turn is cut short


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
        self._profile = profile or artifact.profile
        self._slowdown = slowdown or Slowdown()
        self._fps = fps or artifact.fps
        # Unrelated stills have no rate of their own, so they stand for a camera that runs at the budget.
        self._rate = self._fps if recording.stills else recording.fps
        self._matcher = SceneMatcher(artifact.scene)

    def play(self, policy: PolicyName = "weighted", pinned: str | None = None) -> Replay:
        clock = VirtualClock(self._profile, self._slowdown.over(self.recording.length / self.recording.fps))
        effort: Effort = "best" if pinned else self.effort
        requirements = Requirements(
            self._fps, self._rate, policy, pinned, continuous=not self.recording.stills, effort=effort
        )
        selector = Selector(self.artifact, requirements)
        # A fixed combo has no use for scene analysis, so is not charged for it.
        matcher = None if pinned else self._matcher
        pipeline = Pipeline(selector, matcher, clock, tracker=tracker_for(self.recording), summaries=self.recording)
        return replay(self.recording, pipeline, clock)

    def score(self, policy: PolicyName = "weighted", pinned: str | None = None) -> Score:
        recording, played = self.recording, self.play(policy, pinned)
        comparison = compare(recording, played.deliveries)
        frames = tally(comparison)
        seconds = max(recording.length / self._rate, played.busy if recording.stills else 0)
        window = self.artifact.scene.window
        starts = range(0, recording.length, window)
        numbers = np.array([result.frame.number for result in played.results])
        fps = len(played.results) / seconds
        return Score(
            hota=frames.hota,
            idf1=idf1(comparison),
            **asdict(clear(comparison)),
            fps=fps,
            cpu_share=min(played.busy / seconds, 1.0),
            switches=sum(switch.previous is not None for result in played.results for switch in result.switches),
            holds_budget=fps >= _KEEPS_UP * min(self._fps, self._rate),
            misses_per_window=[float(frames.misses[start : start + window].mean()) for start in starts],
            combo_per_window=[played.results[numbers.searchsorted(s + window, "right") - 1].combo for s in starts],
        )

    def best_fixed(self) -> str:
        """The general combo that the design footage favours, of those that hold the budget at the worst slowdown."""
        names = [combo.name for combo in self.artifact.combos]
        latencies = np.array([self._profile.frame_seconds(name) for name in names])
        fits = latencies * self._slowdown.worst * min(self._fps, self._rate) <= 1
        prior = Policy(self.artifact, "weighted")
        if not (fits & prior.runnable).any():
            return names[np.where(prior.runnable, latencies, np.inf).argmin()]
        slowed = [latencies * factor for factor in self._slowdown.factors]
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
