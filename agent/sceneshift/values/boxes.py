"""Geometry of boxes in (n, 4) arrays."""

import numpy as np

from sceneshift.values import Flags, Floats, Size, Track


def boxes_of(tracks: list[Track]) -> Floats:
    return np.array([track.box for track in tracks], float).reshape(-1, 4)


def centres(boxes: Floats) -> Floats:
    return boxes[:, :2] + boxes[:, 2:] / 2


def areas(boxes: Floats) -> Floats:
    return boxes[:, 2] * boxes[:, 3]


def intersections(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)) shared areas."""
    across = _shared_lengths(first[:, 0], first[:, 2], second[:, 0], second[:, 2])
    return across * _shared_lengths(first[:, 1], first[:, 3], second[:, 1], second[:, 3])


def _shared_lengths(starts: Floats, lengths: Floats, other_starts: Floats, other_lengths: Floats) -> Floats:
    """One axis at a time, since numpy is several times slower over a last axis of two."""
    shared = np.minimum.outer(starts + lengths, other_starts + other_lengths) - np.maximum.outer(starts, other_starts)
    return np.asarray(np.maximum(shared, 0, out=shared))


def ious(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)) intersections over unions."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)


def windows(boxes: Floats, size: Size, shape: tuple[int, ...]) -> list[tuple[slice, slice]]:
    """The rows and columns that each touches, in an array of that `shape` which covers a picture of that `size`."""
    across, down = shape[1] / size[0], shape[0] / size[1]
    return [(_span(top, height, down), _span(left, width, across)) for left, top, width, height in boxes.tolist()]


def hold_more_than(share: float, flags: Flags, boxes: Floats, size: Size) -> Flags:
    """Whether more than that share of each box is flagged. `flags` covers a picture of that `size`."""
    parts = (flags[window] for window in windows(boxes, size, flags.shape))
    return np.array([np.count_nonzero(part) > share * part.size for part in parts], bool)


def _span(start: float, length: float, zoom: float) -> slice:
    return slice(int(max(start * zoom, 0)), int(max((start + length) * zoom + 1, 0)))
