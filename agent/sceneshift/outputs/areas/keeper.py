"""Hears every camera's crossings, and says how many people each area holds."""

import logging
import threading
from collections.abc import Callable, Sequence

import msgspec

from sceneshift.counting.areas import Area, AreaTally, Door, Occupancy
from sceneshift.counting.tallies import Event
from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message, heading
from sceneshift.outputs.areas.stored import Occupancies, StoredAreas
from sceneshift.outputs.context import RunContext
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)


class AreaKeeper:
    """For any thread, but never from inside a sink: it sends events, and those wait for the sinks."""

    def __init__(self, send_event: Callable[[str, Message, float], None]) -> None:
        self._send_event = send_event
        self._lock = threading.Lock()
        self._context: RunContext | None = None
        self._stored: StoredAreas | None = None
        self._occupancies: Occupancies = {}
        self._tallies: dict[str, AreaTally] = {}
        self._watched: set[str | None] = set()  # the cameras that see well
        self._published: dict[str, Message] = {}

    def configure(self, areas: Sequence[Area], context: RunContext) -> None:
        """An area keeps its occupancy for as long as it keeps its name. Footage taken frame by frame starts from 0."""
        with self._lock:
            if context.live and context.state_dir and not self._stored:
                self._stored = StoredAreas(context.state_dir)
                self._occupancies = self._stored.load()
            self._context, self._published, now = context, {}, unix_time()
            known, fresh = self._occupancies, round(now, 3) if context.live else None
            self._tallies = {
                area.name: AreaTally(area, known.get(area.name) or Occupancy(since=fresh), now) for area in areas
            }
            others = known if context.left_out else dict.fromkeys(known)  # their doors may be another run's
            self._occupancies = others | {name: tally.occupancy for name, tally in self._tallies.items()}
            for name in self.removed:
                self._retain(name, b"")

    @property
    def names(self) -> list[str]:
        return list(self._tallies)

    @property
    def removed(self) -> list[str]:
        return [name for name, occupancy in self._occupancies.items() if occupancy is None]

    def cross(self, door: Door, direction: str, stamp: float) -> None:
        with self._lock:
            self._catch_up(stamp)
            self._tell([event for tally in self._tallies.values() for event in tally.cross(door, direction)], stamp)

    def observe(self, camera: str | None, stamp: float, *, sees_well: bool) -> None:
        with self._lock:
            if sees_well != (camera in self._watched):
                self._watched ^= {camera}
                self._catch_up(stamp)

    def correct(self, name: str, people: int) -> int:
        """Returns the number that it replaces. Raises `BadInput`."""
        with self._lock:
            if name not in self._tallies:
                known = f"the areas are {', '.join(self._tallies)}" if self._tallies else "no [[areas]] are set"
                raise BadInput(f"there is no area {name[:60]!r}; {known}")
            tally, now = self._tallies[name], unix_time()
            was = tally.occupancy.people
            self._tell(tally.correct(people, now), now)
            self._save()
            return was

    def status(self) -> Message:
        """Call about once a second: it also makes the daily resets, and saves what has changed."""
        with self._lock:
            if self._context and self._context.live:
                self._catch_up(unix_time())
            self._save()
            return {"areas": self._figures()} if self._tallies else {}

    def close(self) -> None:
        with self._lock:
            for name, tally in self._tallies.items():
                log.info("area %s: %d inside", name, tally.occupancy.people)
            if self._stored:
                self._stored.close(self._occupancies)

    def _catch_up(self, stamp: float) -> None:
        events: list[Event] = []
        for tally in self._tallies.values():
            if self._context and self._context.live:  # media time has no time of day
                events += tally.reset_if_due(stamp)
            events += tally.check_capacity()  # the config may have changed it
        self._tell(events, stamp)

    def _tell(self, events: list[Event], stamp: float) -> None:
        assert self._context
        for name, figures in self._figures().items():
            if self._published.get(name) != figures:
                self._published[name] = figures
                about = heading(self._context.identity) | {"time": round(stamp, 4), "area": name}
                self._retain(name, msgspec.json.encode(about | figures))
        for kind, fields in events:
            self._send_event(kind, fields, stamp)

    def _figures(self) -> dict[str, Message]:
        return {
            name: {
                "occupancy": tally.occupancy.people,
                "capacity": tally.area.capacity,
                "full": tally.occupancy.full,
                "since": tally.occupancy.since,
                "trusted": all(camera in self._watched for camera, _ in tally.doors),
            }
            for name, tally in self._tallies.items()
        }

    def _retain(self, name: str, payload: bytes) -> None:
        if link := self._context and self._context.link:
            link.publish_newest(link.topic(f"areas/{name}"), payload, qos=1, retain=True)

    def _save(self) -> None:
        if self._stored:
            self._stored.save(self._occupancies)
