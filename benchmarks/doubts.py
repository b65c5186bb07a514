"""Whether wrong counts are marked within two minutes, and right ones are left alone.

Each clip goes through the pipeline once, at doors on a simulated slow device. Its thumbnails and tracks are then shown
to the counter and the doubts over and over. The doors' tallies are model-labelled, and the distractions are drawn.
"""

import functools
import itertools
import math
import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import reference
from benchmarks.distractions import DISTRACTIONS, Distraction
from benchmarks.doors import checked
from benchmarks.doors.clips import doors
from benchmarks.doors.playing import play
from benchmarks.figures import Figure
from benchmarks.line_counts import walks_of
from sceneshift.camera_health.doubts import Doubts
from sceneshift.camera_health.monitor import HealthMonitor
from sceneshift.capture.footage import open_footage
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import Line, Place, Zone, points_by_place
from sceneshift.counting.settings import CountingSettings
from sceneshift.selection.settings import SelectionSettings
from sceneshift.values import HEALTHY, Condition, Doubt, Image, Result
from sceneshift.values.thumbnails import thumbnail

_WATCHED_SECONDS = 120.0
_FEWEST = 7  # with a smaller true count, one person is more than the 10% to 20% that is left undecided
_STREET_COMBO, _SMALL_COMBO = "stride-m@640", "stride-s@224"  # to fail at doors, and on far people
_AT_DOORS = ((None, 10), (_STREET_COMBO, 15), (_SMALL_COMBO, 50))  # with slowdowns that leave 5 to 15 frames a second
_MIDDLE = Zone(name="middle", points=((0.3, 0.3), (0.8, 0.3), (0.8, 0.8), (0.3, 0.8)))
_SITE = CountingSettings(
    zones=(_MIDDLE,), lines=tuple(Line(name=f"x {x}", points=((x, 1), (x, 0))) for x in (0.4, 0.55, 0.7, 0.85))
)
_GATE = CountingSettings(
    zones=(Zone(name="right", points=((0.5, 0.5), (0.8, 0.5), (0.8, 1), (0.5, 1))),),
    lines=(Line(name="gate", points=((0.5, 1), (0.5, 0))),),
)
_CUT = Condition(steadiness="shifted")
_YARD_FRAMES, _YARD_FPS, _YARD_SIZE = 168, 7, (512, 384)
_FAR, _NEAR = 0.17, 0.4  # a person's height, as a share of the picture's, which sets the size of a distraction


class _Clip(NamedTuple):
    results: list[Result]
    thumbnails: list[Image]
    conditions: list[Condition]
    cpu_seconds: float


@dataclass(frozen=True)
class _Trial:
    name: str
    counted: int
    true: int
    marked_after: float | None

    @property
    def error(self) -> float:
        return abs(self.counted - self.true) / max(self.true, 1)

    def __str__(self) -> str:
        mark = "not marked" if self.marked_after is None else f"marked after {self.marked_after:.0f} s"
        return f"{self.name}: {self.counted} for {self.true}, {mark}"


def run(shared: Path) -> Iterator[Figure]:
    checked(doors(held_back=True))
    yard, mall = (reference.sequence(shared, name) for name in ("PETS09-S2L1", "MOT16-09"))
    lobby = reference.caviar(shared)
    busy = {path: _clip(path) for path in (yard, mall)}
    groups = {
        "doors": list(_door_trials()),
        "labelled sequences": [
            *(trial for path, clip in busy.items() for trial in _labelled(path.name, [path], [clip])),
            *_labelled(f"{yard.name}, {_SMALL_COMBO}", [yard], [_clip(yard, _SMALL_COMBO)]),
            *_labelled(f"CAVIAR, {_STREET_COMBO}", lobby, [_clip(path, *_AT_DOORS[1]) for path in lobby]),
        ],
        "drawn distractions": list(_distracted(yard)),
    }
    for group, trials in groups.items():
        print(f"{group}:", *trials, sep="\n    ")
        yield from _scores(group, trials)
    yield from _scores("all", [trial for trials in groups.values() for trial in trials])
    for path, clip in busy.items():
        share = 100 * _cpu_seconds(clip, _GATE) / clip.cpu_seconds
        yield Figure(f"{path.name}, a line and a zone: CPU over tracking's, undecoded", share, "%", at_most=10)
    still = _filmed(itertools.repeat(_empty(yard), _YARD_FRAMES))
    share = 100 * _cpu_seconds(still, _GATE) / still.results[-1].frame.captured
    yield Figure("a still scene: share of one core", share, "%", at_most=0.05)


