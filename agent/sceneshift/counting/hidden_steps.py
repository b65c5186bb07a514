"""The steps that a walker takes out of sight: just before their track begins, and just after it is lost.

A low camera sees people come out from behind each other, and loses them there or close to the lens.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sceneshift.counting.geometry import Point, Segment, shared_area
from sceneshift.counting.tallies import Crossing
from sceneshift.values import Size, Track

_BEFORE_SECONDS = 0.5
_AFTER_SECONDS = 1.5  # longer, since a track that has lasted knows its pace better
_PACE_SECONDS = 0.5  # of watching somebody, before their pace is believed
_LEAST_PACE = 0.25  # heights a second; walking is about 0.8
_LEAST_COVER = 0.25  # of a box, by another
_STILL_COVERED = 0.5
_SIDE_REACH = 0.05  # of a person's height; a box stops a little short of the side that cuts it
_SAME_CROSSING_SECONDS = 2.0
_SAME_HEIGHT = 1.3  # the most by which one person's boxes differ, before and after they were hidden
_FASTEST_PACE, _SLACK = 1.2, 0.3  # heights a second, and heights
_CROSSINGS_KEPT = 256


class HiddenStep(NamedTuple):
    path: Segment
    times: tuple[float, float]


@dataclass(slots=True)
class _Sighting:
    time: float
    point: Point
    track: Track
    company: Sequence[Track]

    def covered_by(self, share: float = _LEAST_COVER) -> set[int]:
        _, _, width, height = box = self.track.box
        others = (other for other in self.company if other.id != self.track.id)
        return {other.id for other in others if shared_area(box, other.box) >= share * width * height}

    def cut_off(self, size: Size) -> bool:
        left, top, width, height = self.track.box
        return min(left, size[0] - left - width) < _SIDE_REACH * height or top < 0 or top + height > size[1]


@dataclass(slots=True)
class _Walk:
    first: _Sighting
    last: _Sighting
    start_judged: bool

    def may_continue(self, earlier: "_Walk") -> bool:
        lost, found = earlier.last, self.first
        shorter, taller = sorted((lost.track.box[3], found.track.box[3]))
        near = math.dist(lost.point, found.point) < _FASTEST_PACE * taller * (found.time - lost.time) + _SLACK * taller
        return lost.time < found.time and taller < _SAME_HEIGHT * shorter and near


class HiddenSteps:
    """Somebody who appears or vanishes in plain view took no such step. `DoorwayTally` judges those."""

    def __init__(self) -> None:
        self._walks: dict[int, _Walk] = {}
        self._crossings: deque[tuple[Crossing, _Walk]] = deque(maxlen=_CROSSINGS_KEPT)

    def see(
        self, track: Track, point: Point, company: Sequence[Track], now: float, watched_since: float
    ) -> HiddenStep | None:
        """The step before the first sighting, as soon as their pace is known."""
        sighting = _Sighting(now, point, track, company)
        walk = self._walks.get(track.id)
        if walk is None:
            self._walks[track.id] = _Walk(sighting, sighting, start_judged=now - watched_since <= _BEFORE_SECONDS)
            return None
        walk.last, first = sighting, walk.first
        if walk.start_judged or now - first.time < _PACE_SECONDS:
            return None
        walk.start_judged = True
        pace = (point[0] - first.point[0]) / (now - first.time), (point[1] - first.point[1]) / (now - first.time)
        # A box that stays on the same person is round their arm or their bag, and has stepped out from nowhere.
        if not (_is_walking(first.track, pace) and first.covered_by() - sighting.covered_by(_STILL_COVERED)):
            return None
        path = _moved(first.point, pace, -_BEFORE_SECONDS), first.point
        return HiddenStep(path, (first.time - _BEFORE_SECONDS, first.time))

    def after(self, track: int, size: Size) -> HiddenStep | None:
        """Of a track that the tracker has given up."""
        walk = self._walks.get(track)
        if walk is None or (last := walk.last).time - walk.first.time < _PACE_SECONDS:
            return None
        if not (_is_walking(last.track, last.track.velocity) and (last.covered_by() or last.cut_off(size))):
            return None
        path = last.point, _moved(last.point, last.track.velocity, _AFTER_SECONDS)
        return HiddenStep(path, (last.time, last.time + _AFTER_SECONDS))

    def is_second_box(self, track: int) -> bool:
        """It lies on the same person as when it began, so its ends say nothing of a doorway."""
        walk = self._walks.get(track)
        return bool(walk and walk.first.covered_by(_STILL_COVERED) & walk.last.covered_by(_STILL_COVERED))

    def note(self, crossing: Crossing) -> None:
        if walk := self._walks.get(crossing.track):
            self._crossings.append((crossing, walk))

    def repeats(self, crossing: Crossing) -> bool:
        """One person under two ids would otherwise cross once with each."""
        walk = self._walks.get(crossing.track)
        if walk is None:
            return False
        return any(walk.may_continue(other) or other.may_continue(walk) for other in self._alike(crossing))

    def forget(self, track: int) -> None:
        self._walks.pop(track, None)

    def _alike(self, crossing: Crossing) -> Iterator[_Walk]:
        for other, walk in self._crossings:
            same_way = (other.line, other.direction) == (crossing.line, crossing.direction)
            if same_way and abs(other.time - crossing.time) < _SAME_CROSSING_SECONDS:
                yield walk


def _is_walking(track: Track, pace: Point) -> bool:
    return math.hypot(*pace) > _LEAST_PACE * track.box[3]


def _moved(point: Point, pace: Point, seconds: float) -> Point:
    return point[0] + seconds * pace[0], point[1] + seconds * pace[1]
