"""Whether a street detector finds a door's people. A steep queue has upright boxes too, and it misses most of those."""

import math
from collections import deque

from sceneshift.selection.view import missed_by
from sceneshift.values import Floats, Size

_LEAST_CHECKED, _MOST_KEPT = 8, 24  # boxes
_MOST_MISSED = 0.3  # of those; it misses up to about a fifth on a street, and half or more at a door
_LEAST_HEIGHT = 0.1  # of the root of the frame's area; for somebody shorter, it may only need a larger input
_SECONDS_APART = 0.3  # or one plain walker would be all the evidence


class StreetCheck:
    def __init__(self) -> None:
        self._missed: deque[bool] = deque(maxlen=_MOST_KEPT)
        self._checked_at = -math.inf

    @property
    def passed(self) -> bool:
        return len(self._missed) >= _LEAST_CHECKED and sum(self._missed) <= _MOST_MISSED * len(self._missed)

    def is_due(self, time: float) -> bool:
        """Also after it has passed, since in weeks at a door the street detector will have one lucky run."""
        return time - self._checked_at >= _SECONDS_APART

    def add(self, time: float, people: Floats, street_boxes: Floats, size: Size) -> None:
        """Both detectors' boxes in one frame."""
        tall = people[:, 3] > _LEAST_HEIGHT * math.sqrt(size[0] * size[1])
        self._missed.extend((tall & missed_by(street_boxes, people)).tolist())
        self._checked_at = time
