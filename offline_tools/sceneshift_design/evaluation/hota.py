"""HOTA (Luiten et al. 2021), kept frame by frame so that any set of frames can be scored."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from sceneshift.values import Floats
from sceneshift_design.evaluation.streaming import MATCH_IOU, Comparison

ALPHAS = np.arange(1, 20) / 20
_EPSILON = np.finfo(float).eps
_AT_MATCH_IOU = int(np.abs(ALPHAS - MATCH_IOU).argmin())


@dataclass(frozen=True)
class Tally:
    """At each IoU threshold, HOTA is the root of summed credit over summed cases."""

    credit: Floats  # (frames, alphas) the association accuracy of each true positive, summed
    cases: Floats  # (frames, alphas) true positives, misses and false positives
    misses: Floats  # (frames,) at IoU 0.5

    @property
    def hota(self) -> float:
        return hota_of(self.credit.sum(0), self.cases.sum(0))


def hota_of(credit: Floats, cases: Floats) -> float:
    """From sums of shape (alphas,), in percent."""
    return 100 * float(np.sqrt(credit / np.maximum(cases, 1)).mean())


def tally(comparison: Comparison) -> Tally:
    true_counts, found_counts = comparison.appearances()
    together = true_counts[:, None] + found_counts
    evidence = np.zeros(together.shape)
    for true, found, overlap in comparison:
        rivals = overlap.sum(0) + overlap.sum(1, keepdims=True) - overlap
        evidence[true[:, None], found] += overlap / np.maximum(rivals, _EPSILON)
    alignment = evidence / (together - evidence)

    matches = []
    for true, found, overlap in comparison:
        rows, columns = linear_sum_assignment(-alignment[true[:, None], found] * overlap)
        matches.append((true[rows] * len(found_counts) + found[columns], overlap[rows, columns]))
    pairs, match_overlaps = map(np.concatenate, zip(*matches, strict=True))
    frames = np.repeat(np.arange(len(matches)), [len(on_frame) for on_frame, _ in matches])

    credit, hits = np.zeros((2, len(matches), len(ALPHAS)))
    for column, alpha in enumerate(ALPHAS):
        hit = match_overlaps >= alpha - _EPSILON
        agreed = np.bincount(pairs[hit], minlength=together.size)
        accuracy = agreed / np.maximum(together.ravel() - agreed, 1)
        credit[:, column] = np.bincount(frames[hit], accuracy[pairs[hit]], len(matches))
        hits[:, column] = np.bincount(frames[hit], minlength=len(matches))
    people, boxes = np.array([overlap.shape for overlap in comparison.overlaps]).T
    return Tally(credit, (people + boxes)[:, None] - hits, people - hits[:, _AT_MATCH_IOU])
