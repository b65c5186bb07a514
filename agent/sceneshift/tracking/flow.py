"""How the contents of a box have moved between two frames.

In a crowd at a door, boxes jump from a head to a whole body and on to a neighbour. The pixels move as the people do.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sceneshift.tracking.kalman import EDGE_REACH
from sceneshift.values import Floats, Image, Size

_NOISE_LEVELS, _FULL_LEVELS = 3, 16  # of change, between which a pixel comes to count as moving
_MIDDLE = 0.35  # of a box's sides, either way from its centre
_STILL_SHARE = 0.02  # a box in which less than about this much changes stands still
_NEGLIGIBLE = 0.5  # of that; the search is spared if no box has more
_PERSON_SHARE = 0.5  # of the part that is searched; at more, a runner's step is too long for the search
_PADDING = 0.1  # of a person's length
_LARGEST_PART = 0.75  # of the picture's sides; for more, the thumbnails are as good


class Glimpse(NamedTuple):
    """A frame, as far as the flow needs it."""

    thumbnail: Image
    detail: Image | None = None  # a larger copy in colour, which a replay lacks


class Flow:
    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._search.setPatchStride(5)
        self._search.setGradientDescentIterations(8)

    def shifts(self, before: Glimpse, after: Glimpse, boxes: Floats, size: Size) -> Floats:
        """(2, n) source pixels by which their centres move, for (4, n) centres and sizes in the picture `before`."""
        pictures, corner, share = _part_with(boxes, before, after, size)
        limits = np.array(pictures[0].shape[::-1])[:, None]
        zoom = limits / (share * np.array(size))[:, None]
        (left, top), (right, bottom) = (
            ((boxes[:2] - corner[:, None] + side * _MIDDLE * boxes[2:]) * zoom + (side > 0)).clip(0, limits).astype(int)
            for side in (-1, 1)
        )

        def inside(values: cv2.typing.MatLike) -> Floats:
            sums = cv2.integral(values, sdepth=cv2.CV_64F)
            return np.asarray(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])

        # The floor shows through every box, and must not hold it back.
        weights = cv2.absdiff(*pictures).clip(_NOISE_LEVELS, _FULL_LEVELS) - _NOISE_LEVELS
        moving = inside(weights)
        still = _STILL_SHARE * (_FULL_LEVELS - _NOISE_LEVELS) * (right - left) * (bottom - top)
        if (moving <= _NEGLIGIBLE * still).all():
            return np.zeros_like(boxes[:2])
        field = self._search.calc(*pictures, None)  # type: ignore[call-overload]
        steps = inside(field * cv2.merge([weights, weights])).T / (moving + still + 1e-6) / zoom
        # While somebody comes in over an edge of the picture, only the front of their box moves.
        behind = np.where(steps > 0, boxes[:2], np.array(size)[:, None] - boxes[:2]) - boxes[2:] / 2
        return np.asarray(np.where(behind < EDGE_REACH * boxes[2:].max(0), steps / 2, steps))


def _part_with(boxes: Floats, before: Glimpse, after: Glimpse, size: Size) -> tuple[list[Image], Floats, Floats]:
    """Thumbnails of the part that holds the boxes, its corner in the source, and its shares of the source's sides.

    A door may fill the picture or a sixth of it, and its queue needs as many pixels either way.
    """
    whole = [before.thumbnail, after.thumbnail], np.zeros(2), np.ones(2)
    length, shrunk = float(boxes[2:].max(0).mean()), after.thumbnail.shape[::-1]
    share = length / math.sqrt(size[0] * size[1]) / _PERSON_SHARE
    if share > _LARGEST_PART or before.detail is None or after.detail is None:
        return whole
    limits, reach = np.array(after.detail.shape[1::-1]), boxes[2:] / 2 + _PADDING * length
    low, high = (boxes[:2] - reach).min(1) / size, (boxes[:2] + reach).max(1) / size
    if (share := max(share, *(high - low), min(shrunk / limits))) > _LARGEST_PART:
        return whole
    width, height = extent = np.ceil(share * limits).astype(int)
    left, top = start = (((low + high) * limits - extent) / 2).clip(0, limits - extent).astype(int)
    parts = (
        cv2.cvtColor(each[top : top + height, left : left + width], cv2.COLOR_BGR2GRAY)
        for each in (before.detail, after.detail)
    )
    return (
        [np.asarray(cv2.resize(part, shrunk, interpolation=cv2.INTER_AREA)) for part in parts],
        start / limits * size,
        extent / limits,
    )
