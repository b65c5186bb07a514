"""The tracker's CPU time for a frame of a made-up crowd, once its memory has filled."""

import math
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from sceneshift.tracking.appearance import APPEARANCE_LENGTH
from sceneshift.tracking.tracker import Tracker
from sceneshift.values import Detections, Size

_HEIGHT, _AREA_EACH = 80, 1920 * 1080 / 200  # pixels
_FPS = 30
_FILLING_FRAMES, _TIMED_FRAMES = 4 * _FPS, _FPS


def run(_: Path) -> Iterator[Figure]:
    yield Figure("10 people", _milliseconds(10, 0), "ms")
    for title, turnover in (("steady", 0.0), ("a tenth replaced on each frame", 0.1)):
        few, many = _milliseconds(200, turnover), _milliseconds(2000, turnover)
        yield Figure(f"200 people, {title}", few, "ms", at_most=5)
        yield Figure("  ten times as many, on ten times the area", many / few, "×", at_most=15, detail=f"{many:.0f} ms")


def crowd(
    people: int, frames: int, *, turnover: float = 0.0, fps: float = 10
) -> Iterator[tuple[float, Size, Detections, float]]:
    """Yields the arguments of `Tracker.update`. `turnover` is the share who give way to strangers on each frame."""
    random, side = np.random.default_rng(0), math.sqrt(people * _AREA_EACH)
    size = (round(side * 4 / 3), round(side * 3 / 4))
    places, paces = np.zeros((2, people, 2))
    heights, looks = np.zeros((people, 1)), np.zeros((people, APPEARANCE_LENGTH))
    for frame in range(frames):
        new = random.random(people) < (turnover if frame else 1)
        places[new], paces[new] = random.random((new.sum(), 2)) * size, random.normal(0, (30, 10), (new.sum(), 2))
        heights[new] = random.uniform(0.7, 1.3, (new.sum(), 1)) * _HEIGHT
        looks[new] = random.uniform(20, 200, (new.sum(), 6)).repeat(APPEARANCE_LENGTH // 6, 1)
        places = (places + paces / fps) % size
        sides = heights * (0.36, 1)
        boxes = np.hstack([places - sides / 2, sides]) + random.normal(0, 0.015, (people, 4)) * heights
        found = Detections(boxes, random.uniform(0.35, 0.95, people), looks + random.normal(0, 6, looks.shape))
        yield frame / fps, size, found, 0.4


def _milliseconds(people: int, turnover: float) -> float:
    tracker, seconds = Tracker(), []
    for frame in crowd(people, _FILLING_FRAMES + _TIMED_FRAMES, turnover=turnover, fps=_FPS):
        began = time.process_time()
        tracker.update(*frame)
        seconds.append(time.process_time() - began)
    return 1e3 * statistics.median(seconds[_FILLING_FRAMES:])
