"""Finds what lies near what, without comparing everything with everything.

Points and boxes are columns here: (2, n) for x and y, and (4, n) for centre x, centre y, width and height.
"""

import numpy as np

from sceneshift.values import Floats, Ints

FEW_PAIRS = 2000  # comparing so many costs less than searching does


def pairs_within(centres: Floats, reaches: Floats, points: Floats) -> tuple[Ints, Ints]:
    """Indices of centres and of points: every pair that is within the centre's reach on both axes, and some others."""
    count = points.shape[1]
    if centres.shape[1] * count <= FEW_PAIRS:
        return np.divmod(np.arange(centres.shape[1] * count), count)
    # The points are sorted as text is read, strip by strip, so a centre's neighbours in each strip are one run.
    origin = points.min(1, keepdims=True)
    points, centres = points - origin, centres - origin
    extent = points.max(1, keepdims=True)
    width, height = extent[0, 0] + 1, max(reaches[1].mean(), extent[1, 0] / count, 1)
    places = np.floor(points[1] / height) * width + points[0]
    order = places.argsort()
    places = places[order]
    (left, top), (right, bottom) = (centres - reaches).clip(0, extent), (centres + reaches).clip(0, extent)
    owners, strips = _runs((top / height).astype(np.int64), (bottom / height).astype(np.int64) + 1)
    starts = strips * width
    runs, found = _runs(
        places.searchsorted(starts + left[owners]), places.searchsorted(starts + right[owners], "right")
    )
    return owners[runs], order[found]


def shared_areas(first: Floats, second: Floats) -> tuple[Ints, Ints, Floats]:
    """Indices into each, and their shared area, for every pair of boxes that overlap and some that do not."""
    reaches = (first[2:] + second[2:].max(1, keepdims=True, initial=0)) / 2
    ones, others = pairs_within(first[:2], reaches, second[:2])
    one, other = first.take(ones, 1), second.take(others, 1)
    sides = np.minimum((one[2:] + other[2:]) / 2 - abs(one[:2] - other[:2]), np.minimum(one[2:], other[2:]))
    np.maximum(sides, 0, out=sides)
    return ones, others, sides[0] * sides[1]


def overlapping(first: Floats, second: Floats, least_iou: float) -> tuple[Ints, Ints, Floats]:
    """Indices into each, and their intersection over union."""
    ones, others, shared = shared_areas(first, second)
    ious = shared / ((first[2] * first[3])[ones] + (second[2] * second[3])[others] - shared)
    enough = ious >= least_iou
    return ones[enough], others[enough], ious[enough]


def _runs(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every number of every run, after the index of its run."""
    lengths = stops - starts
    runs = np.arange(len(starts)).repeat(lengths)
    return runs, np.arange(len(runs)) + (stops - lengths.cumsum())[runs]
