"""One person under two ids, such as a box round their shadow or a lost track that drifts on beside its successor."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from sceneshift.counting.geometry import shared_area
from sceneshift.counting.tallies import Crossing
from sceneshift.values import Box, Track

_TRAIL_SECONDS = 3.0
_SAME_MOMENT_SECONDS = 0.35  # the closest queues are about twice as far apart
_SAME_STRIDE_SECONDS = 0.8  # away from doors, since the feet of a box that is too tall cross at another time
_SAME_PLACE = 0.5  # of the smaller box
_UNLIKE_HEIGHT = 1.3  # as of a box that takes in the coats on a rail behind somebody
_COUPLE_SECONDS = 0.5  # of both being detected; a second box on one person comes and goes
_CROSSINGS_KEPT = 64


class _Position(NamedTuple):
    time: float
    track: Track


class Duplicates:
    """Two who cross at one moment in one place are one, unless the detector has lately seen two there."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[_Position]] = {}
        self._counted: deque[tuple[Crossing, Sequence[_Position]]] = deque(maxlen=_CROSSINGS_KEPT)

    def see(self, track: Track, now: float) -> None:
        trail = self._trails.setdefault(track.id, deque())
        trail.append(_Position(now, track))
        while now - trail[0].time > _TRAIL_SECONDS:
            trail.popleft()

    def forget(self, track: int) -> None:
        self._trails.pop(track, None)

    def admit(self, crossing: Crossing, *, door: bool) -> bool:
        """False if that person has just been counted under another id."""
        trail = tuple(self._trails.get(crossing.track, ()))
        if not trail or trail[-1].time - crossing.time > _TRAIL_SECONDS:
            return True  # where they crossed is not known
        moment = _SAME_MOMENT_SECONDS if door else _SAME_STRIDE_SECONDS
        for other, others_trail in self._counted:
            alike = (other.line, other.direction) == (crossing.line, crossing.direction)
            together = abs(other.time - crossing.time) < moment and other.track != crossing.track
            if alike and together and _are_one(trail, others_trail, (other.time + crossing.time) / 2, door=door):
                return False
        self._counted.append((crossing, trail))
        return True


def _are_one(first: Sequence[_Position], second: Sequence[_Position], time: float, *, door: bool) -> bool:
    boxes = _box_at(first, time), _box_at(second, time)
    shorter, taller = sorted(box[3] for box in boxes)
    # From the side, two who walk abreast do share one place, but their boxes are about as tall as each other.
    if not (_coincide(*boxes) and (door or taller > _UNLIKE_HEIGHT * shorter)):
        return False
    ones, others = ({at: track.box for at, track in trail if not track.predicted} for trail in (first, second))
    both = ones.keys() & others.keys()
    period = min((trail[-1].time - trail[0].time) / max(len(trail) - 1, 1) for trail in (first, second))
    return len(both) * period < _COUPLE_SECONDS and all(_coincide(ones[at], others[at]) for at in both)


def _box_at(trail: Sequence[_Position], time: float) -> Box:
    """At its nearest known pace, since it may have been hidden then."""
    known_at, track = trail[min(bisect_left(trail, time, key=attrgetter("time")), len(trail) - 1)]
    (left, top, width, height), (across, down) = track.box, track.velocity
    return left + across * (time - known_at), top + down * (time - known_at), width, height


def _coincide(first: Box, second: Box) -> bool:
    return shared_area(first, second) > _SAME_PLACE * min(first[2] * first[3], second[2] * second[3])
