"""Lines along an edge of the picture, where tracks begin and end before their anchor can cross."""

from dataclasses import dataclass

from sceneshift.counting.geometry import Point, Segment, offset
from sceneshift.counting.places import Line, outline
from sceneshift.counting.tallies import Admit, Crossing, Event, LineTally
from sceneshift.values import Box, Size

_EDGE_BAND = 0.15  # of the picture; a line with both ends so near an edge runs along it
_REACH = 0.15  # of a person's height; a detector's box stops about so far short of the edge that cuts it


@dataclass(frozen=True)
class _Edge:
    axis: int  # 0 for the left and right edges, 1 for the top and bottom
    far: bool  # the right or the bottom

    def depth(self, point: Point, size: Size) -> float:
        """How far into the picture the point lies."""
        return size[self.axis] - point[self.axis] if self.far else point[self.axis]

    def at_depth(self, point: Point, depth: float, size: Size) -> Point:
        across = size[self.axis] - depth if self.far else depth
        return (point[0], across) if self.axis else (across, point[1])

    def gap(self, box: Box, size: Size) -> float:
        left, top, width, height = box
        return self.depth((left + width, top + height) if self.far else (left, top), size)


@dataclass(slots=True)
class _Position:
    time: float
    point: Point
    depth: float  # of the anchor
    gap: float  # between the box and the edge, less the reach
    margin: float


@dataclass(slots=True)
class _Walk:
    first: _Position | None  # until it is known whether they came in over the edge
    last: _Position
    deepest: float
    inward_step: float | None = None


def line_tally(line: Line, admit: Admit) -> LineTally:
    start, end = line.points
    axis = int(abs(end[0] - start[0]) > abs(end[1] - start[1]))
    for edge in (_Edge(axis, far=False), _Edge(axis, far=True)):
        if all(edge.depth(point, (1, 1)) <= _EDGE_BAND for point in line.points):
            return EdgeLineTally(line, admit, edge)
    return LineTally(line, admit)


class EdgeLineTally(LineTally):
    """Also counts who appears at the edge and walks away from it, and who walks up to it and vanishes.

    To be at the edge, a box must be within one step of it, since the next frame may already be too late.
    """

    def __init__(self, line: Line, admit: Admit, edge: _Edge) -> None:
        self._edge = edge
        self._walks: dict[int, _Walk] = {}
        super().__init__(line, admit)
        self._outer_side = offset(outline(line.points)[0], edge.at_depth((0.5, 0.5), -1, (1, 1))) > 0

    def resize(self, size: Size) -> None:
        super().resize(size)
        self._size = size
        # An anchor outside the picture is put half a pixel inside it, which must still be beyond the line.
        start, end = (self._edge.at_depth(p, max(self._edge.depth(p, size), 1), size) for p in self._segment)
        self._segment = start, end

    def move(self, track: int, step: Segment, box: Box, margin: float, now: float, events: list[Event]) -> None:
        super().move(track, step, box, margin, now, events)
        depth, reach = self._edge.depth(step[1], self._size), _REACH * box[3]
        # A box's jitter must not pass for a walk, even where the config asks for no margin.
        here = _Position(now, step[1], depth, self._edge.gap(box, self._size) - reach, max(margin, reach))
        walk = self._walks.get(track)
        if walk is None:
            walk = self._walks[track] = _Walk(here, here, depth)
        else:
            is_first_step, walk.inward_step = walk.inward_step is None, depth - walk.last.depth
            if is_first_step and not self._at_edge(walk.last, walk.inward_step):
                walk.first = None
            walk.last, walk.deepest = here, max(walk.deepest, depth)
        if self._people[track].origin == self._outer_side:
            walk.first = None  # their anchor will cross the line itself
        if walk.first and depth - walk.first.depth > here.margin:
            self._count(track, not self._outer_side, walk.first.time, events)
            walk.first = None

    def crossing_on(self, track: int, path: Segment, times: tuple[float, float]) -> Crossing | None:
        """None, since the ends of a track are judged here already."""
        return None

    def vanish(self, track: int, events: list[Event]) -> None:
        walk, person = self._walks.get(track), self._people.get(track)
        if walk and person and person.origin != self._outer_side:
            approached = walk.deepest - walk.last.depth > walk.last.margin
            if approached and self._at_edge(walk.last, -(walk.inward_step or 0)):
                del self._people[track]
                self._count(track, self._outer_side, walk.last.time, events)

    def forget(self, track: int, events: list[Event]) -> None:
        self._walks.pop(track, None)
        super().forget(track, events)

    def discard(self, track: int) -> None:
        super().discard(track)
        if walk := self._walks.get(track):
            walk.first, walk.deepest = None, 0.0

    def _at_edge(self, position: _Position, step: float) -> bool:
        along = 1 - self._edge.axis
        low, high = sorted(point[along] for point in self._segment)
        return position.gap <= max(step, 0) and low <= position.point[along] <= high
