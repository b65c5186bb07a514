"""What a fixed camera knows beyond one picture, and the input in which the door detector is told of it."""

from typing import NamedTuple

import cv2
import numpy as np

from sceneshift.values import Image

CHANGE_CHANNELS = 2

# 0 is left for "unknown". The root lifts the faint differences of dark clothes on a dark floor.
_LEVELS = np.rint(32 + 223 * np.sqrt(np.minimum(np.arange(256) / 128, 1))).astype(np.uint8)


class History(NamedTuple):
    """Three small BGR pictures of one size, which nobody changes afterwards."""

    now: Image
    earlier: Image  # about a tenth of a second ago
    background: Image

    def changes(self) -> Image:
        """(height, width, CHANGE_CHANNELS): what differs from the background, and what has just moved."""
        others = self.background, self.earlier
        differences = [cv2.cvtColor(cv2.absdiff(self.now, other), cv2.COLOR_BGR2GRAY) for other in others]
        return np.asarray(cv2.LUT(cv2.merge(differences), _LEVELS), np.uint8)


def changes_of(image: Image, history: History) -> Image:
    """`History.changes` at the picture's size."""
    return np.asarray(cv2.resize(history.changes(), image.shape[1::-1]), np.uint8)


def smoothed(image: Image) -> Image:
    """People from above were learnt from smooth renderings, so grain and compression count against real ones."""
    return np.asarray(cv2.medianBlur(image, 3), np.uint8)


def with_changes(image: Image, history: History | None, *, mirrored: bool = False) -> Image:
    """The picture with the channels of `changes` after its own. If it is `mirrored`, they are made so too."""
    changes = changes_of(image, history) if history else np.zeros((*image.shape[:2], CHANGE_CHANNELS), np.uint8)
    return np.asarray(cv2.merge([image, cv2.flip(changes, 1) if mirrored else changes]), np.uint8)
