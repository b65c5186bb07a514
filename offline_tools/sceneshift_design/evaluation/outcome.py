"""An evaluation's findings, as JSON and as a table."""

from dataclasses import asdict, dataclass
from typing import Any

from sceneshift.values.profile import Profile
from sceneshift_design.evaluation.policies import Score, Trial, summarise
from sceneshift_design.evaluation.slowdown import Slowdown

_COLUMNS = {  # heading and format
    "hota": ("HOTA", ".1f"),
    "mota": ("MOTA", ".1f"),
    "idf1": ("IDF1", ".1f"),
    "mt": ("MT", "d"),
    "ml": ("ML", "d"),
    "ids": ("IDS", "d"),
    "fp": ("FP", "d"),
    "misses": ("misses", ".2f"),
    "fps": ("fps", ".1f"),
    "cpu_share": ("CPU", ".0%"),
    "switches": ("switch", "d"),
}


@dataclass(frozen=True)
class Outcome:
    profile: Profile
    slowdown: Slowdown
    split: str | None  # None for an artifact that was given
    trials: list[Trial]
    scores: list[dict[str, Score]]  # for each trial, by policy or combo

    @property
    def seen_in_design(self) -> list[str]:
        """Recordings on which the figures flatter the artifact."""
        return [
            trial.recording.name
            for trial in self.trials
            if self.split is None and trial.recording.digest in {f.digest for f in trial.artifact.provenance.footage}
        ]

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

    @property
    def conditions(self) -> str:
        split = f", split: {self.split}" if self.split else ""
        return f"Simulated on {self.profile.title} at slowdown {self.slowdown}{split}, effort: {self.trials[0].effort}"

    def as_text(self) -> str:
        lines = [self.conditions, "", *score_table(self.summaries)]
        lines += ["", f"{'HOTA':24} default  best fixed"]
        for trial, scores in zip(self.trials, self.scores, strict=True):
            both = f"{scores['default'].hota:8.1f}{scores['best fixed'].hota:12.1f}"
            lines.append(f"{trial.recording.name:24}{both}  {trial.best_fixed()}")
        if seen := self.seen_in_design:
            lines += [
                "",
                f"The artifact was designed on {', '.join(seen)}, so it scores higher there than it will in use.",
            ]
        return "\n".join(lines + self.label_notes())

    def label_notes(self) -> list[str]:
        labelled = ", ".join(trial.recording.name for trial in self.trials if trial.recording.model_labelled)
        return ["", f"Model-labelled, so the scores are agreement with that model: {labelled}."] if labelled else []


def score_table(summaries: dict[str, dict[str, float]]) -> list[str]:
    lines = [f"{'':20}" + "".join(f"{heading:>8}" for heading, _ in _COLUMNS.values())]
    for name, summary in summaries.items():
        cells = "".join(f"{summary[key]:8{style}}" for key, (_, style) in _COLUMNS.items())
        lines.append(f"{name:20}{cells}{'' if summary['holds_budget'] else '  below budget'}")
    return lines
