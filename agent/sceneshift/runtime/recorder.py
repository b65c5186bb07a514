"""Turns a camera's frames and events into its stored totals and buckets."""

from collections.abc import Sequence

from sceneshift.counting.counter import Counts, PeopleCounter
from sceneshift.counting.geometry import Point
from sceneshift.counting.places import Place
from sceneshift.counting.tallies import Event
from sceneshift.protocol.messages import Message
from sceneshift.runtime.visits import Visits
from sceneshift.store.camera_counts import CameraCounts
from sceneshift.store.history.figures import DOUBTED, FAULTY, SEEN, UNSYNCHRONISED, VIEW, Figures
from sceneshift.store.history.waits import wait_measures
from sceneshift.values import Result

_LONGEST_BLINK_SECONDS = 3.0  # between results; an idle scene gives one a second


class Recorder:
    """Calls come one at a time. Media time belongs in no bucket, so unless it is `live` only the totals are kept."""

    def __init__(self, stored: CameraCounts, counter: PeopleCounter, *, live: bool) -> None:
        self.stored, self._counter, self._live = stored, counter, live
        self.visits = Visits(stored, counter)
        self._doubts: Figures = {}  # the marks that any bucket gets at present
        self._blind = self._had_frame = False
        self._present: dict[Place, int] = {}  # in the latest frame
        self._anchors: list[Point] = []  # likewise
        self._size = (1, 1)  # likewise
        self._last_seen: float | None = None

    def frame(self, result: Result) -> None:
        if not (self._live and self.stored.places):
            return
        self._reach(result.frame.stamp)
        gap = 0.0 if self._last_seen is None else result.frame.captured - self._last_seen
        self._last_seen, seconds = result.frame.captured, gap if gap <= _LONGEST_BLINK_SECONDS else 0.0
        # A frame's tracks stand until the next frame.
        figures = {(*place, "person_seconds"): people * seconds for place, people in self._present.items()}
        self.stored.add_heat(result.frame.size, self._anchors if result.frame.size == self._size else [], seconds)
        self._size, self._anchors = result.frame.size, [self._counter.anchor(track) for track in result.tracks]
        in_zones = self._counter.in_zones(result.tracks)
        self._present = {VIEW: len(result.tracks)} | {("zones", name): people for name, people in in_zones.items()}
        peaks: Figures = {(*place, "peak"): people for place, people in self._present.items()}
        self.stored.add(figures | peaks | {SEEN: seconds})

    def counts(self, counts: Counts, stamp: float) -> None:
        """A camera that has yet to give its first frame has no fault. `seen` shows the wait."""
        self._reach(stamp)
        self._blind, self._had_frame = counts.people is None, self._had_frame or counts.trusted
        self._doubts = {(*doubt.place, DOUBTED) if doubt.place else FAULTY: 1 for doubt in counts.doubts}
        if self._had_frame and not counts.trusted:
            self._doubts[FAULTY] = 1
        self.stored.add(self._doubts)
        if self._blind:
            self._last_seen = None

    def events(self, events: Sequence[Event], stamp: float) -> None:
        """The `enter` of somebody whose visit was counted before a break is marked as `resumed`."""
        for kind, fields in events:
            self._reach(stamp)
            if kind == "camera" and fields["previous"] == "ok" and fields["since"] < (self.stored.present_start or 0):
                self.stored.add_to_the_bucket_before({FAULTY: 1})  # it began before it was noticed
            elif kind == "new":
                self.stored.add({(*VIEW, "entries"): 1})
            elif kind == "cross":
                self.stored.count(("lines", fields["line"]), fields["direction"])
            elif kind == "enter" and self.visits.enter(fields["zone"], fields["track"], resumed="resumed" in fields):
                self.stored.count(("zones", fields["zone"]), "entries")
            elif kind == "enter":
                fields["resumed"] = True
            elif kind == "exit" and self.visits.exit(fields["zone"], fields["track"], cut=self._cuts(fields["reason"])):
                waits = wait_measures(fields["dwell"])
                self.stored.add({("zones", fields["zone"], measure): value for measure, value in waits.items()})
            elif kind == "end":
                self.visits.end(fields["track"])

    def status(self, fields: Message) -> None:
        self._reach(fields["time"])
        if fields["clock_synchronised"] is False:
            self.stored.add({UNSYNCHRONISED: 1})
        if fields["camera"] not in ("ok", "waiting", "ended"):
            self.stored.add({FAULTY: 1})

    def _cuts(self, reason: str) -> bool:
        """Vanishing is how people leave a zone at a door or at the picture's edge, unless the camera has gone blind.

        An outage, a stop or a changed config cuts a visit short, and would make a queue look quicker than it is.
        """
        return reason != "left" and (self._blind or reason not in ("gone", "masked"))

    def _reach(self, stamp: float) -> None:
        if self._live and self.stored.reach(stamp):
            self.stored.add(self._doubts)
