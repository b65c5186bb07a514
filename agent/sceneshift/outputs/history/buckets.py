"""Sums a camera's counts by the quarter of an hour, with how much of it the camera was seen."""

from sceneshift.counting.counter import Counts, PeopleCounter
from sceneshift.counting.geometry import Point
from sceneshift.counting.places import Place
from sceneshift.messages.fields import Message
from sceneshift.outputs.history.archive import Archive
from sceneshift.outputs.history.figures import BUCKET_SECONDS, FAULTY, SEEN, UNSYNCHRONISED, Figures, add, bucket_start
from sceneshift.outputs.history.heat import Heat
from sceneshift.outputs.history.waits import wait_measures
from sceneshift.outputs.sink import Sink
from sceneshift.values import Result

_LONGEST_BLINK_SECONDS = 3.0  # between results; an idle scene gives one a second
_LATE_SECONDS = 5.0  # a frame's stamp may be older than the report before it; further back, the clock has stepped


class Buckets(Sink):
    def __init__(self, archive: Archive, counter: PeopleCounter) -> None:
        self._archive = archive
        self._counter = counter
        self._counts = counter.counts()
        self._present: dict[Place, int] = {}  # in the latest frame
        self._anchors: list[Point] = []  # likewise
        self._size = (1, 1)  # likewise
        self._heat: Heat | None = None
        self._start: int | None = None
        self._figures: Figures = {}
        self._last_seen: float | None = None

    def frame(self, result: Result, message: Message) -> None:
        self._reach(result.frame.stamp)
        gap = 0.0 if self._last_seen is None else result.frame.captured - self._last_seen
        self._last_seen = result.frame.captured
        seconds = gap if gap <= _LONGEST_BLINK_SECONDS else 0.0
        add(self._figures, SEEN, seconds)
        for place, people in self._present.items():  # a frame's tracks stand until the next frame
            add(self._figures, (*place, "person_seconds"), people * seconds)
        self._add_heat(result, seconds)
        in_zones = self._counter.in_zones(result.tracks)
        self._present = {("view", ""): len(result.tracks)} | {("zones", name): n for name, n in in_zones.items()}
        for place, people in self._present.items():
            add(self._figures, (*place, "peak"), people)

    def counts(self, counts: Counts, stamp: float) -> None:
        self._reach(stamp)
        self._counts = counts
        if not counts.trusted:
            add(self._figures, FAULTY, 1)
        if counts.people is None:
            self._last_seen = None

    def event(self, message: Message) -> None:
        start = self._reach(message["time"])
        if message["type"] == "camera" and message["previous"] == "ok" and message["since"] < start:
            self._archive.keep(start - BUCKET_SECONDS, {FAULTY: 1}, self._totals())  # it began before it was noticed
        elif message["type"] == "new":
            add(self._figures, ("view", "", "entries"), 1)
        elif message["type"] == "enter":
            add(self._figures, ("zones", message["zone"], "entries"), 1)
        elif message["type"] == "exit" and self._ends_a_wait(message["reason"]):
            for measure, value in wait_measures(message["dwell"]).items():
                add(self._figures, ("zones", message["zone"], measure), value)
        elif message["type"] == "cross":
            add(self._figures, ("lines", message["line"], message["direction"]), 1)

    def status(self, message: Message) -> None:
        start = self._reach(message["time"])
        if message["clock_synchronised"] is False:
            add(self._figures, UNSYNCHRONISED, 1)
        self._archive.deliver(start)

    def close(self) -> None:
        self._hand_over()
        self._archive.close()

    def _add_heat(self, result: Result, seconds: float) -> None:
        if result.frame.size != self._size:
            self._hand_over_heat()
            self._size, self._anchors = result.frame.size, []
        if seconds:
            self._heat = self._heat or Heat(self._size)
            self._heat.add(self._anchors, seconds)
        self._anchors = [self._counter.anchor(track) for track in result.tracks]

    def _ends_a_wait(self, reason: str) -> bool:
        """Vanishing is how people leave a zone at a door or at the picture's edge, unless the camera has gone blind.

        An outage, a stop or a changed config cuts a wait short, and would make the queue look quicker than it is.
        """
        return reason == "left" or (reason in ("gone", "masked") and self._counts.people is not None)

    def _reach(self, stamp: float) -> int:
        if self._start is None or not -_LATE_SECONDS < stamp - self._start < BUCKET_SECONDS:
            self._hand_over()
            self._start = bucket_start(stamp)
            self._figures = dict.fromkeys(self._totals(), 0)  # a place where nobody came is still listed
            if not self._counts.trusted:
                add(self._figures, FAULTY, 1)
            self._archive.begin(self._start, self._figures)
        return self._start

    def _hand_over(self) -> None:
        self._hand_over_heat()
        if self._start is not None:
            self._archive.keep(self._start, self._figures, self._totals())

    def _hand_over_heat(self) -> None:
        if self._start is not None and self._heat:
            self._archive.keep_heat(self._start, self._heat)
        self._heat = None

    def _totals(self) -> Figures:
        totals: Figures = {("zones", name, "entries"): entries for name, (_, entries) in self._counts.zones.items()}
        for name, (inward, outward) in self._counts.lines.items():
            totals |= {("lines", name, "in"): inward, ("lines", name, "out"): outward}
        return totals
