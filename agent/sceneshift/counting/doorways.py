"""Lines beyond which a wall or the picture's edge hides people, so that their anchor is never seen to cross."""

import itertools
import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from sceneshift.counting.geometry import Point, Segment, along, edges, offset
from sceneshift.counting.places import Line, outline
from sceneshift.counting.tallies import Admit, Crossing, Event, LineTally
from sceneshift.values import Box, Size

_EDGE_BAND = 0.15  # of the picture; a line with both ends so near an edge runs along it
_PICTURE = edges(((0, 0), (1, 0), (1, 1), (0, 1)))  # each has the picture on its right

# Distances are in a person's lengths.
_REACH = 0.15  # a detector's box stops about so far short of what cuts it
_LONGEST_STEP = 0.25  # with few frames, anybody in the middle of the picture is within a step of some line
_END_SLACK = 0.1
_LEAST_WALK = 0.1  # so that a box's jitter does not pass for one

# A line's openness is the share of its latest crossings that were seen on both sides. The higher it is, the likelier
# that a track which begins or ends there has broken, so the further and the faster it must have walked.
_LEAST_OPENNESS, _ONE_SIDED_OPENNESS, _TWO_SIDED_OPENNESS, _OPENNESS_RATE = 0.1, 0.2, 0.5, 0.5
_WALLED, _OPEN = 0.3, 0.8
_OPEN_WALK, _OPEN_PACE = 0.55, 0.2
_OPENNESS_KEPT = 0.87  # after such a track at an open line

_LONGEST_FLOW_SECONDS = 0.3  # over a longer gap, the latest velocity says little
_FLOW_GAIN = 1.25  # the wall holds back the flow of a box that lies against it

_GONE_SECONDS = 1.2  # unseen at a wall; the tracker may give their id to the next to come out
_PASSAGE_SECONDS, _CROSSINGS_KEPT = 5.0, 64


class _Position(NamedTuple):
    time: float
    point: Point
    box: Box

    @property
    def length(self) -> float:
        return max(self.box[2:])


@dataclass(slots=True)
class _Walk:
    """On one side of the line. Depths are the anchor's distances from it."""

    side: bool
    first: _Position | None  # until it is known whether they came through the doorway
    last: _Position
    departure: float = 0.0  # how far they have walked away from the line since `first`
    approach: float = -math.inf  # how far they have lately walked towards it
    step: float | None = None  # the latest, away from the line


