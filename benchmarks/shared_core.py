"""Several cameras' pipelines over recordings, taking turns on one simulated core under the shipping scheduler."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.pipeline.steps import follow_up, track_frame, warm_up
from sceneshift.runner.scheduler import Scheduler
from sceneshift.values import Image, Switch
from sceneshift.values.clock import VirtualClock
from sceneshift.values.thumbnails import colours, thumbnail
from sceneshift_design.evaluation.replay import Delivery, RecordedRunner, recorded_frame
from sceneshift_design.sweep.recording import Recording


@dataclass
class ReplayedCamera:
    recording: Recording
    pipeline: Pipeline  # on the clock that all of them share
    priority: int = 0
    last: int = 0  # the latest frame that it took
    deliveries: list[Delivery] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)

    @property
    def next_frame_at(self) -> float:
        return self.last / self.recording.fps if self.last < self.recording.length else math.inf


def replay_together(cameras: Sequence[ReplayedCamera], clock: VirtualClock) -> None:
    """Fills each camera's `deliveries`. Decoding is free."""
    scheduler = Scheduler([camera.priority for camera in cameras])
    for camera in cameras:
        warm_up(camera.pipeline, RecordedRunner(camera.recording), camera.recording.size)
    clock.restart()
    while (soonest := min(camera.next_frame_at for camera in cameras)) < math.inf:
        clock.wait_until(soonest)
        began = clock.now()
        number = scheduler.next_of([n for n, camera in enumerate(cameras) if camera.next_frame_at <= began], began)
        camera = cameras[number]
        pipeline, recording, runner = camera.pipeline, camera.recording, RecordedRunner(camera.recording)
        camera.last = min(max(math.floor(began * recording.fps + 1e-9), camera.last) + 1, recording.length)
        pipeline.selector.duty = scheduler.share_for(number, pipeline.selector, 1.0, began)
        result = track_frame(pipeline, runner, recorded_frame(recording, camera.last))
        camera.switches += result.switches
        if result.detected:
            camera.deliveries.append(Delivery(camera.last, clock.now(), result.tracks))
            scheduler.observe(number, clock.now(), len(result.tracks), idle=pipeline.idle)
        follow_up(pipeline, runner)
        scheduler.charge(number, began, clock.now())
        if camera.last == recording.length:
            scheduler.withdraw(number)


def empty_scene(recording: Recording) -> Image:
    """A small picture with that camera's light, blurred until nobody is left in it."""
    grey = cv2.GaussianBlur(np.median(recording.thumbnails, axis=0).astype(np.uint8), (0, 0), 12)
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8)


def amid_emptiness(recording: Recording, before: int, after: int) -> Recording:
    """With that many frames of an empty, still scene on either side. Its labels are not moved, so do not score it."""
    assert recording.colours is not None
    picture = empty_scene(recording)

    def padded(rows: NDArray[Any], filler: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate([np.repeat(filler[None], before, 0), rows, np.repeat(filler[None], after, 0)])

    return replace(
        recording,
        thumbnails=padded(recording.thumbnails, thumbnail(picture)),
        colours=padded(recording.colours, colours(picture)),
        detections={
            combo: replace(found, starts=np.pad(found.starts, (before, after), "edge"))
            for combo, found in recording.detections.items()
        },
    )
