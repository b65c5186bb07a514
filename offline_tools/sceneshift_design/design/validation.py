"""Cross-validation: what a design will do on footage from the same camera that it has not seen."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sceneshift.artifact.content import Artifact
from sceneshift_design.design.design import Options, in_design_order
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.evaluation.splits import Designer
from sceneshift_design.sweep.recording import Recording

Pairs = list[tuple[Recording, Artifact]]

_CANDIDATES = {"scenarios": (1, 2, 4, 8, 15, 30), "rank": (2, 5, 10, 20)}
_WORTH_HAVING = 0.1  # points of HOTA that a larger model must gain
_NOISE = 0.5
_OVER_FIXED = "over the best fixed combo"


def held_out(recordings: Sequence[Recording], designer: Designer) -> Pairs:
    """Each half of each recording, with an artifact designed on the other halves. Empty if the footage is too short.

    Halves, because neighbouring windows show the same people, and would flatter any finer split.
    """
    ordered = in_design_order(recordings)
    firsts, seconds = (
        [part for r in ordered if (part := r.part(*span(r.length))).labels.scored.any()]
        for span in (lambda length: (0, length // 2), lambda length: (length // 2, length))
    )
    if not (firsts and seconds):
        return []
    folds = ((firsts, designer(seconds)), (seconds, designer(firsts)))
    return [(part, artifact) for parts, artifact in folds for part in parts]


def tuned(
    recordings: Sequence[Recording], designer: Callable[[Options], Designer], options: Options, field: str
) -> Options:
    """`options` with the smallest scenario count or rank, as `field` says, that no larger one clearly beats."""
    scores = {}
    for value in _CANDIDATES[field]:
        if not (pairs := held_out(recordings, designer(_with(options, field, value)))):
            return options
        scores[value] = statistics.fmean(Trial(*pair).score().hota for pair in pairs)
        if field == "scenarios" and all(len(artifact.scene.scenarios) < value for _, artifact in pairs):
            break
    return _with(options, field, min(v for v, score in scores.items() if score >= max(scores.values()) - _WORTH_HAVING))


def _with(options: Options, field: str, value: int) -> Options:
    return replace(options, scenarios=value) if field == "scenarios" else replace(options, rank=value)


@dataclass(frozen=True)
class Expectation:
    hota: float
    fixed_hota: float  # of the single combo that the design halves favour
    fixed_combos: tuple[str, ...]
    model_labelled: bool

    @staticmethod
    def of(pairs: Pairs) -> "Expectation":
        trials = [Trial(*pair) for pair in pairs]
        return Expectation(
            statistics.fmean(trial.score().hota for trial in trials),
            statistics.fmean(trial.score(pinned=trial.best_fixed()).hota for trial in trials),
            tuple(sorted({trial.best_fixed() for trial in trials})),
            any(recording.model_labelled for recording, _ in pairs),
        )

    def __str__(self) -> str:
        gain = self.hota - self.fixed_hota
        verdict = f"a gain of {gain:.1f} HOTA" if gain >= _NOISE else f"no gain ({gain:+.1f} HOTA)"
        against = "model labels" if self.model_labelled else "the labels"
        return (
            f"from switching, expect {verdict} {_OVER_FIXED} ({' or '.join(self.fixed_combos)}), at a steady load "
            f'and the effort "best"; simulated, and cross-validated on halves against {against}'
        )


def is_expectation(note: str) -> bool:
    """Whether an artifact's note states an `Expectation`, in the words of any release."""
    return f" {_OVER_FIXED} (" in note
