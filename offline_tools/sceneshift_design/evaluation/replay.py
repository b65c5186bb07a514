"""The shipping pipeline over a recording, on a virtual clock. Decoding is free."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.pipeline.steps import follow_up, track_frame, warm_up
from sceneshift.tracking.camera_motion import CameraMotion
from sceneshift.tracking.flow import Glimpse
from sceneshift.tracking.tracker import Tracker
from sceneshift.tracking.tuning import Tuning
from sceneshift.values import Detections, Frame, Result, Track
from sceneshift.values.clock import VirtualClock
from sceneshift.values.family import Combo
from sceneshift.values.jobs import Job, JobResult
from sceneshift_design.sweep.recording import Recording

_VISIBLE_SHARE = 0.75
_NO_PIXELS = np.empty((0, 0, 3), np.uint8)


@dataclass(frozen=True)
class Delivery:
    """One tracks message, as its consumer got it."""

    frame: int
    received: float  # seconds from the first frame's capture
    tracks: list[Track]


@dataclass(frozen=True)
class Replay:
    results: list[Result]
    deliveries: list[Delivery]
    busy: float  # seconds of work


class RecordedRunner:
    """Answers each job from the recording. The virtual clock knows how long it would have taken."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def load(self, job: Job) -> None:
        pass

    def run(self, job: Job) -> JobResult:
        if job.frame.size == self._recording.size:
            return JobResult(job, self._recording.detections[job.combo.name].of(job.frame.number), 0.0)
        return JobResult(job, self._in_band(job.combo, job.frame), 0.0)

    def _in_band(self, combo: Combo, band: Frame) -> Detections:
        """Bands are not recorded. A network sees one much as it sees those rows of a frame at the same scale."""
        rows, recorded = band.size[1], self._recording.detections
        scale = combo.size * math.sqrt(self._recording.size[1] / rows)
        sizes = [int(name.rpartition("@")[2]) for name in recorded if name.rpartition("@")[0] == combo.family]
        found = recorded[f"{combo.family}@{min(sizes, key=lambda size: abs(size - scale))}"].of(band.number)
        boxes = found.boxes - (0, band.top, 0, 0)
        inside = np.minimum(boxes[:, 1] + boxes[:, 3], rows) - np.maximum(boxes[:, 1], 0) > _VISIBLE_SHARE * boxes[:, 3]
        return Detections(
            boxes[inside], found.scores[inside], None if found.appearances is None else found.appearances[inside]
        )


def tracker_for(recording: Recording) -> Tracker:
    """Somebody in a still has no second sighting to confirm them, so the first must do."""
    return Tracker(Tuning(sure_margin=0, wary=False) if recording.stills else Tuning())


def replay(recording: Recording, pipeline: Pipeline, clock: VirtualClock) -> Replay:
    """`pipeline` runs on `clock`, and takes its thumbnails from the recording."""
    runner = RecordedRunner(recording)
    warm_up(pipeline, runner, recording.size)
    clock.restart()
    results, deliveries = [], []
    next_frame = _camera(recording, clock.wait_until)
    while frame := next_frame(clock.now()):
        result = track_frame(pipeline, runner, frame)
        if result.detected:
            results.append(result)
            deliveries.append(Delivery(frame.number, clock.now(), result.tracks))
        follow_up(pipeline, runner)
    return Replay(results, deliveries, clock.busy)


def replay_combo(recording: Recording, combo: Combo, latency: float, tracker: Tracker | None = None) -> list[Delivery]:
    """One combo and the shipping tracker alone, always on the newest frame, taking `latency` seconds for each."""
    tracker, detections = tracker or tracker_for(recording), recording.detections[combo.name]
    tracker.expect(door=detections.door)
    camera, deliveries, now = CameraMotion(), [], 0.0
    next_frame = _camera(recording, lambda _: None)
    while frame := next_frame(now):
        now = max(now, frame.captured) + latency
        motion = camera.update(frame, recording.thumbnail_of)
        tracks = tracker.update(
            frame.captured,
            frame.size,
            detections.of(frame.number),
            combo.threshold,
            motion,
            combo.caution,
            Glimpse(recording.thumbnail_of(frame)),
        )
        deliveries.append(Delivery(frame.number, now, tracks))
    return deliveries


def recorded_frame(recording: Recording, number: int) -> Frame:
    captured = (number - 1) / recording.fps
    return Frame(number, captured, captured, recording.size, _NO_PIXELS)


def _camera(recording: Recording, wait_until: Callable[[float], None]) -> Callable[[float], Frame | None]:
    """Gives the newest frame at a moment, or the next one if that has been given already."""
    last = 0

    def next_frame(moment: float) -> Frame | None:
        nonlocal last
        last = max(last + 1, math.floor(moment * recording.fps + 1e-9) + 1)
        if last > recording.length:
            return None
        frame = recorded_frame(recording, last)
        wait_until(max(moment, frame.captured))
        return frame

    return next_frame
