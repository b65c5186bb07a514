"""Follows each track from `new` to `end`, through zones and over lines. It has no thread, socket or file."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sceneshift.counting.doorways import DoorwayTally
from sceneshift.counting.duplicates import Duplicates
from sceneshift.counting.geometry import Point, contains
from sceneshift.counting.hidden_steps import HiddenStep, HiddenSteps
from sceneshift.counting.places import Place, outline, shapes
from sceneshift.counting.settings import CENTRE, CountingSettings
from sceneshift.counting.tallies import Crossing, Event, OnCrossing
from sceneshift.counting.zones import Headcount, ZoneTally
from sceneshift.values import HEALTHY, Condition, Doubt, Result, Size, Track, View

_PATH_POINTS = 64
_SETTLING_SECONDS = 0.5  # in which those who were there already are found
_NEW_SECONDS = 1.0  # the first visitor's anchor may move in that time, as the view is found
_PATH_SECONDS = 0.25  # between points, until the path is full

Key = tuple[str, str, str]
"""Names one running figure: its kind, its place and what is counted, such as ("lines", "gate", "in")."""


@dataclass(frozen=True)
class Counts:
    """A number of people is None while the camera is not seen: unknown is not the same as nobody."""

    people: int | None
    zones: dict[str, tuple[int | None, int]]  # people inside, entries
    lines: dict[str, tuple[int, int]]  # in, out
    trusted: bool = True  # False while the camera has a fault
    doubts: tuple[Doubt, ...] = ()

    def trusts(self, place: Place) -> bool:
        return self.trusted and not any(doubt.place in (None, place) for doubt in self.doubts)


@dataclass(slots=True)
class _Person:
    first_seen: float
    last_seen: float
    point: Point
    adrift: bool = False  # `point` is not where their next step begins, as after a mask or a jolt
    margin: float = 0.0  # pixels
    path: list[tuple[float, float, float]] = field(default_factory=list)  # seconds from first_seen, x, y
    path_seconds: float = _PATH_SECONDS

    def visit(self, now: float, point: Point) -> None:
        """A full path loses every other point, so that somebody who stays all day takes no more memory."""
        self.last_seen, self.point, self.adrift = now, point, False
        if not self.path or now - self.first_seen - self.path[-1][0] >= self.path_seconds:
            self.path.append((now - self.first_seen, *point))
            if len(self.path) == _PATH_POINTS:
                self.path, self.path_seconds = self.path[::2], 2 * self.path_seconds


class PeopleCounter:
    def __init__(self, settings: CountingSettings, on_crossing: OnCrossing = lambda _: None) -> None:
        """`on_crossing` is told when each crossing happened, which its event does not say."""
        self.settings, self._on_crossing = settings, on_crossing
        self._view, self._by_flow = View(), False
        self.anchor_shares = settings.rules.anchor_in(self._view)
        self._zones = [ZoneTally(zone) for zone in settings.zones]
        self._lines = [DoorwayTally(line, self._admit) for line in settings.lines]
        self._hidden, self._duplicates, self._watched_since = HiddenSteps(), Duplicates(), math.inf
        self._people: dict[int, _Person] = {}
        self._once_masked: set[int] = set()
        self._in_view = Headcount()
        self._condition = HEALTHY
        self._resize((1, 1))

    @property
    def anchor_in_use(self) -> str:
        return "centre" if self.anchor_shares == CENTRE else "feet"

    def reconfigure(self, settings: CountingSettings) -> list[Event]:
        """A place with the same name and shape keeps its totals, and what it knows of the people around it."""
        before, events = shapes(self.settings.zones, self.settings.lines), list[Event]()
        same = {place for place, shape in shapes(settings.zones, settings.lines).items() if before.get(place) == shape}
        zones = {zone.name: zone for zone in self._zones if ("zones", zone.name) in same}
        lines = {line.name: line for line in self._lines if ("lines", line.name) in same}
        for track, person in self._people.items():
            for zone in self._zones:
                if zone.name not in zones:
                    zone.forget(track, person.last_seen, "config", events)
        self.settings, self._watched_since = settings, math.inf
        self._zones = [zones.get(zone.name) or ZoneTally(zone) for zone in settings.zones]
        for tally, stated in zip(self._zones, settings.zones, strict=True):
            tally.min_dwell = stated.min_dwell
        self._lines = [lines.get(line.name) or DoorwayTally(line, self._admit) for line in settings.lines]
        self._resize(self._size)
        self._place_anchor(events)
        return events

    def observe(self, condition: Condition) -> None:
        """Holds from the next `update` on. A picture that has shifted has carried nobody over a line."""
        self._condition = condition
        if condition.steadiness == "shifted":
            for track, person in self._people.items():
                if self._is_carried(person):
                    person.adrift = True
                    self._hidden.forget(track)
                    for line in self._lines:
                        line.discard(track)

    def counts(self) -> Counts:
        blind = self._condition.blind
        return Counts(
            None if blind else self._in_view.people,
            {zone.name: (None if blind else zone.people, zone.entries) for zone in self._zones},
            {line.name: (line.totals["in"], line.totals["out"]) for line in self._lines},
            trusted=self._condition.fault is None,
            doubts=self._condition.doubts,
        )

    def anchor(self, track: Track) -> Point:
        """Where the person is, in pixels of the latest frame given to `update`.

        It is kept just inside the picture, so that feet below its edge are in a zone that is drawn to that edge.
        """
        left, top, width, height = track.box
        return self._in_picture((left + self.anchor_shares[0] * width, top + self.anchor_shares[1] * height))

    def in_zones(self, tracks: Sequence[Track]) -> dict[str, int]:
        """How many of these are in each zone, passers-by aside, without the margin and the delay of `counts`."""
        anchors = [(track.id, self.anchor(track)) for track in tracks]
        return {zone.name: sum(zone.holds(*anchor) for anchor in anchors) for zone in self._zones}

    def update(self, result: Result) -> tuple[Result, list[Event]]:
        """The result without its masked tracks, and what happened in it."""
        now, events = result.frame.captured, list[Event]()
        for ended in result.ended:
            for line in () if self._hidden.is_second_box(ended) else self._lines:
                line.vanish(ended, events)
            # At a door, tracks follow the flow, so a box on a shadow or a seat has the pace of whoever covers it.
            if not self._view.door and (step := self._hidden.after(ended, self._size)):
                self._count_hidden(ended, step, events)
            self._end(ended, "gone", events)
            self._once_masked.discard(ended)
        if result.frame.size != self._size:
            events += self.end_all("gone")
            self._resize(result.frame.size)
        self._view, self._by_flow = result.view, result.by_flow
        self._place_anchor(events)
        # People who are found when the picture has just become steady did not step out from behind anybody.
        steady = self._condition.steadiness == "steady"
        self._watched_since = min(self._watched_since, now) if steady else now
        visible = [track for track in result.tracks if self._follow(track, result.tracks, now, events)]
        self._in_view.update(len(visible), now)
        for zone in self._zones:
            zone.headcount.update(sum(track.id in zone.inside for track in visible), now)
        shown = result if len(visible) == len(result.tracks) else dataclasses.replace(result, tracks=visible)
        return shown, self._marked(events)

    def end_all(self, reason: str) -> list[Event]:
        events: list[Event] = []
        for track in list(self._people):
            self._end(track, reason, events)
        self._once_masked.clear()
        self._in_view, self._watched_since = Headcount(), math.inf
        for zone in self._zones:
            zone.headcount = Headcount()
        return self._marked(events)

    def _marked(self, events: list[Event]) -> list[Event]:
        """A fault, or a doubt about the whole camera, touches every event. A doubt about one place touches its own."""
        doubted = {doubt.place for doubt in self._condition.doubts}
        everywhere = self._condition.fault or None in doubted
        return [
            (kind, fields | {"trusted": False})
            if everywhere or doubted & {("lines", fields.get("line")), ("zones", fields.get("zone"))}
            else (kind, fields)
            for kind, fields in events
        ]

    def _place_anchor(self, events: list[Event]) -> None:
        """Where the rules and the view put it. Its jump is no step."""
        before, self.anchor_shares = self.anchor_shares, self.settings.rules.anchor_in(self._view)
        for track, person in self._people.items() if self.anchor_shares != before else ():
            person.adrift = True
            self._hidden.forget(track)
            for line in self._lines:
                line.forget(track, events)

    def _resize(self, size: Size) -> None:
        self._size = size
        self._masks = [outline(mask.points, size) for mask in self.settings.masks]
        for zone in self._zones:
            zone.resize(size)
        for line in self._lines:
            line.resize(size)

    def _follow(self, track: Track, company: Sequence[Track], now: float, events: list[Event]) -> bool:
        """False for a track under a mask."""
        point, person = self.anchor(track), self._people.get(track.id)
        if self._masks and any(contains(mask, point) for mask in self._masks):
            self._once_masked.add(track.id)
            if person and not track.predicted:
                person.adrift = True
                self._withdraw(track.id, now, "masked", events)
            return False
        if self._lines:
            self._duplicates.see(track, now)
        if person is None:
            person = self._people[track.id] = _Person(now, now, point)
            events.append(("new", {"track": track.id, "box": [round(value, 1) for value in track.box]}))
            for zone in self._zones if self._comes_from_nowhere(track, now) else ():
                zone.appear(track.id, point, max(track.box[2:]), now)
        elif track.predicted and not self._by_flow:
            return True  # a guess must not carry over a line somebody who stopped short of it
        length = max(track.box[2:]) if self._view.door or self._view.turns else track.box[3]
        margin = person.margin = self.settings.rules.margin * length
        if self._condition.steadiness == "jolted" and self._is_carried(person):
            if not person.path:
                person.visit(now, point)
                person.adrift = True
            return True  # if the picture comes back, their whole step is counted then
        step = (point if person.adrift else person.point, point)
        for zone in self._zones:
            zone.move(track.id, step, margin, now, events)
        hidden = self._hidden.see(track, point, company, now, self._watched_since) if self._lines else None
        new = person.first_seen > max(self._watched_since + _SETTLING_SECONDS, now - _NEW_SECONDS)
        # At a door, the next in a queue also stays on the one before, and `Duplicates` tells that from a second box.
        second_box = new and not self._view.door and self._hidden.is_second_box(track.id)
        newcomer = new and track.id not in self._once_masked and not second_box
        for line in self._lines:
            if newcomer:
                line.appear(track.id, point, track.box, now)
            line.move(track.id, step, track.box, margin, now, events, track.velocity if self._by_flow else None)
        if hidden:
            self._count_hidden(track.id, hidden, events)
        person.visit(now, point)
        return True

    def _is_carried(self, person: _Person) -> bool:
        """By a jolt. A tremor that matters for somebody far cannot take somebody near over a line."""
        return self._condition.shift >= person.margin / 2

    def _comes_from_nowhere(self, track: Track, now: float) -> bool:
        """Never at a door, where all tracks are short, and each begins where the one before did."""
        left, top, width, height = track.box
        gap = min(left, top, self._size[0] - left - width, self._size[1] - top - height)
        return not self._view.door and now - self._watched_since > _SETTLING_SECONDS and gap > min(width, height) / 2

    def _count_hidden(self, track: int, step: HiddenStep, events: list[Event]) -> None:
        path = self._in_picture(step.path[0]), self._in_picture(step.path[1])
        if path[0] == path[1] or any(contains(mask, point) for mask in self._masks for point in path):
            return
        for line in self._lines:
            if crossing := line.crossing_on(track, path, step.times):
                line.count(crossing, events, supposed=True)

    def _admit(self, crossing: Crossing, supposed: bool) -> bool:
        repeats = supposed and self._hidden.repeats(crossing)
        if counts := not repeats and self._duplicates.admit(crossing, door=self._view.door):
            self._hidden.note(crossing)
            self._on_crossing(crossing)
        return counts

    def _in_picture(self, point: Point) -> Point:
        return min(max(point[0], 0.5), self._size[0] - 0.5), min(max(point[1], 0.5), self._size[1] - 0.5)

    def _withdraw(self, track: int, now: float, reason: str, events: list[Event]) -> None:
        for line in self._lines:
            line.forget(track, events)
        self._hidden.forget(track)
        self._duplicates.forget(track)
        for zone in self._zones:
            zone.forget(track, now, reason, events)

    def _end(self, track: int, reason: str, events: list[Event]) -> None:
        if person := self._people.pop(track, None):
            self._withdraw(track, person.last_seen, reason, events)
            duration = person.last_seen - person.first_seen
            points = person.path if person.path[-1][0] == duration else [*person.path, (duration, *person.point)]
            path = [[round(seconds, 2), round(x), round(y)] for seconds, x, y in points]
            events.append(("end", {"track": track, "reason": reason, "duration": round(duration, 2), "path": path}))
