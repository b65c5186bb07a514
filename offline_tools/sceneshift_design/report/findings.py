"""All that a report shows."""

from collections import abc
from dataclasses import dataclass

from tqdm import tqdm

from sceneshift.artifact.content import Artifact
from sceneshift.values.profile import Profile
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.evaluation.outcome import Outcome
from sceneshift_design.evaluation.policies import Score, Trial, score_everything
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.platforms.choice import Choice, Constraints
from sceneshift_design.platforms.prediction import predict
from sceneshift_design.profiles import choose_profile, shipped_profiles
from sceneshift_design.report.portraits import Portrait, portraits
from sceneshift_design.sweep.recording import Recording


@dataclass(frozen=True)
class Findings:
    artifact: Artifact
    portraits: list[Portrait]  # one for each scenario
    outcome: Outcome
    choice: Choice

    @staticmethod
    def of(
        artifact: Artifact,
        sequences: abc.Sequence[Sequence],
        recordings: abc.Sequence[Recording],
        trials: list[Trial],
        split: str | None,
        choice: Choice,
    ) -> "Findings":
        """For trials on the artifact's own platform, at its full speed."""
        outcome = Outcome(artifact.profile, Slowdown(), split, trials, score_trials(trials))
        return Findings(artifact, portraits(artifact.scene, sequences, recordings), outcome, choice)


def score_trials(trials: list[Trial]) -> list[dict[str, Score]]:
    return [score_everything(trial) for trial in tqdm(trials, "scoring", delay=1, disable=None, leave=False)]


def on_shipped_boards(trials: list[Trial], own: Profile, fps: float | None = None) -> Choice:
    """The same artifacts on each estimated board, and on the platform in question."""
    pairs, fps = [(trial.recording, trial.artifact) for trial in trials], fps or trials[0].artifact.fps
    families = [family for artifact in {id(a): a for _, a in pairs}.values() for family in artifact.families]
    profiles = {name: choose_profile(name, families) for name in shipped_profiles()} | {own.name: own}
    return Choice([predict(profile, pairs, fps) for profile in profiles.values()], Constraints(fps), [])
