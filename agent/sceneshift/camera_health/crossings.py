"""Sets what a line has counted against the tracks that came to it, and the motion that passed over it."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneshift.values import Box, Flags, Polygon, Result, Track
from sceneshift.values.boxes import areas, boxes_of, intersections

Anchor = tuple[float, float]  # in shares of a box

_AT_THE_LINE = 0.25  # of a box's longer side, which is about a step
_LEAST_WAY = 0.5  # of the same, at right angles to the line
_HIDDEN_SECONDS = 3.0
_PATIENCE_SECONDS = 10.0  # for a passage to be counted; a track that lasts longer is sound, and did not cross
_FORGOTTEN_SECONDS = 30.0
_SWAYS, _SWAY_SECONDS = 2, 4.0  # a person may turn back once
_TOGETHER_SECONDS = 0.6  # a queue's people come further apart
_OVERLAP = 0.3  # of the smaller box; people abreast share less when they are seen from above


class _Moment(NamedTuple):
    time: float
    distance: float
    track: Track
    company: Sequence[Track]

    def sole_partner(self) -> int | None:
        """The one other track that touches this one, if it shares much of its box. A crowd cannot be judged."""
        own, others = boxes_of([self.track]), [each for each in self.company if each is not self.track]
        shares = intersections(own, boxes := boxes_of(others))[0] / np.minimum(areas(own), areas(boxes)).clip(1)
        return others[shares.argmax()].id if np.count_nonzero(shares) == 1 and shares.max() >= _OVERLAP else None


class _Stump(NamedTuple):
    """The end of a track at the line."""

    time: float
    lost: bool  # or else found
    inward: bool

    def fits(self, other: "_Stump") -> bool:
        """They are the two halves of one walk."""
        return self.inward == other.inward and self.lost != other.lost and abs(self.time - other.time) < _HIDDEN_SECONDS


@dataclass(slots=True)
class _Walk:
    first: Box
    last: Box
    began: float
    seen_at: float
    ended: bool = False
    settled: bool = False  # it has been given as a miss already, or a mask kept it from being counted
    direction: str | None = None  # in which it was last counted
    counted_at: float = -math.inf
    turns: int = 0  # in a row, each soon after it was counted
    nearest: _Moment | None = None  # to the line, at a door


class Crossings:
    """Of one line."""

    def __init__(self, ends: Polygon, unmasked: Flags) -> None:
        self._masked = ~unmasked
        self._ends, self._size, self._anchor = ends, (1, 1), (0.5, 1.0)
        self._walks: dict[int, _Walk] = {}
        self._just_ended: list[_Walk] = []
        self._stumps: deque[_Stump] = deque(maxlen=8)
        self._awaited: list[tuple[float, frozenset[int]]] = []

    def see(self, result: Result, anchor: Anchor) -> None:
        time, self._size, self._anchor = result.frame.captured, result.frame.size, anchor
        for track in result.tracks:
            if (walk := self._walks.get(track.id)) is None or walk.ended:  # a new pipeline uses the ids again
                self._walks = {n: each for n, each in self._walks.items() if time - each.seen_at < _FORGOTTEN_SECONDS}
                walk = self._walks[track.id] = _Walk(track.box, track.box, time, time)
            walk.last, walk.seen_at = track.box, time
            if result.view.door:
                distance = abs(self._position(track.box).imag)
                if not walk.nearest or distance < walk.nearest.distance:
                    walk.nearest = _Moment(time, distance, track, result.tracks)
        for number in result.ended:
            if walk := self._walks.get(number):
                walk.ended = True
                self._just_ended.append(walk)

    def expect(self, time: float, followers: frozenset[int]) -> None:
        """Motion has passed, and these tracks went with it."""
        self._awaited.append((time, followers))

    def count(self, track: int, direction: str) -> bool:
        """Whether it looks like one too many: it sways over the line, or is a door's second track on one person."""
        if (walk := self._walks.get(track)) is None:
            return False
        walk.turns = walk.turns + 1 if walk.seen_at - walk.counted_at < _SWAY_SECONDS else 0
        walk.direction, walk.counted_at = direction, walk.seen_at
        others = (each.nearest for each in self._walks.values() if each is not walk and each.direction == direction)
        return walk.turns >= _SWAYS or any(_are_twins(walk.nearest, other) for other in others)

    def misses(self, time: float) -> Iterator[None]:
        """One for each person who has turned out to be tracked here and not counted, since their track broke.

        Call this before `see`, so that what was counted as a track ended is known.
        """
        for walk in self._just_ended:
            walk.settled = self._is_masked(walk.first) or self._is_masked(walk.last)
            if not (walk.direction or walk.settled) and (stump := self._stump(walk)):
                walk.settled = True
                if not any(map(stump.fits, self._stumps)):
                    self._stumps.append(stump)
                    yield
        self._just_ended.clear()
        for passage in self._awaited[:]:
            walks = [self._walks[number] for number in passage[1] & self._walks.keys()]
            if time - passage[0] > _PATIENCE_SECONDS or any(walk.direction or walk.settled for walk in walks):
                self._awaited.remove(passage)
            elif all(walk.ended for walk in walks):
                self._awaited.remove(passage)
                # A track that began and ended clear of the line is somebody's whose feet passed elsewhere.
                if any(self._holds(box) for walk in walks for box in (walk.first, walk.last)):
                    yield

    def _stump(self, walk: _Walk) -> _Stump | None:
        """If it walked up to the line and was lost, or was found at the line and walked off."""
        first, last = self._position(walk.first), self._position(walk.last)
        lost = abs(last.imag) < abs(first.imag)
        near, side = last if lost else first, max((walk.last if lost else walk.first)[2:]) / abs(self._span)
        at_the_line = abs(near - min(max(near.real, 0), 1)) <= _AT_THE_LINE * side
        if not at_the_line or first.imag * last.imag < 0 or abs(last.imag - first.imag) < _LEAST_WAY * side:
            return None
        return _Stump(walk.seen_at if lost else walk.began, lost, inward=last.imag > first.imag)

    @property
    def _span(self) -> complex:
        (x1, y1), (x2, y2) = self._ends
        return complex((x2 - x1) * self._size[0], (y2 - y1) * self._size[1])

    def _position(self, box: Box) -> complex:
        """Of its anchor, in the line's lengths from its start: along it is real, and across it is imaginary."""
        (x, y), (start_x, start_y) = self._point(box), self._ends[0]
        return complex((x - start_x) * self._size[0], (y - start_y) * self._size[1]) / self._span

    def _point(self, box: Box) -> tuple[float, float]:
        """Its anchor, in shares of the picture."""
        left, top, width, height = box
        return (left + self._anchor[0] * width) / self._size[0], (top + self._anchor[1] * height) / self._size[1]

    def _is_masked(self, box: Box) -> bool:
        column, row = (np.clip(self._point(box), 0, 0.999) * self._masked.shape[::-1]).astype(int)
        return bool(self._masked[row, column])

    def _holds(self, box: Box) -> bool:
        """The line runs through it."""
        start, end = np.multiply(self._ends, self._size)
        inside = np.linspace(start, end, 32) - box[:2]
        return bool(((inside > 0) & (inside < box[2:])).all(1).any())


def _are_twins(first: _Moment | None, second: _Moment | None) -> bool:
    if not (first and second) or abs(first.time - second.time) > _TOGETHER_SECONDS:
        return False
    return first.sole_partner() == second.track.id or second.sole_partner() == first.track.id
