"""One clip through the shipping pipeline, detectors and counter, with default settings and nothing but a line."""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.doors.alterations import Alteration
from sceneshift.artifact.content import Artifact
from sceneshift.capture.footage import open_footage
from sceneshift.capture.playback import EveryFrame
from sceneshift.capture.settings import CaptureSettings
from sceneshift.capture.source import FixedFraming
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import Line
from sceneshift.counting.settings import CountingRules, CountingSettings
from sceneshift.counting.tallies import Crossing
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.pipeline.steps import follow_up, track_frame
from sceneshift.runner.runner import Runner
from sceneshift.runtime.health_check import HealthCheck
from sceneshift.selection.settings import SelectionSettings
from sceneshift.values import Frame, Result
from sceneshift.values.clock import VirtualClock
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.evaluation.hota import tally
from sceneshift_design.evaluation.replay import Delivery
from sceneshift_design.evaluation.streaming import compare
from sceneshift_design.sweep.recording import Recording

_NO_PIXELS = np.empty((0, 0, 3), np.uint8)


@dataclass
class Played:
    crossings: list[Crossing] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)  # of every frame taken, without its pixels
    deliveries: list[Delivery] = field(default_factory=list)
    cpu_seconds: float = 0.0  # measured, without decoding


def play(
    path: Path,
    line: Line | None,
    artifact: Artifact,
    slowdown: float | None = None,
    selection: SelectionSettings | None = None,
    alteration: Alteration | None = None,
    rules: CountingRules | None = None,
) -> Played:
    """Frame by frame, as `audit` counts. With a `slowdown` it is a camera on a simulated device, which drops frames.

    That device takes the artifact's stored latencies times the slowdown, so the counts repeat exactly.
    """
    played, runner = Played(), Runner()
    clock = VirtualClock(artifact.profile, lambda _: slowdown or 1.0)
    with contextlib.closing(EveryFrame(open_footage(path))) as source:
        line = alteration.line(line, source.size) if alteration and line else line
        counting = CountingSettings(rules=rules or CountingRules(), lines=(line,) if line else ())
        counter = PeopleCounter(counting, played.crossings.append)
        health = HealthCheck(None, CaptureSettings(), counting, folder=None)
        framing = FixedFraming(source.size, source.fps, live=slowdown is not None)
        pipeline = build_pipeline(artifact, selection or SelectionSettings(), framing, runner, clock=clock)
        pipeline.count_at(health.places)
        clock.restart()
        frames: Iterator[Frame] = iter(lambda: source.read(0), None)
        if alteration:
            frames = (replace(frame, image=alteration.image(frame)) for frame in frames)
        for frame in _newest(frames, clock, pipeline) if framing.live else frames:
            began = time.thread_time()
            result = track_frame(pipeline, runner, frame)
            if result.detected:
                received = clock.now() if framing.live else frame.captured
                played.deliveries.append(Delivery(frame.number, received, result.tracks))
            counter.observe(health.update(result, pipeline.thumbnail))
            if result.detected or not framing.live:
                health.counted(counter.update(result)[1])
            follow_up(pipeline, runner)
            played.cpu_seconds += time.thread_time() - began
            played.results.append(replace(result, frame=replace(frame, image=_NO_PIXELS)))
    counter.end_all("shutdown")
    return played


def hota(path: Path, artifact: Artifact, slowdown: float | None = None) -> float:
    """Streaming HOTA on a labelled sequence."""
    sequence = open_sequence(path)
    footage, no_thumbnails = sequence.footage, np.empty((sequence.footage.length, 0, 0), np.uint8)
    truth = Recording(footage.name, "", footage.fps, footage.size, sequence.labels, no_thumbnails, {})
    return tally(compare(truth, play(path, None, artifact, slowdown).deliveries)).hota


def _newest(frames: Iterator[Frame], clock: VirtualClock, pipeline: Pipeline) -> Iterator[Frame]:
    """As a camera's source does, it keeps back what the pipeline has not asked for, as while a scene is still."""
    not_before = -math.inf
    for frame, following in itertools.pairwise(itertools.chain(frames, [None])):
        if frame and frame.captured >= not_before and (following.captured if following else math.inf) > clock.now():
            clock.wait_until(frame.captured)
            yield frame
            not_before = pipeline.demand.not_before
