"""Tells a frozen picture from a calm scene, even under a clock that goes on ticking."""

import cv2
import numpy as np

from sceneshift.values import Flags, Image
from sceneshift.values.thumbnails import THUMBNAIL_SIZE

_CAPTION_ROWS = 14  # of 64: a line of text at the top and another at the bottom
_MIDDLE = slice(11, -11)  # where captions are not put, so a change in a person is their own
_FAINT_SHARE = 0.3


class Freezing:
    """A live sensor's noise, or the light, changes pixels all over the picture. A clock changes a few rows."""

    def __init__(self) -> None:
        self._first: Image | None = None
        self._changed_rows = np.zeros(THUMBNAIL_SIZE[1], bool)
        self._since = 0.0

    def update(self, time: float, thumbnail: Image, people: Flags) -> float:
        """For how many seconds the picture has stood."""
        if self._first is not None:
            change = cv2.absdiff(thumbnail, self._first)
            plain = change > 2
            self._changed_rows |= plain.any(1)
            noisy = np.count_nonzero(change) >= _FAINT_SHARE * change.size
            if not (noisy or np.count_nonzero(self._changed_rows) > _CAPTION_ROWS or (plain & people)[_MIDDLE].any()):
                return time - self._since
        self._first, self._since = thumbnail, time
        self._changed_rows[:] = False
        return 0.0
