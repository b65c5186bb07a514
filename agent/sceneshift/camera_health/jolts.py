"""Whether the camera is at rest, and when a jolt carries the whole picture, with its people, over the lines."""

import itertools
import math
from collections import deque
from typing import NamedTuple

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
_ABRUPT = 2.5  # times the change of the steps before; a crowd fills the picture by degrees, and a blow comes at once
_STEPS_BEFORE = 3  # since a camera may send a frame twice, or three times
_HARMLESS_SHIFT = 0.05  # of a person's height; a bus rocks by less as they step off, which carries nobody over a line
_BELIEVED_SHIFT = 0.025  # of the picture's height; a blow that the flow cannot follow may read as little more
_KEY_SECONDS = 1.0  # one picture is compared with for so long, so that a slow push adds up
_SETTLING_SECONDS = 0.8  # the tracker's boxes swing on after the picture has stopped
_LONGEST_SECONDS = 5.0  # a camera that goes on moving is meant to, or stands in the wind, and must still count


class _Shift(NamedTuple):
    pixels: float  # of the frame
    rigid: bool = True  # most of the picture went one way


class Jolts:
    def __init__(self) -> None:
        self._key: Image | None = None
        self._before: Image | None = None  # the last picture at rest, during a jolt
        self._latest: deque[Image] = deque(maxlen=_STEPS_BEFORE + 2)
        self._key_at = self._moved_at = self._began = self._travelled = 0.0
        self.shift = 0.0  # of the latest jolt, as `Condition` has it

    def at_rest_for(self, time: float) -> float:
        return time - self._moved_at

    def update(self, time: float, thumbnail: Image, person: float = 0.0, size: Size = THUMBNAIL_SIZE) -> Steadiness:
        """`person` is the height of the smallest in view, as a share of the picture's."""
        least = max(_LEAST_SHIFT, _HARMLESS_SHIFT * person * THUMBNAIL_SIZE[1])
        self._latest.append(thumbnail)
        step = _Shift(math.inf) if self._key is None else _shift(self._key, thumbnail, least, size)
        if moved := step.pixels > 0:
            if self._before is None and self.at_rest_for(time) >= _KEY_SECONDS + _SETTLING_SECONDS:
                self._before, self._began, self.shift, self._travelled = self._key, time, 0.0, 0.0
            self._moved_at = time
        if moved or time - self._key_at >= _KEY_SECONDS:
            self._key, self._key_at = thumbnail, time
        if self._before is None:
            return "steady"
        if moved and (step.rigid or self._is_abrupt()):
            self._travelled, self.shift = self._travelled + step.pixels, max(self.shift, step.pixels)
        lasts = self.at_rest_for(time) < _SETTLING_SECONDS and time - self._began < _LONGEST_SECONDS
        # A picture that near people have filled is as unlike the last one at rest as one that has been carried far.
        away = min(_shift(self._before, thumbnail, least, size).pixels, self._travelled) if moved or not lasts else 0.0
        self.shift = max(self.shift, away)
        if lasts:
            return "jolted" if self.shift else "steady"
        self._before = None
        return "shifted" if away else "steady"

    def _is_abrupt(self) -> bool:
        changes = [cv2.norm(*pair, cv2.NORM_L1) for pair in itertools.pairwise(map(_levelled, self._latest))]
        return len(changes) < 2 or changes[-1] > _ABRUPT * max(changes[:-1])


def _shift(first: Image, second: Image, least: float, size: Size) -> _Shift:
    """How far most of a frame of `size` has moved, or 0.

    That may be in whatever direction, since a knock may also turn a camera.
    """
    if (changed := changed_pixels(first, second, _CHANGED_LEVELS) / first.size) < _LEAST_CHANGED_SHARE:
        return _Shift(0.0)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        _levelled(first), _levelled(second), _POINTS, _POINTS.copy(), winSize=(11, 11), maxLevel=1, criteria=_STOP_AT
    )
    starts, ends = _POINTS[found[:, 0] > 0], moved[found[:, 0] > 0]
    lengths = np.sort(np.hypot(*(ends - starts).T))
    # Nearly all must have moved, since a crowd near the camera moves more than half of them.
    if len(lengths) < len(_POINTS) // 4 or lengths[len(lengths) // 6] < least:
        return _Shift(0.0)
    # On a plain floor every point goes with whoever is nearest, but they do not all go one way.
    _, together = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=_SAME_MOTION)
    if not (rigid := bool(together.mean() >= 0.5)) and changed <= _BLOW_SHARE:
        return _Shift(0.0)
    shift = float(np.sort(np.hypot(*((ends - starts) * np.divide(size, THUMBNAIL_SIZE)).T))[len(lengths) // 6])
    return _Shift(shift if shift < _BELIEVED_SHIFT * size[1] else math.inf, rigid)


def _levelled(picture: Image) -> Image:
    """Optical flow takes a change of light for motion, so each pixel is set against its surroundings."""
    lifted = picture.astype(np.float32) + 8
    return np.asarray(cv2.convertScaleAbs(lifted / cv2.blur(lifted, (15, 15)), alpha=128), np.uint8)
