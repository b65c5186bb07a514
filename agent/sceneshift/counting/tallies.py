"""What each line remembers of people, so that hovering at it is not counted again and again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sceneshift.counting.geometry import Segment, crosses, offset
from sceneshift.counting.places import Line, outline
from sceneshift.values import Box, Size

DIRECTIONS = ("in", "out")

Event = tuple[str, dict[str, Any]]  # its type, and its own fields


class Crossing(NamedTuple):
    time: float  # when it happened, which can be seconds before it is counted
    line: str
    direction: str
    track: int


OnCrossing = Callable[[Crossing], None]
Admit = Callable[[Crossing, bool], bool]  # whether it is to be counted, given whether it is only supposed


@dataclass(slots=True)
class _Approach:
    """One person and one line."""

    origin: bool  # came from its right
    side: bool  # is on its right now
    clear: bool  # has been beyond the margin on the side of origin
    seen_at: float
    crossed_at: float | None = None  # their last change of side, if it was between the line's ends and not round them

    @property
    def crossing_time(self) -> float | None:
        """None unless they are across, and went there through the line."""
        return self.crossed_at if self.side != self.origin else None


class LineTally:
    """A crossing counts once the person is a margin beyond the line, however far they moved between two frames."""

    def __init__(self, line: Line, admit: Admit) -> None:
        self.name = line.name
        self.totals = dict.fromkeys(DIRECTIONS, 0)
        self._points, self._admit = line.points, admit
        self._people: dict[int, _Approach] = {}
        self.resize((1, 1))

    def resize(self, size: Size) -> None:
        self._segment = outline(self._points, size)[0]

    def move(self, track: int, step: Segment, box: Box, margin: float, now: float, events: list[Event]) -> None:
        beyond = offset(self._segment, step[1])
        side, clear = beyond > 0, abs(beyond) > margin
        person = self._people.get(track)
        if person is None:
            self._people[track] = _Approach(side, side, clear, now)
            return
        if side != person.side:
            through = offset(step, self._segment[0]) * offset(step, self._segment[1]) <= 0
            share_beyond = beyond / (beyond - offset(self._segment, step[0]))
            person.side, person.crossed_at = side, now - share_beyond * (now - person.seen_at) if through else None
        person.seen_at = now
        if clear:
            self._settle(track, person, events)

    def crossing_on(self, track: int, path: Segment, times: tuple[float, float]) -> Crossing | None:
        """That of a step which nobody saw. It is not counted yet."""
        person = self._people.get(track)
        if person is None or person.side != person.origin or not crosses(self._segment, path):
            return None
        before, beyond = (offset(self._segment, point) for point in path)
        time = times[0] + before / (before - beyond) * (times[1] - times[0])
        return Crossing(time, self.name, "in" if beyond > 0 else "out", track)

    def count(self, crossing: Crossing, events: list[Event], *, supposed: bool) -> bool:
        if admitted := self._admit(crossing, supposed):
            self.totals[crossing.direction] += 1
            events.append(("cross", {"track": crossing.track, "line": self.name, "direction": crossing.direction}))
        return admitted

    def forget(self, track: int, events: list[Event]) -> None:
        """Somebody who walked up to the line and was last seen just past it, as in a doorway, has crossed."""
        if self._has_crossed(track):
            # Dropped first: a subclass takes anybody who is still listed as having been seen well beyond the line.
            self._settle(track, self._people.pop(track), events)
        self._people.pop(track, None)

    def discard(self, track: int) -> None:
        """Their side is judged afresh at their next step, and nothing is counted."""
        self._people.pop(track, None)

    def _has_crossed(self, track: int) -> bool:
        """They were seen to, and `forget` would count it."""
        person = self._people.get(track)
        return bool(person and person.clear and person.crossing_time is not None)

    def _settle(self, track: int, person: _Approach, events: list[Event]) -> None:
        if (time := person.crossing_time) is not None:
            self._count(track, person.side, time, events, supposed=False)
        person.origin, person.clear = person.side, True

    def _count(self, track: int, to_its_right: bool, time: float, events: list[Event], *, supposed: bool) -> bool:
        return self.count(Crossing(time, self.name, "in" if to_its_right else "out", track), events, supposed=supposed)
