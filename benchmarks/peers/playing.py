"""A peer on a clip. What it finds is kept in the cache, and what that costs is timed afresh on a sample."""

import contextlib
import functools
import itertools
import statistics
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from benchmarks.peers.roboflow import Seen
from benchmarks.reference import installed, street_families
from sceneshift.capture.footage import open_footage
from sceneshift.capture.playback import EveryFrame
from sceneshift.capture.reading import Footage
from sceneshift.health import workloads
from sceneshift.health.profiling import typical_seconds
from sceneshift.values import Detections, Floats, Size, Track
from sceneshift.values.family import Detector
from sceneshift_design.datasets.sequence import file_digest
from sceneshift_design.evaluation.replay import Delivery
from sceneshift_design.sweep import cache

_DETECTOR_SAMPLE, _TRACKER_SAMPLE = 15, 100  # frames
_VELOCITY_SECONDS = 0.7


class Peer(Hashable, Protocol):
    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> Sequence[float]:
        """The values of its one setting, of which it gets the best in hindsight."""

    @property
    def key(self) -> str:
        """Changes with anything that could change its detections."""

    @property
    def tracker_key(self) -> str: ...

    def detector(self, size: Size) -> Detector: ...

    def track(self, seen: Seen, fps: float, size: Size, setting: float) -> tuple[Floats, float]:
        """(n, 6) rows of an index into `seen`, an id and a box; and the CPU seconds."""


@dataclass(frozen=True)
class Run:
    size: Size
    times: list[float]  # at which each frame that it took was captured
    deliveries: list[Delivery]  # one for each of them
    cpu_seconds: float  # on this machine, without decoding


@dataclass(frozen=True)
class _Watched:
    footage: Footage
    key: str
    numbers: list[int]
    seen: Seen
    frame_seconds: float


def play(peer: Peer, path: Path, setting: float, slowdown: float | None = None) -> Run:
    """On every frame, or on the newest whenever a simulated device is free."""
    watched = _watch(peer, path)
    footage, latency = watched.footage, slowdown * device_factor() * watched.frame_seconds if slowdown else 0
    taken = dict(newest([now for now, _ in watched.seen], latency))
    seen = [watched.seen[index] for index in taken]
    key = cache.key_of("peer's tracks", watched.key, peer.tracker_key, setting, list(taken))
    rows = cache.remembered(key, lambda: {"rows": peer.track(seen, footage.fps, footage.size, setting)[0]})["rows"]
    times = [now for now, _ in seen]
    arrivals = zip(taken.items(), with_velocities(rows, times), strict=True)
    deliveries = [Delivery(watched.numbers[index], ready, tracks) for (index, ready), tracks in arrivals]
    return Run(footage.size, times, deliveries, len(taken) * watched.frame_seconds)


def newest(times: Sequence[float], latency: float) -> Iterator[tuple[int, float]]:
    """The index of each frame that is taken, and when its tracks are ready."""
    free = 0.0
    for index, (now, following) in enumerate(itertools.pairwise([*times, np.inf])):
        if following > free:
            yield index, (free := max(free, now) + latency)


def with_velocities(rows: Floats, times: Iterable[float]) -> Iterator[list[Track]]:
    """Each frame's tracks. The peers give no velocity, and would lose streaming HOTA for that alone."""
    paths: dict[int, list[tuple[float, float, float]]] = {}
    for index, now in enumerate(times):
        tracks = []
        for _, number, left, top, width, height in rows[slice(*rows[:, 0].searchsorted([index, index + 1]))].tolist():
            x, y, earlier = left + width / 2, top + height / 2, paths.get(track := int(number), [])
            paths[track] = [*(point for point in earlier if point[0] > now - _VELOCITY_SECONDS), (now, x, y)]
            then, x_then, y_then = paths[track][0]
            seconds = max(now - then, 0.1)
            tracks.append(Track(track, (left, top, width, height), ((x - x_then) / seconds, (y - y_then) / seconds), 1))
        yield tracks


@functools.cache
def device_factor() -> float:
    """From times on this machine to those on the artifact's, so that a slowdown is one device for us and the peers."""
    image, stored = workloads.street(), installed().profile.latencies
    return statistics.median(
        stored[family.combo_name(size)] / typical_seconds(workloads.detecting(family, size, image), time.thread_time)
        for family in street_families()
        for size in family.sizes[::2]
    )


@functools.cache
def _watch(peer: Peer, path: Path) -> _Watched:
    footage = open_footage(path)
    key = cache.key_of("peer's detections", peer.key, *map(file_digest, footage.files), footage.fps)
    found = cache.remembered(key, lambda: _detected(peer, footage))
    frames = zip(found["times"].tolist(), np.split(found["rows"], found["counts"].cumsum()[:-1]), strict=True)
    seen = [(now, Detections(rows[:, :4], rows[:, 4])) for now, rows in frames]
    sample = seen[max(len(seen) - _TRACKER_SAMPLE, 0) // 2 :][:_TRACKER_SAMPLE]
    tracking = peer.track(sample, footage.fps, footage.size, statistics.median_high(peer.settings))[1] / len(sample)
    return _Watched(footage, key, found["numbers"].tolist(), seen, _detecting_seconds(peer, footage) + tracking)


def _detected(peer: Peer, footage: Footage) -> cache.Arrays:
    detect = peer.detector(footage.size)
    with contextlib.closing(EveryFrame(footage)) as source:
        frames = [(frame.number, frame.captured, detect(frame.image)) for frame in iter(lambda: source.read(0), None)]
    numbers, times, found = zip(*frames, strict=True)
    return {
        "numbers": np.array(numbers),
        "times": np.array(times),
        "counts": np.array([len(each.scores) for each in found]),
        "rows": np.vstack([np.column_stack([each.boxes, each.scores]) for each in found]),
    }


def _detecting_seconds(peer: Peer, footage: Footage) -> float:
    detect, seconds = peer.detector(footage.size), []
    for image in itertools.islice(footage.images(), _DETECTOR_SAMPLE):
        began = time.thread_time()
        detect(image)
        seconds.append(time.thread_time() - began)
    return statistics.median(seconds)
