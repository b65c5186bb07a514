"""People inside a room: those who came in over its doors' lines, less those who went out."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import Annotated

import msgspec

from sceneshift.counting.places import check_name
from sceneshift.counting.tallies import Event
from sceneshift.errors import BadInput

MOST_AREAS = 32
MOST_PEOPLE = 1_000_000
_MOST_DOORS = 64
_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?")
_DAY_SECONDS = 86_400
_RESET_SECONDS = 60  # within which a running agent notices that the time has come

Door = tuple[str | None, str]
"""A camera's name, or None for a single `source`, and a line's."""


class Area(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    lines: Annotated[tuple[str, ...], msgspec.Meta(max_length=_MOST_DOORS)]
    capacity: Annotated[int, msgspec.Meta(ge=1, le=MOST_PEOPLE)] | None = None
    reset: str | None = None

    def __post_init__(self) -> None:
        check_name("counted area", self.name)
        if not self.lines:
            raise ValueError(f"area {self.name!r} needs the `lines` of its doors")
        if len(self.doors) < len(self.lines):
            raise ValueError(f"area {self.name!r} lists a line twice")
        if self.reset is not None and not _TIME_OF_DAY.fullmatch(self.reset):
            raise ValueError(f'area {self.name!r}: `reset` is a time from "00:00" to "23:59", not {self.reset[:20]!r}')

    @property
    def doors(self) -> dict[Door, int]:
        """What an `in` over each adds. A line written with a minus leads out of this area, as into the next."""
        doors: dict[Door, int] = {}
        for text in self.lines:
            camera, _, line = text.removeprefix("-").rpartition("/")
            doors[camera or None, line] = -1 if text.startswith("-") else 1
        return doors

    def latest_reset(self, now: float) -> float | None:
        """In local time. One that the clocks skip comes an hour later, and one that they repeat comes once."""
        if not (parts := _TIME_OF_DAY.fullmatch(self.reset or "")):
            return None
        days = (date.fromtimestamp(now) - timedelta(days=back) for back in range(3))
        moments = (datetime.combine(day, time(int(parts[1]), int(parts[2]))).timestamp() for day in days)
        return next(moment for moment in moments if moment <= now)


def check_areas(areas: Sequence[Area], lines: Mapping[str | None, Sequence[str]]) -> None:
    """`lines` are each camera's."""
    known = {(camera, line): f"{camera}/{line}" if camera else line for camera in lines for line in lines[camera]}
    for index, area in enumerate(areas):
        if any(other.name == area.name for other in areas[:index]):
            raise BadInput(f"two areas are named {area.name!r}")
        for text, door in zip(area.lines, area.doors, strict=True):
            if door not in known:
                hint = f"the lines are {', '.join(map(repr, known.values()))}" if known else "no [[lines]] are set"
                raise BadInput(f"area {area.name!r} counts over the line {text[:90]!r}, and there is none; {hint}")


class Occupancy(msgspec.Struct, kw_only=True):
    """All that must outlast a restart."""

    people: Annotated[int, msgspec.Meta(ge=0)] = 0
    since: float | None = None  # the start, the latest reset or the latest correction
    full: bool = False
    reset: str | None = None  # the time of day for which `settled` holds
    settled: float = 0.0  # no reset up to this moment is owed


class AreaTally:
    def __init__(self, area: Area, occupancy: Occupancy, now: float) -> None:
        self.area, self.occupancy, self.doors = area, occupancy, area.doors
        if occupancy.reset != area.reset:  # a new time of day applies from its next turn
            occupancy.reset, occupancy.settled = area.reset, now

    def cross(self, door: Door, direction: str) -> list[Event]:
        """An exit from an empty area means that an entry was missed. It is not held against the next to come."""
        step = self.doors.get(door, 0) * (1 if direction == "in" else -1)
        self.occupancy.people = max(0, self.occupancy.people + step)
        return self.check_capacity()

    def correct(self, people: int, now: float) -> list[Event]:
        if not 0 <= people <= MOST_PEOPLE:
            raise BadInput(f"an area holds from 0 to {MOST_PEOPLE:,} people")
        return self._set(people, "corrected", now, now)

    def reset_if_due(self, now: float) -> list[Event]:
        """One that fell while the agent was not running is made up for."""
        due, settled = self.area.latest_reset(now), self.occupancy.settled
        if due is None:
            return []
        # A clock that was once far ahead must not put off every reset until that date.
        if due > settled or (settled - now > _DAY_SECONDS and now - due < _RESET_SECONDS):
            return self._set(0, "reset", due, now)
        return []

    def check_capacity(self) -> list[Event]:
        capacity, occupancy = self.area.capacity, self.occupancy
        was_full, occupancy.full = occupancy.full, capacity is not None and occupancy.people >= capacity
        if was_full == occupancy.full:
            return []
        figures = {"occupancy": occupancy.people, "capacity": capacity, "full": occupancy.full}
        return [("capacity", {"area": self.area.name} | figures)]

    def _set(self, people: int, reason: str, since: float, now: float) -> list[Event]:
        fields = {"area": self.area.name, "occupancy": people, "was": self.occupancy.people, "reason": reason}
        self.occupancy.people, self.occupancy.since, self.occupancy.settled = people, round(since, 3), now
        return [("occupancy", fields), *self.check_capacity()]
