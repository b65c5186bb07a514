"""Geometry of (n, 4) arrays of boxes."""

import numpy as np

from agent.values import Floats


def centres(boxes: Floats) -> Floats:
    return boxes[:, :2] + boxes[:, 2:] / 2


def areas(boxes: Floats) -> Floats:
    return boxes[:, 2] * boxes[:, 3]


def intersections(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)) shared areas."""
    near = np.maximum(first[:, None, :2], second[:, :2])
    far = np.minimum((first[:, :2] + first[:, 2:])[:, None], second[:, :2] + second[:, 2:])
    sides = np.maximum(far - near, 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def ious(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)) intersections over unions."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)
