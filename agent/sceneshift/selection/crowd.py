"""How large and how quick the people in view have lately been."""

import math

import numpy as np

from sceneshift.values import Floats, Size, Track
from sceneshift.values.boxes import areas, intersections
from sceneshift.values.family import PIXEL_SHARE

_MEMORY_SECONDS = 10.0
_STANDING_PACE = 0.3  # heights a second; keeps the logarithm from telling one standstill from another
_LEAST_EVIDENCE = 1.0  # person-seconds
_PROBE_WEIGHT = 5.0  # seconds that one probe speaks for
_TRACKED_COVER = 0.5
_LONGEST_STEP = 0.5  # from the mean logarithm of size; at a door, no box of a probe counts as further off
_MOST_SLENDER = 1.3  # the height of one person at a door, over their width
_LEAST_MEAN_HEIGHT = 55  # pixels of an input; the street detectors have learnt few people under 45


def size_and_pace(boxes: Floats, velocities: Floats, size: Size) -> Floats:
    """(n, 2) logarithms: of height over the root of the frame's area, and of heights moved in a second."""
    heights = boxes[:, 3]
    return np.log([heights / math.sqrt(size[0] * size[1]), np.hypot(*velocities.T) / heights + _STANDING_PACE]).T


def door_lengths(boxes: Floats) -> Floats:
    """Too small an input merges a slanting queue into tall boxes, which would pass for people large enough to suit it.

    A wide box is taken as it is: that is somebody from straight above, whom too large an input would split in two.
    """
    return np.asarray(np.minimum(boxes[:, 2:].max(1), _MOST_SLENDER * boxes[:, 2]))


def largest_useful_size(crowd: Floats | None, frame_pixels: float) -> float:
    """Of an input, on a street. Enlarging a frame adds no detail, so it helps only while people are too short."""
    needed = 0 if crowd is None or np.isnan(crowd[0]) else _LEAST_MEAN_HEIGHT / math.exp(crowd[0])
    return math.sqrt(max(frame_pixels, needed**2) / PIXEL_SHARE)


class CrowdStatistics:
    def __init__(self, *, door: bool = False) -> None:
        self._door = door
        self._sums, self._weights = np.zeros((2, 2))
        self._time: float | None = None

    @property
    def signature(self) -> Floats | None:
        """Mean size and pace, each NaN while too little has been seen of it."""
        known = self._weights >= _LEAST_EVIDENCE
        return np.where(known, self._sums / np.maximum(self._weights, 1e-9), np.nan) if known.any() else None

    def add_tracks(self, time: float, tracks: list[Track], size: Size) -> None:
        elapsed, self._time = 0.0 if self._time is None else time - self._time, time
        if tracks:  # an empty scene forgets nothing, since the next people will be like the last
            rows = np.array([track.box + track.velocity for track in tracks])
            weight = min(elapsed, 1.0)
            self._sums *= math.exp(-weight / _MEMORY_SECONDS)
            self._weights *= math.exp(-weight / _MEMORY_SECONDS)
            self._sums += weight * self._size_and_pace(rows[:, :4], rows[:, 4:], size).sum(0)
            self._weights += weight * len(rows)

    def expect(self, height: float) -> None:
        """As if one probe had found somebody so tall, over the root of the frame's area."""
        self._sums[0] += _PROBE_WEIGHT * math.log(height)
        self._weights[0] += _PROBE_WEIGHT

    def add_probe(self, boxes: Floats, tracked: Floats, size: Size) -> None:
        """Adds the people whom the running combo misses. One frame tells their size but not their pace."""
        missed = boxes[intersections(boxes, tracked).max(1, initial=0) < _TRACKED_COVER * areas(boxes)]
        sizes = self._size_and_pace(missed, np.zeros((len(missed), 2)), size)[:, 0]
        if self._door and self._weights[0]:  # or one speck or shadow would outweigh the few who have come through
            mean = self._sums[0] / self._weights[0]
            sizes = sizes.clip(mean - _LONGEST_STEP, mean + _LONGEST_STEP)
        self._sums[0] += _PROBE_WEIGHT * sizes.sum()
        self._weights[0] += _PROBE_WEIGHT * len(missed)

    def _size_and_pace(self, boxes: Floats, velocities: Floats, size: Size) -> Floats:
        return size_and_pace(np.c_[boxes[:, :3], door_lengths(boxes)] if self._door else boxes, velocities, size)
