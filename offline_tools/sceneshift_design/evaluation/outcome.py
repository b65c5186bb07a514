"""One artifact on some footage, beside its policies and fixed combos, as JSON and as a table."""

import re
from collections import abc
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from tqdm import tqdm

from sceneshift.artifact.content import Artifact
from sceneshift.values.profile import Profile
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.evaluation.policies import Score, Trial, score_everything, summarise
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.evaluation.terms import COLUMNS, COMBO, POLICIES
from sceneshift_design.sweep.recording import Recording


@dataclass(frozen=True)
class Outcome:
    sequences: list[Sequence]  # each trial's
    trials: list[Trial]  # all on one platform, at one slowdown, budget and effort
    split: str | None  # how the scored frames were kept out of the design; None for an artifact that was given

    @staticmethod
    def of(
        sequences: abc.Sequence[Sequence], recordings: abc.Sequence[Recording], trials: list[Trial], split: str | None
    ) -> "Outcome":
        """For trials on the recordings, or on parts of them. Each recording is of the sequence in its place."""
        origins = dict(zip(recordings, sequences, strict=True))
        wholes = [trial.recording.whole[0] if trial.recording.whole else trial.recording for trial in trials]
        return Outcome([origins[whole] for whole in wholes], trials, split)

    @property
    def profile(self) -> Profile:
        return self.trials[0].profile

    @property
    def slowdown(self) -> Slowdown:
        return self.trials[0].slowdown

    @cached_property
    def scores(self) -> list[dict[str, Score]]:
        """For each trial, by policy or combo."""
        return [score_everything(trial) for trial in tqdm(self.trials, "scoring", delay=1, disable=None, leave=False)]

    @property
    def seen_in_design(self) -> list[str]:
        """Sequences on which the figures flatter the artifact."""
        return [] if self.split else designed_on(self.trials[0].artifact, self.sequences)

    @property
    def as_shipped(self) -> dict[str, float]:
        """The default policy's summary, which needs no other replay."""
        return summarise([trial.score() for trial in self.trials])

    @property
    def summaries(self) -> dict[str, dict[str, float]]:
        shared = [name for name in self.scores[0] if all(name in scores for scores in self.scores)]
        return {name: summarise([scores[name] for scores in self.scores]) for name in shared}

    def as_json(self) -> dict[str, Any]:
        return self.summaries["default"] | {
            "platform": self.profile.name,
            "estimated": self.profile.estimated,
            "slowdown": self.slowdown.factors,
            "effort": self.trials[0].effort,
            "split": self.split,
            "seen_in_design": self.seen_in_design,
            "policies": self.summaries,
            "sequences": [
                {
                    "name": trial.recording.name,
                    "model_labelled": trial.recording.model_labelled,
                    "best_fixed": trial.best_fixed(),
                    "policies": {name: asdict(score) for name, score in scores.items()},
                }
                for trial, scores in zip(self.trials, self.scores, strict=True)
            ],
        }

    def as_text(self) -> str:
        lines = [*score_table(self.summaries), "", f"{'HOTA':24} default  best fixed"]
        for trial, scores in zip(self.trials, self.scores, strict=True):
            both = f"{scores['default'].hota:8.1f}{scores['best fixed'].hota:12.1f}"
            lines.append(f"{trial.recording.name:24}{both}  {trial.best_fixed()}")
        rows = {name: meaning for name, (_, meaning) in POLICIES.items()} | {"name@size": COMBO}
        return "\n".join([*lines, "", *legend(rows), *column_legend()])


def designed_on(artifact: Artifact, sequences: list[Sequence]) -> list[str]:
    """The names of those that the artifact was designed on, whole or in stretches."""

    def holds(sequence: Sequence) -> bool:
        for known in artifact.provenance.footage:
            start = int(stretch[1]) - 1 if (stretch := re.search(r" from frame (\d+)$", known.name)) else 0
            if known.digest in (sequence.digest, sequence.digest_of(start, start + known.frames)):
                return True
        return False

    return [sequence.footage.name for sequence in distinct(sequences) if holds(sequence)]


def distinct(sequences: list[Sequence]) -> list[Sequence]:
    return list({id(sequence): sequence for sequence in sequences}.values())


def score_table(summaries: dict[str, dict[str, float]], keys: abc.Collection[str] = COLUMNS) -> list[str]:
    width = max(20, *map(len, summaries))
    lines = [" " * width + "".join(f"{COLUMNS[key].heading:>8}" for key in keys)]
    for name, summary in summaries.items():
        cells = "".join(f"{summary[key]:8{COLUMNS[key].style}}" for key in keys)
        lines.append(f"{name:{width}}{cells}{'' if summary['holds_budget'] else '  below budget'}")
    return lines


def column_legend(keys: abc.Collection[str] = COLUMNS) -> list[str]:
    return legend({COLUMNS[key].heading: COLUMNS[key].meaning for key in keys})


def legend(meanings: dict[str, str]) -> list[str]:
    return [f"{term:12}{meaning}" for term, meaning in meanings.items()]
