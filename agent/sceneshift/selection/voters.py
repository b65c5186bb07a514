"""Which boxes have a say in how a camera sees people."""

from collections.abc import Sequence

import cv2
import numpy as np

from sceneshift.values import Flags, Floats, Polygon, Size
from sceneshift.values.boxes import ious
from sceneshift.values.thumbnails import THUMBNAIL_SIZE, filled

_SAME_SPOT, _VOTES_FOR_A_SPOT, _SPOTS_KEPT = 0.6, 5, 16  # the first is an IoU
_APPROACH = np.ones((25, 41), np.uint8)  # pixels of a thumbnail, around a place


class Spots:
    """Where boxes have voted. A poster seems to move at each change of light, and overnight would settle the view."""

    def __init__(self) -> None:
        self._boxes, self._votes = list[Floats](), list[int]()  # the latest last

    def with_votes_left(self, boxes: Floats) -> Floats:
        return boxes.compress([self._vote(box) for box in boxes], 0)

    def _vote(self, box: Floats) -> bool:
        overlaps, cast = ious(box[None], np.reshape(self._boxes, (-1, 4)))[0], 0
        if overlaps.max(initial=0) > _SAME_SPOT:
            known = int(overlaps.argmax())
            box, cast = self._boxes.pop(known), self._votes.pop(known)
        self._boxes, self._votes = [*self._boxes, box][-_SPOTS_KEPT:], [*self._votes, cast + 1][-_SPOTS_KEPT:]
        return cast < _VOTES_FOR_A_SPOT


class CountedArea:
    """The lines and zones, or else the whole picture. A door's camera may see more people pass outside than come in."""

    def __init__(self, places: Sequence[Polygon] = (), masks: Sequence[Polygon] = ()) -> None:
        self.places, self.masks, self._masked = places, masks, filled(masks)
        drawn = (filled(places) if places else ~self._masked).view(np.uint8)
        self._sums = cv2.integral(drawn)
        self.approaches: Flags = cv2.dilate(drawn, _APPROACH) > 0

    def unmasked(self, boxes: Floats, size: Size) -> Flags:
        """By both centre and feet, since which of them is counted depends on the vote."""
        points = (boxes[:, None, :2] + boxes[:, None, 2:] * ((0.5, 0.5), (0.5, 1))) * np.divide(THUMBNAIL_SIZE, size)
        across, down = points.clip(0, np.subtract(THUMBNAIL_SIZE, 1)).astype(int).T
        return np.asarray(~self._masked[down, across].any(0))

    def near(self, boxes: Floats, size: Size) -> Flags:
        """Whether each is within its own length of the area."""
        reach, zoom = boxes[:, 2:].max(1, keepdims=True), np.divide(THUMBNAIL_SIZE, size)
        left, top = ((boxes[:, :2] - reach) * zoom).clip(0, THUMBNAIL_SIZE).astype(int).T
        right, bottom = ((boxes[:, :2] + boxes[:, 2:] + reach) * zoom + 1).clip(0, THUMBNAIL_SIZE).astype(int).T
        sums = self._sums
        return np.asarray(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0)
