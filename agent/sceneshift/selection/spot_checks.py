"""How much a cheap combo loses on this camera, judged by the people whom a larger one finds and it does not."""

import numpy as np

from sceneshift.values import Floats
from sceneshift.values.boxes import centres, ious
from sceneshift.values.reflections import hanging

# Points of HOTA, fitted on four labelled streets: with nobody missed, and in proportion to the share that is missed.
_LEAST_LOSS, _LOSS_BY_MISSES = 1.0, 15.0
_LEAST_SEVERITY = 0.35  # the bundled design's streets are more crowded than most cameras'
_FIRST_WEIGHT = 120.0  # people times points; one missed newcomer does not outweigh it, and two do
_ENOUGH_PEOPLE, _ENOUGH_AFTER_A_MISS, _REMEMBERED_PEOPLE = 12, 40, 200
_FORGETTING_SECONDS = 600.0  # of people in view
_TRACKED_IOU = 0.5
_REFLECTION_MISSES = 8  # a small input boxes people with their reflections, which spoils every count on a wet floor


def misses(found: Floats, tracked: Floats) -> int:
    """How many of the people whom a probe has found have no fitting track, weighted by the harm."""
    fits = ious(found, tracked)
    alone, tall = (np.c_[centres(boxes), boxes[:, 2:]].T for boxes in (found, tracked))
    mirrored = hanging(tall, alone)[1].any(1) & (fits.max(0, initial=0) < _TRACKED_IOU)
    return int(np.count_nonzero(fits.max(1, initial=0) < _TRACKED_IOU) + _REFLECTION_MISSES * mirrored.sum())


class SpotChecks:
    def __init__(self) -> None:
        self._people = self._measured = self._expected = 0.0
        self._missed_lately = False

    @property
    def severity(self) -> float:
        """The share of the table's differences between combos that holds here."""
        share = (_FIRST_WEIGHT * _LEAST_SEVERITY + self._measured) / (_FIRST_WEIGHT + self._expected)
        return min(max(share, _LEAST_SEVERITY), 1.0)

    def wanted(self, *, peopled: bool) -> bool:
        """Whether the next should come soon."""
        return self._people < (_ENOUGH_AFTER_A_MISS if self._missed_lately else _ENOUGH_PEOPLE * peopled)

    def add(self, found: int, missed: int, expected_loss: float) -> None:
        """`expected_loss` is the points by which the table puts the running combo behind the best."""
        self._keep((1 - 1 / _REMEMBERED_PEOPLE) ** found)
        self._people, self._missed_lately = self._people + found, missed > 0
        if expected_loss > _LEAST_LOSS:
            self._measured += _LEAST_LOSS * found + _LOSS_BY_MISSES * missed
            self._expected += expected_loss * found

    def fade(self, seconds: float) -> None:
        """While the best combo runs, nothing shows that a crowd has thinned, so a cheap one gets another try."""
        self._keep(1 - min(seconds, 1) / _FORGETTING_SECONDS)

    def _keep(self, share: float) -> None:
        self._people *= share
        self._measured *= share
        self._expected *= share
