"""Wet floors and snow. Without them a network boxes a walker with their reflection, and a flake as somebody far."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Floats, Floats32, Image

_GLOSS = (0.2, 0.7)  # the share of the light that is mirrored
_FIGURE_ALONE = 0.6  # the share of floors that show only the figure, since from above the rest mirrors a plain sky
_MARGIN = 0.06  # of a walker's height, at each side
_UNLIKE_LEVELS = 45.0
_FLAKES = (1e-4, 8e-4)  # for each pixel


def add_reflections(tile: Image, walkers: Floats, everybody: Floats, random: Generator) -> None:
    """Mirrors each of the `walkers` about their feet. Both are corner boxes, and nobody nearer is painted over."""
    gloss, fading, alone = random.uniform(*_GLOSS), random.uniform(-0.3, 1), random.random() < _FIGURE_ALONE
    blur, source = 1 + 2 * int(random.integers(3)), tile.copy()
    for left, top, right, bottom in walkers:
        height = bottom - top
        start, end = max(round(left - _MARGIN * height), 0), min(round(right + _MARGIN * height), tile.shape[1])
        feet = round(bottom - random.uniform(0, 0.04) * height)
        rows = min(feet - max(round(top), 0), len(tile) - feet)
        if min(rows, end - start) < 3:
            continue
        mirrored = cv2.flip(source[feet - rows : feet, start:end], 0)
        shown = _figure_in(mirrored) if alone else np.ones(mirrored.shape[:2], np.float32)
        shown[:, (0, -1)] = 0
        shown *= gloss * (1 - max(fading, 0) * np.arange(rows) / height)[:, None]
        for box in (everybody[everybody[:, 3] > bottom + 1] - (start, feet) * 2).clip(0).astype(int):
            shown[box[1] : box[3], box[0] : box[2]] = 0
        floor, share = tile[feet : feet + rows, start:end], cv2.blur(shown, (max(blur, 3), blur))
        floor[:] = cv2.blendLinear(cv2.blur(mirrored, (blur, blur)), floor, share, 1 - share)


def _figure_in(patch: cv2.typing.MatLike) -> Floats32:
    """How unlike each pixel is to both ends of its row."""
    unlike = np.minimum(*(np.abs(patch - patch[:, [end]].astype(np.float32)).max(2) for end in (0, -1)))
    return np.asarray(np.minimum((unlike / _UNLIKE_LEVELS) ** 2, 1), np.float32)


def add_snow(frames: Iterable[Image], random: Generator) -> None:
    """Flakes or drops near the lens, which the camera's own lamp lights and their fall draws out.

    Each frame has flakes of its own, from the same shower.
    """
    fall, widest = random.uniform((-10, 2), (10, 36)), int(random.integers(2, 10))
    density, softness = random.uniform(*_FLAKES), random.uniform(0.5, 2.2)
    for frame in frames:
        room, glow = np.array(frame.shape[1::-1]), np.zeros(frame.shape[:2], np.uint8)
        for _ in range(1 + int(density * room.prod())):
            head = random.random(2) * room
            ends = np.array([head, head - fall * random.random() + random.normal(0, 2, 2)]).astype(int).tolist()
            cv2.line(glow, ends[0], ends[1], (random.uniform(130, 255),), int(random.integers(1, widest + 1)))
        share = cv2.GaussianBlur(glow / np.float32(255), (0, 0), softness)
        frame[:] = cv2.blendLinear(np.full_like(frame, 255), frame, share, 1 - share)
