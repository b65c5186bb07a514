"""Lets the detector rest while the scene is empty and nothing in it moves."""

from agent.scene.features import changed_pixels
from agent.values import Image

_EMPTY_FOR_SECONDS = 2.0
# Somebody too small or too slow to show in a thumbnail is found by this look, and consumers get their heartbeat.
_LOOK_EVERY_SECONDS = 0.95
_CHANGED_LEVELS = 14
_CHANGED_PIXELS = 3


class Stillness:
    def __init__(self) -> None:
        self._last_stirred: float | None = None
        self._last_look = self._last_frame = 0.0
        self._reference: Image | None = None

    def resting(self, time: float) -> bool:
        return self._last_stirred is not None and time - self._last_stirred >= _EMPTY_FOR_SECONDS

    def stir(self, time: float) -> None:
        """Somebody is there. A person standing still keeps a track, so keeps the detector awake."""
        self._last_stirred, self._reference = time, None

    def spares_detector(self, time: float, thumbnail: Image) -> bool:
        """Ask for each frame on which the tracker holds nobody."""
        period, self._last_frame = time - self._last_frame, time
        if self._reference is None or changed_pixels(thumbnail, self._reference, _CHANGED_LEVELS) >= _CHANGED_PIXELS:
            self._last_stirred = time
        elif self.resting(time) and time + period - self._last_look < _LOOK_EVERY_SECONDS:
            return True
        self._last_look, self._reference = time, thumbnail
        return False