class DoorwayTally(LineTally):
    """Also counts who appears at the line and walks away from it, and who walks up to it and vanishes."""

    def __init__(self, line: Line, admit: Admit) -> None:
        self._edge = _edge_along(outline(line.points)[0])
        self._openness = _LEAST_OPENNESS if self._edge else _ONE_SIDED_OPENNESS
        self._unseen_sides = set[bool]() if self._edge else {False, True}
        self._walks: dict[int, _Walk] = {}
        self._latest: deque[tuple[Crossing, bool]] = deque(maxlen=_CROSSINGS_KEPT)  # and whether each was supposed
        super().__init__(line, admit)

    def resize(self, size: Size) -> None:
        super().resize(size)
        if self._edge:
            self._border = outline(self._edge, size)[0]
            self._inner_side = offset(self._segment, (size[0] / 2, size[1] / 2)) > 0
            # An anchor outside the picture is put half a pixel inside it, which must still be beyond the line.
            start, end = (_inside(self._border, point) for point in self._segment)
            self._segment = start, end

    def appear(self, track: int, point: Point, box: Box, now: float) -> None:
        """Comes before the first `move` of somebody who was not there a moment ago."""
        here = _Position(now, point, box)
        self._walks.setdefault(track, _Walk(offset(self._segment, point) > 0, here, here))

    def move(
        self,
        track: int,
        step: Segment,
        box: Box,
        margin: float,
        now: float,
        events: list[Event],
        flow: Point | None = None,
    ) -> None:
        """`flow` is the velocity of the pixels in their box, where the tracker follows those."""
        walk, here = self._walks.get(track), _Position(now, step[1], box)
        if walk and self._openness < _WALLED and self._came_back(walk, here):
            self.vanish(track, events)
            self.forget(track, events)
            walk = None
            self.appear(track, step[1], box, now)
        elif self._edge:
            self.appear(track, step[1], box, now)
        self._note_side(step[1], margin)
        super().move(track, step, box, margin, now, events)
        side = self._people[track].origin
        if (walk := self._walks.get(track)) is None or walk.side != side:
            walk = self._walks[track] = _Walk(side, None, here)
        stride, elapsed = self._depth(here, side) - self._depth(walk.last, side), now - walk.last.time
        if here != walk.last:
            is_first_step, walk.step = walk.step is None, stride
            if is_first_step and not self._is_at_line(walk.last, side, walk.step):
                walk.first = None
        walk.last = here
        # A box that reaches from the wall to the picture's edge stays put as its pixels move.
        if flow and elapsed < _LONGEST_FLOW_SECONDS:
            stride = _FLOW_GAIN * self._pace_away(flow, side) * elapsed
        walk.departure += stride
        walk.approach = min(max(walk.approach - stride - self._dawdle(here, elapsed), 0), here.length)
        if (first := walk.first) and walk.departure - self._dawdle(here, now - first.time) > self._least_walk(here):
            walk.first = None
            self._suppose(track, side, first.time, events)

    def vanish(self, track: int, events: list[Event]) -> None:
        """Comes before `forget` when the tracker lost the person, and the camera and the run go on."""
        if (walk := self._walks.get(track)) and not self._has_crossed(track):
            approached = walk.approach > self._least_walk(walk.last)
            if approached and self._is_at_line(walk.last, walk.side, -(walk.step or 0)):
                self._suppose(track, not walk.side, walk.last.time, events)

    def forget(self, track: int, events: list[Event]) -> None:
        self._walks.pop(track, None)
        super().forget(track, events)

    def discard(self, track: int) -> None:
        super().discard(track)
        if walk := self._walks.get(track):
            walk.first, walk.approach = None, -math.inf

    def count(self, crossing: Crossing, events: list[Event], *, supposed: bool) -> bool:
        """One passage may be both supposed and seen, or supposed for two reasons."""
        before, was_supposed = next((c for c in reversed(self._latest) if c[0].track == crossing.track), (None, False))
        same = before and before.direction == crossing.direction and crossing.time - before.time < _PASSAGE_SECONDS
        if same and (supposed or was_supposed):
            return False
        if counted := super().count(crossing, events, supposed=supposed):
            self._latest.append((crossing, supposed))
            if not supposed:
                self._learn(seen=crossing.track in self._people and self._people[crossing.track].clear)
        return counted

    def _suppose(self, track: int, to_its_right: bool, time: float, events: list[Event]) -> None:
        """At an open line, one such track is a shadow's or a broken one. Several in a row show that a door has shut."""
        if self._openness > _OPEN and not self._edge:
            self._openness *= _OPENNESS_KEPT
        elif self._count(track, to_its_right, time, events, supposed=True):
            self._learn(seen=False)

    def _note_side(self, point: Point, margin: float) -> None:
        """Until people have been seen on both sides, there is no sign of anything but a wall."""
        if self._unseen_sides and abs(beyond := offset(self._segment, point)) > margin:
            self._unseen_sides.discard(beyond > 0)
            if not self._unseen_sides:
                self._openness = max(self._openness, _TWO_SIDED_OPENNESS)

    def _learn(self, *, seen: bool) -> None:
        self._openness = max(self._openness + _OPENNESS_RATE * (seen - self._openness), _LEAST_OPENNESS)

    def _depth(self, position: _Position, side: bool) -> float:
        return offset(self._segment, position.point) * (1 if side else -1)

    def _pace_away(self, velocity: Point, side: bool) -> float:
        change = offset(self._segment, velocity) - offset(self._segment, (0, 0))
        return change if side else -change

    def _least_walk(self, position: _Position) -> float:
        return (_LEAST_WALK + self._openness * _OPEN_WALK) * position.length

    def _dawdle(self, position: _Position, seconds: float) -> float:
        """What is covered so slowly is no part of a walk."""
        return self._openness * _OPEN_PACE * position.length * seconds

    def _came_back(self, walk: _Walk, here: _Position) -> bool:
        at_line = (self._is_at_line(position, walk.side, 0) for position in (walk.last, here))
        return here.time - walk.last.time > _GONE_SECONDS and self._depth(here, walk.side) >= 0 and all(at_line)

    def _is_at_line(self, position: _Position, side: bool, step: float) -> bool:
        """Or within one step of it, since the next frame may already be too late."""
        (x, y), (left, top, width, height) = position.point, position.box
        # Only the part round the anchor, since a line may pass behind the chest of somebody whose feet are far from it.
        across, down = min(x - left, left + width - x), min(y - top, top + height - y)
        footprint = itertools.product((x - across, x + across), (y - down, y + down))
        gap = min(offset(self._segment, corner) * (1 if side else -1) for corner in footprint)
        gap -= min(max(step, 0), _LONGEST_STEP * position.length)
        if self._edge and side == self._inner_side:
            corners = itertools.product((left, left + width), (top, top + height))
            gap = min(gap, min(offset(self._border, corner) for corner in corners) - max(step, 0))
        slack = _END_SLACK * position.length
        between_ends = -slack <= along(self._segment, position.point) <= math.dist(*self._segment) + slack
        return between_ends and gap <= _REACH * position.length


def _edge_along(line: Segment) -> Segment | None:
    for edge in _PICTURE:
        nearer, further = sorted(offset(edge, point) for point in line)
        if further <= _EDGE_BAND and further - nearer < abs(along(edge, line[0]) - along(edge, line[1])):
            return edge
    return None


def _inside(border: Segment, point: Point) -> Point:
    """At least a pixel from that edge of the picture."""
    (x1, y1), (x2, y2) = border
    push = max(1 - offset(border, point), 0) / math.dist(*border)
    return point[0] - push * (y2 - y1), point[1] + push * (x2 - x1)