def _scores(group: str, trials: Sequence[_Trial]) -> Iterator[Figure]:
    wrong, right = [t for t in trials if t.error > 0.2], [t for t in trials if t.error <= 0.1]
    if wrong:
        delays = [trial.marked_after for trial in wrong if trial.marked_after is not None]
        detail = f"{len(delays)} of {len(wrong)}" + (f", median {statistics.median(delays):.0f} s" if delays else "")
        yield Figure(f"{group}: over 20% wrong, marked", 100 * len(delays) / len(wrong), "%", 95, detail=detail)
    if right:
        marked = sum(trial.marked_after is not None for trial in right)
        detail = f"{marked} of {len(right)}"
        yield Figure(f"{group}: within 10%, marked", 100 * marked / len(right), "%", at_most=2, detail=detail)


def _door_trials() -> Iterator[_Trial]:
    """Each clip with enough crossings by itself, and a camera's other clips one after another."""
    for door in doors(held_back=True):
        counting, sizes = CountingSettings(lines=(door.line,)), {c: len(c.entering + c.leaving) for c in door.clips}
        sets = [[c] for c in sizes if sizes[c] >= _FEWEST] + [[c for c in sizes if sizes[c] < _FEWEST]]
        for chosen, (combo, slowdown) in itertools.product(filter(None, sets), _AT_DOORS):
            clips = [_clip(clip.file, combo, slowdown) for clip in chosen]
            name = f"{door.name}, {chosen[0].file.stem if len(chosen) == 1 else 'short clips'}, {combo or 'default'}"
            yield from _trials(name, clips, counting, {("lines", door.line.name): sum(map(sizes.__getitem__, chosen))})


def _labelled(name: str, paths: Sequence[Path], clips: Sequence[_Clip]) -> Iterator[_Trial]:
    walks = (walk for path in paths for walk in walks_of(reference.truth(path)))
    truth = _counts((_Clip(walk, [], [HEALTHY] * len(walk), 0) for walk in walks), _SITE)
    return _trials(name, clips, _SITE, {place: count for place, count in truth.items() if count >= _FEWEST})


def _distracted(yard: Path) -> Iterator[_Trial]:
    """The truth is the count in the same frames without the distraction."""
    people = [_shrunk(image) for image in itertools.islice(open_footage(yard).images(), _YARD_FRAMES)]
    nobody, undisturbed = [_empty(yard)] * _YARD_FRAMES, _counts([_filmed(people)], _GATE)
    scenes = {"among people": (people, _FAR), "alone": (nobody, _FAR), "alone and near": (nobody, _NEAR)}
    for (scene, (images, size)), (name, draw) in itertools.product(scenes.items(), DISTRACTIONS.items()):
        truth = undisturbed if images is people else dict.fromkeys(undisturbed, 0)
        yield from _trials(f"{name}, {scene}", [_filmed(_drawn(images, draw, size * _YARD_SIZE[1]))], _GATE, truth)


def _trials(name: str, clips: Sequence[_Clip], counting: CountingSettings, truth: dict[Place, int]) -> Iterator[_Trial]:
    counted, marked = _counts(clips, counting), dict[Place, float]()
    for now, doubts in _looped(clips, counting):
        for doubt in doubts:
            marked = dict.fromkeys([doubt.place] if doubt.place else truth, now) | marked
        if now > _WATCHED_SECONDS or marked.keys() >= truth.keys():
            break
    for place, true in truth.items():
        in_time = marked.get(place, math.inf) <= _WATCHED_SECONDS
        yield _Trial(f"{name}, {place[1]}", counted[place], true, marked[place] if in_time else None)


