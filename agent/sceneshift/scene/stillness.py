"""Lets the detector rest while the scene is empty and nothing in it moves."""

from collections.abc import Sequence

import cv2
import numpy as np

from sceneshift.values import Flags, Image, Polygon
from sceneshift.values.thumbnails import THUMBNAIL_SIZE, filled

_EMPTY_FOR_SECONDS = 2.0
# Somebody too small or too slow to show in a thumbnail is found at this rate, and consumers get their heartbeat.
_DETECT_EVERY_SECONDS = 0.95
_CHANGED_LEVELS = 14
_CHANGED_PIXELS = 3
_MOTION_GAP_SECONDS = 0.45  # changes closer together than this are motion; a clock ticks more slowly
_FLICKER_AFTER_SECONDS = 0.9
_FLICKER_MEMORY_SECONDS = 3.0
_FLICKER_REACH = np.ones((3, 7), np.uint8)  # as far as a clock's next digit
_MOST_FLICKER = 0.1  # of the picture; with more ignored, a newcomer could be missed


class Stillness:
    """A change sends its frame to the detector. Masked places, and those that keep changing with nobody there, such as
    a clock burnt into the picture, do not count.
    """

    def __init__(self) -> None:
        self._masks: Sequence[Polygon] = ()
        self._unmasked = ~filled(self._masks)
        self._flicker = _Flicker()
        self._awake_at: float | None = None
        self._changed_at = -np.inf
        self._detected_at = self._last_frame = 0.0
        self._reference: Image | None = None

    def ignore(self, masks: Sequence[Polygon]) -> None:
        if masks != self._masks:
            self._masks, self._unmasked = masks, ~filled(masks)

    def resting(self, time: float) -> bool:
        return self._awake_at is not None and time - self._awake_at >= _EMPTY_FOR_SECONDS

    def settled(self, time: float) -> bool:
        """Resting, and not waiting to see whether a change was the start of a movement."""
        return self.resting(time) and time - self._changed_at >= _MOTION_GAP_SECONDS

    def keep_awake(self, time: float) -> None:
        """Somebody is there. A person standing still keeps a track, so keeps the detector awake."""
        self._awake_at, self._reference = time, None

    def spares_detector(self, time: float, thumbnail: Image) -> bool:
        """Ask for each frame on which the tracker holds nobody."""
        period, self._last_frame = time - self._last_frame, time
        if self._reference is None:
            self._awake_at = time
        else:
            changed = (cv2.absdiff(thumbnail, self._reference) > _CHANGED_LEVELS) & self._unmasked
            if np.count_nonzero(changed & ~self._flicker.pixels(time)) >= _CHANGED_PIXELS:
                if time - self._changed_at < _MOTION_GAP_SECONDS:
                    self._awake_at = time
                self._changed_at = time
            elif self.resting(time) and time + period - self._detected_at < _DETECT_EVERY_SECONDS:
                return True
            self._flicker.add(time, changed)
        self._detected_at, self._reference = time, thumbnail
        return False


class _Flicker:
    """When each pixel's present run of changes began, and when it last changed."""

    def __init__(self) -> None:
        self._first, self._last = np.full((2, *THUMBNAIL_SIZE[::-1]), -np.inf)

    def add(self, time: float, changed: Flags) -> None:
        near = cv2.dilate(changed.view(np.uint8), _FLICKER_REACH) > 0
        self._first[near & (self._last < time - _FLICKER_MEMORY_SECONDS)] = time
        self._last[near] = time

    def pixels(self, time: float) -> Flags:
        found = (self._last >= time - _FLICKER_MEMORY_SECONDS) & (self._first <= time - _FLICKER_AFTER_SECONDS)
        return np.asarray(found & (np.count_nonzero(found) <= _MOST_FLICKER * found.size))
