"""Who is in a zone, and how many visits it has had, although people hover at its edge and their tracks break."""

import math
from dataclasses import dataclass

from sceneshift.counting.geometry import Point, Segment, contains, crosses, distance
from sceneshift.counting.places import Zone, outline
from sceneshift.counting.tallies import Event
from sceneshift.values import Size

_FALL_SECONDS = 1.0
_PROVING_SECONDS = 0.8
_OVERLAP_SECONDS = 0.5  # for which a failing track may last beside its successor
_REACH, _STEP = 2.0, 0.3  # a person's heights


class Headcount:
    """Rises at once and falls a second later, so that a missed detection does not flick a light off."""

    def __init__(self) -> None:
        self.people: int | None = None  # unknown
        self._seen: dict[int, float] = {}  # when each number was last seen

    def update(self, people: int, now: float) -> None:
        self._seen[people] = now
        while now - self._seen[most := max(self._seen)] >= _FALL_SECONDS:
            del self._seen[most]
        self.people = most


@dataclass(slots=True)
class _Visit:
    arrived_at: float
    first: Point
    seen_at: float
    last: Point
    succeeded: bool = False


@dataclass(slots=True, kw_only=True)
class _Appearance(_Visit):
    """The visit of somebody who was first seen among the visitors, and did not walk in."""

    height: float  # in pixels

    def may_follow(self, lost: _Visit) -> bool:
        """Not if they head back the way that the other came, as those who leave a doorway do."""
        own, other = (complex(*visit.last) - complex(*visit.first) for visit in (self, lost))
        opposed = min(abs(own), abs(other)) > _STEP * self.height and (own / other).real < -0.5 * abs(own / other)
        unseen = lost.seen_at < min(self.arrived_at + _OVERLAP_SECONDS, self.seen_at) and not lost.succeeded
        return unseen and not opposed and math.dist(self.first, lost.last) < _REACH * self.height


class ZoneTally:
    """A person enters at the boundary and leaves a margin outside it, so even a narrow zone can be entered.

    A visit is counted from when it has lasted `min_dwell`, and a shorter one never is. A track that appears among the
    visitors is mostly a second box on one of them, or one who was lost. So it must last a moment, and then it may
    resume that person's visit.
    """

    def __init__(self, zone: Zone) -> None:
        self.name = zone.name
        self.entries = 0
        self.min_dwell = zone.min_dwell
        self.inside: set[int] = set()  # those whose visit is counted
        self._visits: dict[int, _Visit] = {}  # theirs, and those of the people who may be passing by
        self.headcount = Headcount()
        self._points = zone.points
        self.resize((1, 1))

    @property
    def people(self) -> int | None:
        """Those inside who are also in view: a lost track stays inside for a while, in case it comes back."""
        return self.headcount.people and min(self.headcount.people, len(self.inside))

    def resize(self, size: Size) -> None:
        self._outline = outline(self._points, size)
        xs, ys = zip(*(start for start, _ in self._outline), strict=True)
        self._bounds = min(xs), min(ys), max(xs), max(ys)

    def appear(self, track: int, point: Point, height: float, now: float) -> None:
        """Comes before the first `move` of somebody who has not walked into the picture."""
        if self.inside and contains(self._outline, point):
            self._visits[track] = _Appearance(now, point, now, point, height=height)

    def move(self, track: int, step: Segment, margin: float, now: float, events: list[Event]) -> None:
        if track not in self._visits:
            if not self._reached(step):
                return
            self._visits[track] = _Visit(now, step[0], now, step[1])
        visit = self._visits[track]
        visit.last = step[1]
        if self._left(step[1], margin):
            self.forget(track, now, "left", events)
        elif track not in self.inside:
            self._enter_if_due(track, round(now - visit.arrived_at, 2), events, proven=False)
        visit.seen_at, visit.succeeded = now, False

    def forget(self, track: int, now: float, reason: str, events: list[Event]) -> None:
        if track not in self._visits:
            return
        dwell = round(now - self._visits[track].arrived_at, 2)
        self._enter_if_due(track, dwell, events, proven=reason != "gone")
        del self._visits[track]
        if track in self.inside:
            self.inside.remove(track)
            events.append(("exit", {"track": track, "zone": self.name, "dwell": dwell, "reason": reason}))

    def holds(self, track: int, point: Point) -> bool:
        return (not self.min_dwell or track in self.inside) and contains(self._outline, point)

    def _enter_if_due(self, track: int, dwell: float, events: list[Event], *, proven: bool) -> None:
        visit, lost = self._visits[track], list[_Visit]()
        if track in self.inside or dwell < self.min_dwell:
            return
        if isinstance(visit, _Appearance):
            if dwell < _PROVING_SECONDS and not proven:
                return
            lost = [self._visits[other] for other in self.inside if visit.may_follow(self._visits[other])]
        self.inside.add(track)
        if lost:
            min(lost, key=lambda each: math.dist(each.last, visit.first)).succeeded = True
        else:
            self.entries += 1
        events.append(("enter", {"track": track, "zone": self.name} | ({"resumed": True} if lost else {})))

    def _reached(self, step: Segment) -> bool:
        """Passing right through between two frames counts too."""
        (x1, y1), (x2, y2) = step
        left, top, right, bottom = self._bounds
        if x1 < left > x2 or x1 > right < x2 or y1 < top > y2 or y1 > bottom < y2:
            return False
        return contains(self._outline, step[1]) or any(crosses(edge, step) for edge in self._outline)

    def _left(self, point: Point, margin: float) -> bool:
        return not contains(self._outline, point) and all(distance(edge, point) > margin for edge in self._outline)
