"""Whether the camera is at rest, and when a jolt carries the whole picture, with its people, over the lines."""

import math

import cv2
import numpy as np

from sceneshift.values import Image, Size, Steadiness
from sceneshift.values.thumbnails import THUMBNAIL_SIZE, changed_pixels

_POINTS = np.mgrid[8 : THUMBNAIL_SIZE[0] : 16, 8 : THUMBNAIL_SIZE[1] : 16].reshape(2, -1).T.astype(np.float32).copy()
_STOP_AT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_CHANGED_LEVELS, _LEAST_CHANGED_SHARE = 3, 0.15
_LEAST_SHIFT = 0.4  # pixels of the thumbnail
_SAME_MOTION = 0.6  # the same
_BLOW_SHARE = 0.6  # of the picture has changed; the flow cannot follow so large a shift
_HARMLESS_SHIFT = 0.05  # of a person's height; a bus rocks by less as they step off, which carries nobody over a line
_BELIEVED_SHIFT = 0.025  # of the picture's height; a blow that the flow cannot follow may read as little more
_KEY_SECONDS = 1.0  # one picture is compared with for so long, so that a slow push adds up
_SETTLING_SECONDS = 0.8  # the tracker's boxes swing on after the picture has stopped
_LONGEST_SECONDS = 5.0  # a camera that goes on moving is meant to, or stands in the wind, and must still count


class Jolts:
    def __init__(self) -> None:
        self._key: Image | None = None
        self._before: Image | None = None  # the last picture at rest, during a jolt
        self._key_at = self._moved_at = self._began = 0.0
        self.shift = 0.0  # of the latest jolt, as `Condition` has it

    def at_rest_for(self, time: float) -> float:
        return time - self._moved_at

    def update(self, time: float, thumbnail: Image, person: float = 0.0, size: Size = THUMBNAIL_SIZE) -> Steadiness:
        """`person` is the height of the smallest in view, as a share of the picture's."""
        least = max(_LEAST_SHIFT, _HARMLESS_SHIFT * person * THUMBNAIL_SIZE[1])
        step = math.inf if self._key is None else _shift(self._key, thumbnail, least, size)
        moved = step > 0
        if moved:
            if self._before is None and self.at_rest_for(time) >= _KEY_SECONDS + _SETTLING_SECONDS:
                self._before, self._began, self.shift = self._key, time, 0.0
            self._moved_at = time
        if moved or time - self._key_at >= _KEY_SECONDS:
            self._key, self._key_at = thumbnail, time
        if self._before is None:
            return "steady"
        if self.at_rest_for(time) < _SETTLING_SECONDS and time - self._began < _LONGEST_SECONDS:
            if moved:
                self.shift = max(self.shift, step, _shift(self._before, thumbnail, least, size))
            return "jolted"
        left_at, self._before = _shift(self._before, thumbnail, least, size), None
        self.shift = max(self.shift, left_at)
        return "shifted" if left_at else "steady"


def _shift(first: Image, second: Image, least: float, size: Size) -> float:
    """Pixels of a frame of `size` that most of the picture has moved, or 0.

    They may be in whatever direction, since a knock may also turn a camera.
    """
    if (changed := changed_pixels(first, second, _CHANGED_LEVELS) / first.size) < _LEAST_CHANGED_SHARE:
        return 0.0
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        _levelled(first), _levelled(second), _POINTS, _POINTS.copy(), winSize=(11, 11), maxLevel=1, criteria=_STOP_AT
    )
    starts, ends = _POINTS[found[:, 0] > 0], moved[found[:, 0] > 0]
    lengths = np.sort(np.hypot(*(ends - starts).T))
    # Nearly all must have moved, since a crowd near the camera moves more than half of them.
    if len(lengths) < len(_POINTS) // 4 or lengths[len(lengths) // 6] < least:
        return 0.0
    # On a plain floor every point goes with whoever is nearest, but they do not all go one way.
    _, together = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=_SAME_MOTION)
    if changed <= _BLOW_SHARE and together.mean() < 0.5:
        return 0.0
    shift = float(np.sort(np.hypot(*((ends - starts) * np.divide(size, THUMBNAIL_SIZE)).T))[len(lengths) // 6])
    return shift if shift < _BELIEVED_SHIFT * size[1] else math.inf


def _levelled(picture: Image) -> Image:
    """Optical flow takes a change of light for motion, so each pixel is set against its surroundings."""
    lifted = picture.astype(np.float32) + 8
    return np.asarray(cv2.convertScaleAbs(lifted / cv2.blur(lifted, (15, 15)), alpha=128), np.uint8)
