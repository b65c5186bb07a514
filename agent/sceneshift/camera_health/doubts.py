"""Says when counts are probably wrong although the camera has no fault. See `docs/concepts/camera-health.md`."""

import itertools
import math
import statistics
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sceneshift.camera_health.breaks import Breaks
from sceneshift.camera_health.crossings import Anchor, Crossings
from sceneshift.camera_health.evidence import Evidence
from sceneshift.camera_health.movers import changes, find_movers, lifted
from sceneshift.camera_health.passages import Figures, Followers, Gate
from sceneshift.camera_health.slips import Slips
from sceneshift.camera_health.smears import Smears
from sceneshift.camera_health.trails import Trails
from sceneshift.values import HEALTHY, Condition, Doubt, DoubtKind, Flags, Image, Polygon, Result, Size, Track, View
from sceneshift.values.thumbnails import THUMBNAIL_SIZE, filled

Place = tuple[str, str]

_UNTRACKED = (
    "things that may be people pass here uncounted; if they are people, remove any `combo` from the config, improve "
    "the light or the view, count where they show whole, or re-design for this camera; if not, draw a mask over them"
)
_BREAKING = (
    "tracks keep breaking in this zone, so people enter it more than once; raise `fps` or `effort`, or give the camera "
    "a view in which less hides them"
)
_QUEUEING = (
    "people follow each other so closely here that several share one track; mount the camera higher or straight above "
    "them, or re-design for it"
)
_DOUBLING = (
    "one thing is often counted twice here, such as a person with their shadow, or a branch that sways over the line; "
    "draw a mask over what is no person, move the line to where people walk on, or re-design for this camera"
)
_TOO_SLOW = Doubt(
    "too_slow",
    "people move too far between frames; raise the camera's frame rate and `fps`, or mount it further away",
)
_DAMAGED = Doubt(
    "damaged_picture",
    "the picture keeps smearing, as after lost packets; check the cable or the Wi-Fi, or lower the camera's bit rate",
)

_QUICKEST_LOOK_SECONDS, _SLOWEST_LOOK_SECONDS = 0.115, 0.35
_STEP_PIXELS = 2.5  # between looks, for the fastest mover: enough to show a slow one, and little enough to follow
_MUCH_PIXELS = 300  # of change, which may be something near and fast
_LONGEST_STEP_SECONDS = 0.7  # a walker has then gone more than half of their height, and cannot be followed
_LONGEST_STEP = 0.6  # of a person's longer side
_WALKING = 0.1  # of that, in a second
_BUSY_PIXELS = 40
_PACE_SECONDS = 8.0  # of movement, over which the pace is judged
_SMEARS, _SMEAR_SECONDS = 3, 60.0
_UNSEEN_SHARE = 0.5  # of those who walk by a line may be too far to track, while all who cross it are counted
_CROSSING_BEFORE_SECONDS, _CROSSING_AFTER_SECONDS = 4.0, 2.0  # round a miss, which shows only once a track has ended
_PADDING = 0.25  # of a box, for its person's limbs


class _Watch:
    """The evidence about one place."""

    def __init__(self, outline: Polygon, unmasked: Flags, figures: Figures, trails: Trails) -> None:
        self.gate = Gate(outline, unmasked, figures, trails)
        self.crossings = Crossings(outline, unmasked) if len(outline) == 2 else None
        self.inside = filled([outline]) & unmasked if len(outline) > 2 else None
        self.visitors: set[int] = set()
        self.entered: deque[int] = deque(maxlen=64)  # the tracks that have lately added to its entries
        self.successors: list[int | None] = []  # of each visitor whose track has just ended, if it broke inside
        self.begin_afresh()

    def begin_afresh(self) -> None:
        self.uncounted, self.unseen = Evidence(), Evidence(_UNSEEN_SHARE)
        self.queueing, self.breaking, self.doubling = Evidence(), Evidence(), Evidence()
        self._misses: deque[float] = deque()
        self._crossed_at: deque[float] = deque(maxlen=16)

    def note_miss(self, time: float, *, door: bool) -> None:
        """At a door, a limb or a shadow often leaves a short track beside its owner's, and looks like a miss."""
        if door and self.crossings:
            self._misses.append(time)
        else:
            self.uncounted.add(time, bad=True)

    def settle_misses(self, time: float) -> None:
        """Each crossing explains one of them."""
        while self._misses and time - self._misses[0] > _CROSSING_AFTER_SECONDS:
            earliest = self._misses.popleft() - _CROSSING_BEFORE_SECONDS
            if (crossed := next((each for each in self._crossed_at if each >= earliest), None)) is None:
                self.uncounted.add(time, bad=True)
            else:
                self._crossed_at.remove(crossed)

    def note_passages(self, time: float, *, door: bool) -> None:
        for followers, plain, outnumbered in self.gate.passages(time):
            self.unseen.add(time, bad=not followers)
            if outnumbered:
                self.queueing.add(time, bad=True)
            elif plain and followers and self.crossings:
                self.crossings.expect(time, followers)
            elif plain:
                if followers:
                    self.uncounted.add(time, bad=False)
                else:
                    self.note_miss(time, door=door)
                self.queueing.add(time, bad=False)

    def note_crossing(self, time: float, track: int, direction: str) -> None:
        """A line's good signs are its crossings, since a crowd makes few passages."""
        assert self.crossings
        self._crossed_at.append(time)
        self.doubling.add(time, bad=self.crossings.count(track, direction))
        for evidence in (self.uncounted, self.unseen, self.queueing):
            evidence.add(time, bad=False)

    def reasons(self, time: float) -> list[tuple[DoubtKind, str]]:
        signs: list[tuple[Evidence, DoubtKind, str]] = [
            (self.uncounted, "missing_people", _UNTRACKED),
            (self.unseen, "missing_people", _UNTRACKED),
            (self.queueing, "missing_people", _QUEUEING),
            (self.breaking, "extra_people", _BREAKING),
            (self.doubling, "extra_people", _DOUBLING),
        ]
        return [(kind, detail) for evidence, kind, detail in signs if evidence.in_doubt(time)]


