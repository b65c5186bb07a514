"""A cheap cue to who is who: the mean colour of a person's horizontal stripes."""

import numpy as np

from agent.values import Floats, Image

_STRIPES = 6
LOOK_LENGTH = 3 * _STRIPES

# The middle of the box, from the shoulders to the shins, is the part least likely to be background.
_DOWN = np.linspace(0.15, 0.85, 3 * _STRIPES)
_ACROSS = np.linspace(0.32, 0.68, 4)


def looks_of(image: Image, boxes: Floats) -> Floats:
    """(n, LOOK_LENGTH) in 0..255, from 72 pixels a person whatever the frame's size."""
    rows = (boxes[:, 1:2] + boxes[:, 3:4] * _DOWN).astype(int).clip(0, image.shape[0] - 1)
    columns = (boxes[:, 0:1] + boxes[:, 2:3] * _ACROSS).astype(int).clip(0, image.shape[1] - 1)
    pixels = image[rows[:, :, None], columns[:, None, :]].reshape(len(boxes), _STRIPES, 3 * len(_ACROSS), 3)
    return np.asarray(pixels.mean(2).round().reshape(len(boxes), LOOK_LENGTH))


def unlikeness(first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)); about 0.1 for one person on two frames, and 0.3 or more for two people."""
    brightness = first.mean(1)[:, None] + second.mean(1)
    return np.asarray(np.abs(first[:, None] - second).mean(2) / (brightness / 2 + 30))
