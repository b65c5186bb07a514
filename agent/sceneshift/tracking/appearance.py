"""A cheap cue to who is who: the mean colour of a person's horizontal stripes."""

from operator import sub

import numpy as np

from sceneshift.values import Floats, Image

_STRIPES = 6
APPEARANCE_LENGTH = 3 * _STRIPES

# The middle of the box, from the shoulders to the shins, is the part least likely to be background.
_DOWN = np.linspace(0.15, 0.85, 3 * _STRIPES)
_ACROSS = np.linspace(0.32, 0.68, 4)
_STRIPE_PIXELS = len(_DOWN) // _STRIPES * len(_ACROSS)
_BY_CHANNEL = np.tile(np.eye(3), (_STRIPE_PIXELS, 1))  # a product sums a stripe far faster than `mean` does


def appearances_of(image: Image, boxes: Floats) -> Floats:
    """(n, APPEARANCE_LENGTH) in 0..255, from 72 pixels a person whatever the frame's size."""
    height, width = image.shape[:2]
    rows = np.maximum(np.minimum(boxes[:, 1:2] + boxes[:, 3:4] * _DOWN, height - 1), 0).astype(int)
    columns = np.maximum(np.minimum(boxes[:, 0:1] + boxes[:, 2:3] * _ACROSS, width - 1), 0).astype(int)
    pixels = image.reshape(-1, 3).take((rows * width)[:, :, None] + columns[:, None, :], axis=0)
    sums = pixels.reshape(-1, len(_BY_CHANNEL)) @ _BY_CHANNEL
    return np.asarray(np.rint(sums / _STRIPE_PIXELS).reshape(len(boxes), APPEARANCE_LENGTH))


def appearance_distance(first: list[float], second: list[float]) -> float:
    """About 0.1 for one person on two frames, and 0.3 or more for two people."""
    differences: float = sum(map(abs, map(sub, first, second)))
    return differences / ((sum(first) + sum(second)) / 2 + 30 * APPEARANCE_LENGTH)