def _looped(clips: Sequence[_Clip], counting: CountingSettings) -> Iterator[tuple[float, tuple[Doubt, ...]]]:
    """The time and the doubts at each frame, without end."""
    doubts, counter, began = _doubts(counting), PeopleCounter(counting), 0.0
    for turn, clip in enumerate(itertools.cycle(clips)):
        for index, recorded in enumerate(clip.results):
            result = _later(recorded, began + recorded.frame.captured, turn)
            counter.observe(condition := clip.conditions[index] if index else _CUT)
            doubts.update(result, clip.thumbnails[index].view, condition)
            doubts.counted(counter.update(result)[1])
            yield result.frame.captured, doubts.present
        doubts.counted(counter.end_all("camera"))
        began = result.frame.captured + 1


def _later(result: Result, time: float, turn: int) -> Result:
    """With new ids for each turn."""
    first = 100_000 * turn
    tracks = [replace(track, id=first + track.id) for track in result.tracks]
    return replace(
        result, frame=replace(result.frame, captured=time), tracks=tracks, ended=[first + n for n in result.ended]
    )


def _cpu_seconds(clip: _Clip, counting: CountingSettings) -> float:
    doubts, counter = _doubts(counting), PeopleCounter(counting)
    events, began = [counter.update(result)[1] for result in clip.results], time.thread_time()
    for result, picture, counted in zip(clip.results, clip.thumbnails, events, strict=True):
        doubts.update(result, picture.view)
        doubts.counted(counted)
    return time.thread_time() - began


def _doubts(counting: CountingSettings) -> Doubts:
    doubts = Doubts()
    doubts.watch(points_by_place(counting.zones, counting.lines), (), counting.rules.anchor_in)
    return doubts


@functools.cache
def _thumbnails(path: Path) -> list[Image]:
    return list(map(thumbnail, open_footage(path).images()))


def _clip(path: Path, combo: str | None = None, slowdown: float | None = None) -> _Clip:
    played = play(path, None, reference.installed(), slowdown, SelectionSettings(combo=combo))
    every, monitor = _thumbnails(path), HealthMonitor()
    thumbnails = [every[result.frame.number - 1] for result in played.results]
    conditions = [monitor.update(r.frame, r.tracks, t.view) for r, t in zip(played.results, thumbnails, strict=True)]
    return _Clip(played.results, thumbnails, conditions, played.cpu_seconds)


def _counts(clips: Iterable[_Clip], counting: CountingSettings) -> dict[Place, int]:
    """Entries and crossings, in all the clips."""
    counter = PeopleCounter(counting)
    for clip in clips:
        for result, condition in zip(clip.results, clip.conditions, strict=True):
            counter.observe(condition)
            counter.update(result)
        counter.end_all("shutdown")
    counts = counter.counts()
    entries = {("zones", name): entered for name, (_, entered) in counts.zones.items()}
    return entries | {("lines", name): sum(ways) for name, ways in counts.lines.items()}


@functools.cache
def _empty(yard: Path) -> Image:
    images = map(_shrunk, itertools.islice(open_footage(yard).images(), 0, None, 40))
    return np.asarray(np.median(list(images), 0), np.uint8)


def _shrunk(image: Image) -> Image:
    return np.asarray(cv2.resize(image, _YARD_SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def _drawn(images: Iterable[Image], draw: Distraction, person: float) -> Iterator[Image]:
    for index, image in enumerate(images):
        draw(image := image.copy(), index / _YARD_FPS, person)
        yield image


def _filmed(images: Iterable[Image]) -> _Clip:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.avi")
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), _YARD_FPS, _YARD_SIZE)
        for image in images:
            writer.write(image)
        writer.release()
        return _clip(path)