class Doubts:
    """It does no work on a frame that the detector was spared."""

    def __init__(self) -> None:
        self._watches: dict[tuple[Place, Polygon, tuple[Polygon, ...]], _Watch] = {}
        self._breaks, self._slips, self._smears = Breaks(), Slips(), Smears()
        self._look: tuple[float, Image] | None = None
        self._look_seconds, self._glanced_at = 0.0, -math.inf
        self._figures, self._trails, self._turns = Figures(), Trails(), 0
        self._previous = (-math.inf, -1)  # the time and the number of the latest frame that the detector saw
        self._hurried = 0.0  # the share of recent movement that had too few frames
        self._busy = self._too_slow = self._damaged = False
        self._smeared_at: deque[float] = deque(maxlen=_SMEARS)
        self.present: tuple[Doubt, ...] = ()
        self.watch({}, (), lambda _: (0.5, 1.0))

    def watch(
        self, places: Mapping[Place, Polygon], masks: Sequence[Polygon], anchor_in: Callable[[View], Anchor]
    ) -> None:
        """A place that stays as it was keeps its evidence, unless the masks have changed."""
        self._anchor_in = anchor_in
        nothing = np.zeros(THUMBNAIL_SIZE[::-1], bool)
        self._unmasked = ~filled(masks)
        keys = [(place, outline, tuple(masks)) for place, outline in places.items()]
        self._watches = {
            key: self._watches.get(key) or _Watch(key[1], self._unmasked, self._figures, self._trails) for key in keys
        }
        self._watched = np.any([nothing, *(watch.gate.watched for watch in self._watches.values())], 0)
        self._conclude(self._previous[0])

    def update(self, result: Result, thumbnail: Callable[[], Image], condition: Condition = HEALTHY) -> None:
        """What moves in the picture of a camera with a fault is no evidence. Rocking to and fro makes no passage."""
        if not result.detected:
            return
        time, number = result.frame.captured, result.frame.number
        (then, number_then), self._previous = self._previous, (time, number)
        if result.view.turns != self._turns:  # the agent has found which way is up, which ends every track
            self._turns, self._breaks = result.view.turns, Breaks()
            for watch in self._watches.values():
                watch.begin_afresh()
        self._follow_lines(result)
        self._follow_zones(result)
        for track in self._slips.update(result):
            for watch in self._watches.values():
                if watch.gate.watched[_cells(track, result.frame.size)].any():
                    watch.queueing.add(time, bad=True)
        if condition.fault or condition.blind or condition.steadiness != "steady":
            self._smears.interrupt()
        if condition.fault or condition.blind or condition.steadiness == "shifted":
            self._look = None
        elif time - self._glanced_at >= _QUICKEST_LOOK_SECONDS:
            seconds, self._glanced_at, picture = time - self._glanced_at, time, lifted(thumbnail())
            if self._smears.update(picture, self._unmasked):
                self._smeared_at.append(time)
            if self._look is None or time - self._look[0] >= self._look_seconds:
                self._follow_movers(result, picture)
            # While a scene is still, frames are few on purpose. Only a source that gives no more is slow even then.
            self._judge_pace(result.tracks, time - then, seconds, busy=self._busy and number == number_then + 1)
            self._conclude(time)

    def counted(self, events: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
        """Call with the counter's events after each `update`."""
        for (kind, fields), ((place, _, _), watch) in itertools.product(events, self._watches.items()):
            if kind == "cross" and place == ("lines", fields["line"]):
                watch.note_crossing(self._previous[0], fields["track"], fields["direction"])
            elif kind == "enter" and place == ("zones", fields["zone"]) and "resumed" not in fields:
                watch.entered.append(fields["track"])
        for watch in self._watches.values():
            while watch.successors:
                watch.breaking.add(self._previous[0], bad=watch.successors.pop() in watch.entered)

    def _follow_lines(self, result: Result) -> None:
        for watch in self._watches.values():
            if watch.crossings:
                watch.settle_misses(result.frame.captured)
                for _ in watch.crossings.misses(result.frame.captured):
                    watch.note_miss(result.frame.captured, door=result.view.door)
                watch.crossings.see(result, self._anchor_in(result.view))

    def _follow_movers(self, result: Result, picture: Image) -> None:
        time = result.frame.captured
        (then, before), self._look = self._look or (time, picture), (time, picture)
        changed, seconds = changes(before, picture) & self._unmasked, time - then
        self._trails.add(time, changed, [_cells(track, result.frame.size, _PADDING) for track in result.tracks])
        self._busy = int(np.count_nonzero(changed & self._watched)) >= _BUSY_PIXELS
        self._look_seconds = _SLOWEST_LOOK_SECONDS if np.count_nonzero(changed) < _MUCH_PIXELS else 0.0
        if seconds < _LONGEST_STEP_SECONDS and (movers := find_movers(before, picture, changed, self._watched)):
            suited = seconds * _STEP_PIXELS / max(mover.longest_stride for mover in movers)
            self._look_seconds = min(suited, _SLOWEST_LOOK_SECONDS)
            followers = Followers(result.tracks, result.frame.size, seconds)
            for watch in self._watches.values():
                for mover in movers:
                    watch.gate.add(time, mover, followers)
        for watch in self._watches.values():
            watch.note_passages(time, door=result.view.door)

    def _follow_zones(self, result: Result) -> None:
        """Each visit to a zone is a good sign when it ends, unless its track broke and was counted again."""
        zones = [(watch, watch.inside) for watch in self._watches.values() if watch.inside is not None]
        if not zones:
            return
        size, broken = result.frame.size, {each.lost.id: each for each in self._breaks.update(result)}
        cells = {track.id: _cell(track, size) for track in result.tracks if not track.predicted}
        for watch, inside in zones:
            watch.visitors.update(number for number, cell in cells.items() if inside[cell])
            for number in watch.visitors.intersection(result.ended):
                within = number in broken and all(inside[_cell(track, size)] for track in broken[number])
                watch.successors.append(broken[number].found.id if within else None)
            watch.visitors &= self._breaks.known

    def _judge_pace(self, tracks: Sequence[Track], period: float, seconds: float, *, busy: bool) -> None:
        speeds = [math.hypot(*track.velocity) / max(track.box[2:]) for track in tracks]
        walking = [speed for speed in speeds if speed >= _WALKING]
        if walking or busy:
            hurried = period >= _LONGEST_STEP_SECONDS or period * statistics.median(walking or [0]) >= _LONGEST_STEP
            self._hurried += (hurried - self._hurried) * min(seconds, 1) / _PACE_SECONDS
            self._too_slow = self._hurried >= (0.25 if self._too_slow else 0.6)

    def _conclude(self, time: float) -> None:
        recent = sum(time - each <= _SMEAR_SECONDS for each in self._smeared_at)
        self._damaged = recent >= (1 if self._damaged else _SMEARS)
        doubts = [_DAMAGED] * self._damaged + [_TOO_SLOW] * (self._too_slow and bool(self._watches))
        for (place, _, _), watch in self._watches.items():
            doubts += [Doubt(kind, detail, place) for kind, detail in watch.reasons(time)[:1]]
        self.present = tuple(doubts)


def _cells(track: Track, size: Size, padding: float = 0.0) -> tuple[slice, slice]:
    """The thumbnail's rows and columns under a box."""
    margin = padding * max(track.box[2:])

    def along(axis: int) -> slice:
        start, length, scale = track.box[axis], track.box[axis + 2], THUMBNAIL_SIZE[axis] / size[axis]
        return slice(max(int((start - margin) * scale), 0), max(int((start + length + margin) * scale), 0))

    return along(1), along(0)


def _cell(track: Track, size: Size) -> tuple[int, int]:
    """The thumbnail's row and column where somebody stands: at their feet, unless they are seen from above."""
    left, top, width, height = track.box
    x, y = (left + width / 2) / size[0], (top + height * (1 if height > 1.5 * width else 0.5)) / size[1]
    column, row = (min(max(int(share * side), 0), side - 1) for share, side in zip((x, y), THUMBNAIL_SIZE, strict=True))
    return row, column
