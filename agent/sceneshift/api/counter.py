"""Counts tracks over lines and through zones, with the command's own counter."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec

from sceneshift.api.arguments import checked_number, checked_size
from sceneshift.api.observations import NO_PICTURE, Observation, ObservedTracks
from sceneshift.api.sources import TracksMessage
from sceneshift.camera_health.doubts import Doubts
from sceneshift.counting import tallies
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import points_by_place
from sceneshift.counting.settings import CountingRules, CountingSettings
from sceneshift.protocol.identity import Identity, default_device_name
from sceneshift.protocol.messages import heading
from sceneshift.tracking.tuning import Tuning
from sceneshift.values import HEALTHY, Condition, Frame, Result, Size, Track

Points = Iterable[Sequence[float]]


@dataclass(frozen=True, kw_only=True)
class Event:
    """The fields of an `events` message. Those that its `type` does not have are None."""

    schema: int
    device: str
    run: str
    time: float
    seq: int
    id: str
    type: Literal["new", "end", "enter", "exit", "cross"]
    track: int
    line: str | None = None
    direction: Literal["in", "out"] | None = None
    zone: str | None = None
    resumed: Literal[True] | None = None
    dwell: float | None = None
    reason: str | None = None
    duration: float | None = None
    box: list[float] | None = None
    path: list[list[float]] | None = None
    trusted: bool = True


@dataclass(frozen=True)
class LineCount:
    entered: int
    left: int


@dataclass(frozen=True)
class ZoneCount:
    count: int | None  # None while the scene is not seen
    entries: int


class _Published(msgspec.Struct):
    time: float
    width: int
    height: int
    tracks: list[Track]


class Counter:
    """Counts one camera's tracks. Use one for each camera or video, from one thread at a time.

    Points are shares of the picture's width and height, from 0 to 1.

    Args:
        lines: Two points by each name. Looking from the first to the second, "in" crosses from left to right.
        zones: Corners by each name.
        masks: Lists of corners, with or without names. People there are left out.
        anchor: The point of a person that is counted. "auto" follows how the camera sees people.
        margin: How far past a line or out of a zone a person must go, as a share of their height.
        min_dwell: Seconds by a zone's name. Whoever stays for less is passing by.
    """

    def __init__(
        self,
        lines: Mapping[str, Points] | None = None,
        zones: Mapping[str, Points] | None = None,
        masks: Mapping[str, Points] | Iterable[Points] | None = None,
        anchor: Literal["auto", "feet", "centre", "center"] = "auto",
        *,
        margin: float = CountingRules().margin,
        min_dwell: Mapping[str, float] | None = None,
    ) -> None:
        outlines = () if masks is None else masks.values() if isinstance(masks, Mapping) else masks
        keys: dict[str, Any] = {
            "counting": {"anchor": anchor, "margin": checked_number("margin", margin)},
            "lines": _places("lines", lines),
            "zones": _places("zones", zones),
            "masks": [{"points": _points("a mask", points)} for points in outlines],
        }
        for name, seconds in (min_dwell or {}).items():
            if name not in (zones or {}):
                raise ValueError(f"min_dwell names {name!r}, which is not one of the zones")
            keys["zones"][list(zones or ()).index(name)]["min_dwell"] = checked_number("min_dwell", seconds)
        try:
            self._counter = PeopleCounter(msgspec.convert(keys, CountingSettings))
        except msgspec.ValidationError as error:
            raise ValueError(str(error).replace("$.counting.", "").replace("$.", "")) from None
        settings = self._counter.settings
        self._places, self._masks = points_by_place(settings.zones, settings.lines), [m.points for m in settings.masks]
        self._identity, self._sequence = Identity(default_device_name()), itertools.count(1)
        self._latest: Frame | None = None
        self._frames, self._told_of_ends = 0, True
        self._seen_at: dict[int, float] = {}
        self._doubts = self._new_doubts()

    @property
    def lines(self) -> dict[str, LineCount]:
        """The totals so far, by name."""
        return {name: LineCount(*totals) for name, totals in self._counter.counts().lines.items()}

    @property
    def zones(self) -> dict[str, ZoneCount]:
        """The people inside now and the entries so far, by name."""
        return {name: ZoneCount(*figures) for name, figures in self._counter.counts().zones.items()}

    @property
    def anchor(self) -> str:
        """The one in use: "feet" or "centre"."""
        return self._counter.anchor_in_use

    def update(
        self,
        tracks: TracksMessage | Mapping[str, Any] | Iterable[Track],
        time: float | None = None,
        size: Size | None = None,
    ) -> list[Event]:
        """What happened in one frame. A call that is refused changes nothing.

        It takes a message from `track`, the list from `Tracker.update`, or a `tracks` message read from JSON. Any other
        tracks need the frame's `time` in seconds, and its `size` as width and height.
        """
        result, observation = _read(tracks, time, size)
        if self._latest and result.frame.captured < self._latest.captured:
            raise ValueError(
                f"time ran backwards, from {self._latest.stamp} to {result.frame.stamp}; call finish() between videos"
            )
        if isinstance(tracks, TracksMessage):
            self._identity = Identity(tracks.device, tracks.run)
        if observation:
            observation.counted.add(self._places.values(), self._masks)
        self._latest, self._frames = result.frame, self._frames + 1
        self._told_of_ends &= observation is not None and observation.number == self._frames
        events = self._counter.end_all("camera") if observation and observation.after_outage else []
        self._counter.observe(self._condition(observation) if observation else HEALTHY)
        events += self._counter.update(replace(result, ended=self._ended(result)))[1]
        self._doubts.counted(events)
        return self._events(events)

    def finish(self) -> list[Event]:
        """Ends the tracks that are still open. The totals stay, and the next `update` may begin another video."""
        events = self._events(self._counter.end_all("shutdown"))
        self._latest, self._frames, self._told_of_ends, self._seen_at = None, 0, True, {}
        self._doubts = self._new_doubts()
        return events

    def _new_doubts(self) -> Doubts:
        doubts = Doubts()
        doubts.watch(self._places, self._masks, self._counter.settings.rules.anchor_in)
        return doubts

    def _condition(self, seen: Observation) -> Condition:
        """Judged by all the tracks, since somebody whom the program has left out was not missed."""
        self._doubts.update(seen.result, lambda: seen.thumbnail, seen.condition)
        return replace(seen.condition, doubts=self._doubts.present)

    def _ended(self, result: Result) -> list[int]:
        """Without the tracker's word for every frame, a track ends when the tracker would have forgotten it."""
        now, ended = result.frame.captured, list(result.ended)
        if not self._told_of_ends:
            present = {*ended, *(track.id for track in result.tracks)}
            forgotten_before = now - Tuning.memory_seconds
            ended += [
                track for track, seen in self._seen_at.items() if seen < forgotten_before and track not in present
            ]
        for track in ended:
            self._seen_at.pop(track, None)
        self._seen_at |= {track.id: now for track in result.tracks}
        return ended

    def _events(self, events: list[tallies.Event]) -> list[Event]:
        shared = heading(self._identity) | {"time": round(self._latest.stamp, 4) if self._latest else 0.0}
        return [
            Event(**shared, **fields, seq=seq, id=f"{self._identity.run}-{seq}", type=kind)  # type: ignore[arg-type]
            for (kind, fields), seq in zip(events, self._sequence, strict=False)
        ]


