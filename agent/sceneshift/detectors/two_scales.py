"""One answer from two passes over a frame: a fine one for the far people, and a coarse one for the near."""

from collections.abc import Sequence

import numpy as np

from sceneshift.detectors.suppression import strongest
from sceneshift.values import Detections, Floats
from sceneshift.values.boxes import ious
from sceneshift.values.family import SCORE_FLOOR

# How far a pass is trusted, by a person's height in its input. Stride has learnt few people beyond these heights.
_LOG_HEIGHTS, _TRUSTS = np.log([14, 45, 170, 330]), (0.05, 1, 1, 0.1)
_SAME_PERSON_IOU = 0.5


def fused(passes: Sequence[Detections], zooms: Floats) -> Detections:
    """`zooms` are each pass's input pixels to a source pixel.

    A score is the mean over the passes, by trust. So what only one of two able passes saw is halved, as most clutter
    is, while somebody too small for the coarse pass keeps the score that the fine one gave.
    """
    boxes, scores = np.vstack([one.boxes for one in passes]), np.concatenate([one.scores for one in passes])
    if not len(scores):
        return Detections.none()
    source = np.repeat(np.arange(len(passes)), [len(one.scores) for one in passes])
    distinct = strongest(boxes, scores * _trust(boxes[:, 3] * zooms[source]) ** 0.3)
    people, best_dropped = distinct.boxes, max(found.best_dropped for found in (distinct, *passes))
    overlaps = ious(people, boxes)
    evidence = scores * ((overlaps == overlaps.max(0)) & (overlaps > _SAME_PERSON_IOU))
    trust = _trust(people[:, 3:] * zooms)
    by_pass = np.column_stack([evidence[:, source == one].max(1, initial=0) for one in range(len(passes))])
    means = (by_pass * trust).sum(1) / trust.sum(1)
    kept = np.argsort(-means)[: np.count_nonzero(means >= SCORE_FLOOR)]
    votes = (evidence**2 * trust[:, source])[kept]
    return Detections(votes @ boxes / votes.sum(1, keepdims=True), means[kept], best_dropped=best_dropped)


def _trust(heights: Floats) -> Floats:
    return np.asarray(np.interp(np.log(heights), _LOG_HEIGHTS, _TRUSTS))
