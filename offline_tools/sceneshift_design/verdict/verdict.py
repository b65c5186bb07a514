"""The verdict, for a terminal, for programs and for the report."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sceneshift_design.evaluation.outcome import Outcome, legend
from sceneshift_design.verdict.basis import board_of, measured_on
from sceneshift_design.verdict.contest import Contest
from sceneshift_design.verdict.gap import Gap
from sceneshift_design.verdict.sentences import three_sentences
from sceneshift_design.verdict.standing import Standing


@dataclass(frozen=True)
class Verdict:
    contest: Contest
    sentences: list[str]
    measured_on: dict[str, str]

    @staticmethod
    def of(outcome: Outcome, ours: Standing, theirs: Standing, *, identical: bool = False) -> "Verdict":
        contest = Contest.of(outcome, ours, theirs, identical=identical)
        return Verdict(contest, three_sentences(contest, board_of(outcome)), measured_on(outcome, (ours, theirs)))

    @staticmethod
    def against_bundled(name: str, file: Path | None, outcome: Outcome) -> "Verdict":
        return Verdict.of(outcome, Standing.of(name, file, outcome), Standing.of_bundled(outcome))

    def as_text(self) -> str:
        return "\n".join(self.sentences)

    def as_json(self) -> dict[str, Any]:
        contest = self.contest
        recommended = contest.recommended and ("artifact" if contest.recommended is contest.ours else "against")
        return {
            "finding": contest.finding,
            "recommended": recommended,
            "provisional": contest.provisional,
            "sentences": self.sentences,
            **_gap_json(contest.gap),
            "artifact": _side_json(contest.ours),
            "against": _side_json(contest.theirs),
            "sequences": [{"name": name} | _gap_json(gap) for name, gap in contest.by_sequence],
            "measured_on": {heading.lower(): text for heading, text in self.measured_on.items()},
        }


def basis_text(basis: dict[str, str]) -> str:
    return "\n".join(["Measured on", *legend(basis)])


def _gap_json(gap: Gap) -> dict[str, float | None]:
    return {"difference": gap.ours - gap.theirs, "noise": gap.noise if math.isfinite(gap.noise) else None}


def _side_json(side: Standing) -> dict[str, Any]:
    figures = {key: side.summary[key] for key in ("hota", "cpu_share", "fps")}
    return {"name": side.name, **figures, "too_slow": side.too_slow, "seen_in_design": side.designed_on}
