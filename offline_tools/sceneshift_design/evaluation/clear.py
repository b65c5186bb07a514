"""The CLEAR MOT figures (Bernardin and Stiefelhagen 2008) and IDF1 (Ristani et al. 2016), as TrackEval counts them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from sceneshift_design.evaluation.streaming import MATCH_IOU, Comparison

_CONTINUITY_BONUS = 1000  # outweighs any overlap, so a pair that still matches is kept


@dataclass(frozen=True)
class Clear:
    mota: float  # percent
    mt: int  # people tracked for over 80% of their time
    ml: int  # and for under 20%
    ids: int  # id switches
    fp: int
    fn: int


def clear(comparison: Comparison) -> Clear:
    true_counts, found_counts = comparison.appearances()
    tracked = np.zeros(len(true_counts))
    last_match, previous_frame = np.full((2, len(true_counts)), -1)
    switches = 0
    for true, found, overlap in comparison:
        if not overlap.size:
            continue
        gains = (overlap + _CONTINUITY_BONUS * (previous_frame[true, None] == found)) * (overlap >= MATCH_IOU)
        rows, columns = linear_sum_assignment(-gains)
        matched = gains[rows, columns] > 0
        people, tracks = true[rows[matched]], found[columns[matched]]
        switches += int(((last_match[people] >= 0) & (last_match[people] != tracks)).sum())
        tracked[people] += 1
        previous_frame[:] = -1
        last_match[people] = previous_frame[people] = tracks
    hits, shares = int(tracked.sum()), tracked / true_counts
    false_boxes, missed = int(found_counts.sum()) - hits, int(true_counts.sum()) - hits
    mota = 100 * (hits - false_boxes - switches) / max(int(true_counts.sum()), 1)
    return Clear(mota, int((shares > 0.8).sum()), int((shares < 0.2).sum()), switches, false_boxes, missed)


def idf1(comparison: Comparison) -> float:
    true_counts, found_counts = comparison.appearances()
    agreed = np.zeros((len(true_counts), len(found_counts)))
    for true, found, overlap in comparison:
        agreed[true[:, None], found] += overlap >= MATCH_IOU
    return float(200 * agreed[linear_sum_assignment(-agreed)].sum() / max(true_counts.sum() + found_counts.sum(), 1))
