"""Two artifacts on the same footage: what that shows, and which of them to run."""

from dataclasses import dataclass, field
from typing import Literal

from sceneshift_design.evaluation.outcome import Outcome, distinct
from sceneshift_design.evaluation.splits import UNTRAINED
from sceneshift_design.verdict.gap import LEAST_SECONDS, Gap, Paired
from sceneshift_design.verdict.standing import Standing

Finding = Literal[
    "better", "worse", "no_clear_difference", "mixed", "too_little_footage", "seen_in_design", "identical"
]

CLOSE = 2.0  # points of HOTA, by which equally good combos differ on one sequence
_CHEAPER = 0.8  # of the other's CPU
_LEAST_SAVING = 0.03  # of the agent's cores


@dataclass(frozen=True)
class Contest:
    ours: Standing
    theirs: Standing
    gap: Gap
    by_sequence: list[tuple[str, Gap]] = field(default_factory=list)
    model_labelled: bool = False
    split: str | None = None  # as an `Outcome` has it
    identical: bool = False

    @staticmethod
    def of(outcome: Outcome, ours: Standing, theirs: Standing, *, identical: bool = False) -> "Contest":
        recordings = [trial.recording for trial in outcome.trials]
        pairs = [Paired(*each) for each in zip(recordings, ours.tallies, theirs.tallies, strict=True)]
        sequences = distinct(outcome.sequences)
        parts = [[p for s, p in zip(outcome.sequences, pairs, strict=True) if s is each] for each in sequences]
        by_sequence = [(s.footage.name, Gap.of(part, len(parts))) for s, part in zip(sequences, parts, strict=True)]
        by_model = any(sequence.model_labelled for sequence in sequences)
        return Contest(ours, theirs, Gap.of(pairs), by_sequence, by_model, outcome.split, identical)

    @property
    def won(self) -> list[str]:
        return [name for name, gap in self.by_sequence if gap.sign > 0]

    @property
    def lost(self) -> list[str]:
        return [name for name, gap in self.by_sequence if gap.sign < 0]

    @property
    def finding(self) -> Finding:
        if self.identical:
            return "identical"
        if self.flattered:
            return "seen_in_design"
        return "too_little_footage" if self.gap.seconds < LEAST_SECONDS else self._by_score

    @property
    def flattered(self) -> Standing | None:
        """The side whose score cannot be believed. One that loses on its own design footage has lost all the more."""
        both = self._by_score == "mixed" or self.gap.seconds < LEAST_SECONDS
        return next((s for s in (self.ours, self.theirs) if s.designed_on and (both or s is self._favoured)), None)

    @property
    def recommended(self) -> Standing | None:
        """None where the footage does not settle it, or neither holds the budget."""
        if self.finding not in ("better", "worse", "no_clear_difference"):
            return None
        able = [side for side in (self._favoured, self.ours, self.theirs) if not side.too_slow]
        return able[0] if able else None

    @property
    def learnt_the_labeller(self) -> bool:
        return self.model_labelled and self.ours.has_specialists and self.ours.taught_by_model

    @property
    def provisional(self) -> bool:
        """Ours comes out ahead, in a test that leans its way."""
        ahead = self.finding == "better" or self.recommended is self.ours
        return ahead and (self.learnt_the_labeller or self.split == UNTRAINED)

    @property
    def saves_cpu(self) -> bool:
        ours, theirs = self.ours.summary["cpu_share"], self.theirs.summary["cpu_share"]
        return ours <= min(_CHEAPER * theirs, theirs - _LEAST_SAVING)

    @property
    def _by_score(self) -> Finding:
        ahead, behind = self.gap.sign > 0 or bool(self.won), self.gap.sign < 0 or bool(self.lost)
        if ahead and behind:
            return "mixed"
        return "better" if self.gap.sign > 0 else "worse" if self.gap.sign < 0 else "no_clear_difference"

    @property
    def _favoured(self) -> Standing:
        """A tie goes to the one in use, unless ours saves CPU."""
        as_good = self._by_score == "no_clear_difference" and self.gap.ours > self.gap.theirs - CLOSE
        return self.ours if self._by_score == "better" or (as_good and self.saves_cpu) else self.theirs
