"""Keeps those who stand in a zone through a restart, an outage or its renaming from being counted a second time."""

from collections import Counter

from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.geometry import contains
from sceneshift.counting.places import outline
from sceneshift.store.camera_counts import CameraCounts
from sceneshift.values import Result

_FINDING_SECONDS = 10.0  # in which those who are still there are found again

_Visit = tuple[str, int]  # a zone and a track


class Visits:
    """After a break, as many as were inside may be found inside without entering. Whoever walks in is new."""

    def __init__(self, stored: CameraCounts, counter: PeopleCounter) -> None:
        self._stored, self._counter = stored, counter
        self._visits: dict[_Visit, bool] = {}  # whether each began before a break
        self.expect_the_stored()

    def expect_the_stored(self) -> None:
        """At the start, and after the zones have changed."""
        zones = {name: place.inside for (kind, name), place in self._stored.places.items() if kind == "zones"}
        self._visits = {visit: resumed for visit, resumed in self._visits.items() if visit[0] in zones}
        self._expected = Counter(zones) - Counter(zone for zone, _ in self._visits)
        self._met: set[int] = set()
        self._deadline: float | None = None

    def look(self, result: Result) -> None:
        """Before a frame's events, unless the camera is blind."""
        if not self._expected:
            return
        self._deadline = self._deadline or result.frame.captured + _FINDING_SECONDS
        if result.frame.captured > self._deadline:
            gone, self._expected = self._expected, Counter()
            for name in gone:
                self._note(name)
        for track in [track for track in result.tracks if track.id not in self._met]:
            self._met.add(track.id)
            for zone in self._counter.settings.zones:
                unknown = self._expected[zone.name] and (zone.name, track.id) not in self._visits
                if unknown and contains(outline(zone.points, result.frame.size), self._counter.anchor(track)):
                    self._visits[zone.name, track.id] = True
                    self._expected -= Counter([zone.name])

    def enter(self, zone: str, track: int, *, resumed: bool) -> bool:
        """True for a new visit. It is `resumed` already if the counter takes it for that of a lost track."""
        resumed = self._visits[zone, track] = resumed or self._visits.get((zone, track), False)
        self._note(zone)
        return not resumed

    def exit(self, zone: str, track: int, *, cut: bool) -> bool:
        """True for a visit that was seen from its beginning to its end."""
        resumed = self._visits.pop((zone, track), True)
        if cut:
            self._expected[zone] += 1
            self._met, self._deadline = set(), None
        self._note(zone)
        return not (cut or resumed)

    def end(self, track: int) -> None:
        """Somebody who was found again may go before the zone's `min_dwell` is up, and so without an exit."""
        for zone in [zone for zone, visitor in self._visits if visitor == track]:
            self.exit(zone, track, cut=False)

    def _note(self, zone: str) -> None:
        self._stored.note_inside(zone, self._expected[zone] + sum(name == zone for name, _ in self._visits))
