"""All that a report shows. Drawing it is left to `page`, which loads only when one is written."""

import logging
from collections import abc
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from agent.artifact.content import Artifact
from agent.profile import Profile
from agent.storage import write_atomically
from offline_tools.datasets.sequence import Sequence
from offline_tools.evaluation.outcome import Outcome
from offline_tools.evaluation.policies import Score, Trial, score_everything
from offline_tools.evaluation.slowdown import Slowdown
from offline_tools.platforms.choice import Choice, Constraints
from offline_tools.platforms.prediction import predict
from offline_tools.profiles import choose_profile, shipped_profiles
from offline_tools.report.portraits import Portrait, portraits
from offline_tools.sweep.recording import Recording

log = logging.getLogger(__name__)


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

    def write(self, path: Path) -> None:
        from offline_tools.report.page import render

        write_atomically(path, render(self).encode(errors="replace"))
        log.info("wrote %s", path)


def score_trials(trials: list[Trial]) -> list[dict[str, Score]]:
    return [score_everything(trial) for trial in tqdm(trials, "scoring", delay=1, disable=None, leave=False)]


def on_shipped_boards(trials: list[Trial], own: Profile, fps: float | None = None) -> Choice:
    """The same artifacts on each estimated board, and on the platform in question."""
    pairs, fps = [(trial.recording, trial.artifact) for trial in trials], fps or trials[0].artifact.fps
    families = [family for artifact in {id(a): a for _, a in pairs}.values() for family in artifact.families]
    profiles = {name: choose_profile(name, families) for name in shipped_profiles()} | {own.name: own}
    return Choice([predict(profile, pairs, fps) for profile in profiles.values()], Constraints(fps), [])