def _read(given: object, time: float | None, size: Size | None) -> tuple[Result, Observation | None]:
    observation = given.observation if isinstance(given, TracksMessage | ObservedTracks) else None
    if isinstance(given, Mapping):
        try:
            given = msgspec.convert(given, _Published)
        except msgspec.ValidationError as error:
            raise ValueError(f"that is not a `tracks` message: {error}") from None
    if isinstance(given, TracksMessage | _Published):
        time, size, given = given.time, (given.width, given.height), given.tracks
    tracks = _tracks(given)
    if observation:
        return observation.of(tracks), observation
    if time is None or size is None:
        raise TypeError("a list of your own tracks needs the frame's time, and its size as (width, height)")
    time = checked_number("time", time)
    return Result(Frame(0, time, time, checked_size(size), NO_PICTURE), "", 0, tracks, [], []), None


def _tracks(given: object) -> list[Track]:
    if not isinstance(given, Iterable):
        raise TypeError(f"update takes a message or a list of tracks, not {type(given).__name__}")
    tracks = []
    for track in given:
        if not isinstance(track, Track):
            raise TypeError(f"each track must be a sceneshift.Track, not {type(track).__name__}")
        left, top, width, height = (checked_number("a box's side", side) for side in track.box)
        if min(width, height) < 0:
            raise ValueError(f"a box is left, top, width and height, and track {track.id} has {track.box}")
        across, down = (checked_number("a velocity", speed) for speed in track.velocity)
        tracks.append(Track(int(track.id), (left, top, width, height), (across, down), track.score, track.predicted))
    if len({track.id for track in tracks}) < len(tracks):
        raise ValueError("two tracks of one frame have the same id")
    return tracks


def _places(kind: str, places: Mapping[str, Points] | None) -> list[dict[str, object]]:
    if not isinstance(places, Mapping | None):
        raise TypeError(f"{kind} must be a dict of points by name, not {type(places).__name__}")
    return [{"name": name, "points": _points(repr(name), points)} for name, points in (places or {}).items()]


def _points(place: str, points: Points) -> list[tuple[float, float]]:
    try:
        return [(checked_number("x", x), checked_number("y", y)) for x, y in points]
    except (TypeError, ValueError):
        raise TypeError(f"the points of {place} must be pairs of numbers, such as [(0.1, 0.6), (0.9, 0.6)]") from None
