"""Line counts against those from the labels, on simulated devices, with each scene left out of its design."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from benchmarks.reference import full_sequences
from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import Line
from sceneshift.counting.settings import CountingSettings
from sceneshift.values import Frame, Ints, Result, Track
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.design.design import Options, design
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.sweep.sweep import sweep

_SCENES = ("PETS09-S2L1", "MOT16-09")
_SLOWDOWNS = (1, 4)
# The same regular pattern for every scene, so that no line is where counting happens to be easy.
_LINES = (
    *(Line(name=f"x {x}", points=((x, 1), (x, 0))) for x in (0.2, 0.35, 0.5, 0.65, 0.8)),
    Line(name="falling", points=((0, 0), (1, 1))),
    Line(name="rising", points=((0, 1), (1, 0))),
)


def run(shared: Path) -> Iterator[Figure]:
    """On the bundled artifact's stored latencies, so that the figures repeat exactly."""
    bundled = load_artifact(bundled_artifact()).artifact
    recordings = sweep(map(open_sequence, full_sequences(shared)), bundled.families)
    for scene in _SCENES:
        (recording,) = (recording for recording in recordings if recording.name == scene)
        artifact = _designed_like(bundled, [other for other in recordings if other is not recording])
        truth = count_crossings(_labelled_results(recording))
        for factor in _SLOWDOWNS:
            counted = count_crossings(Trial(recording, artifact, slowdown=Slowdown((factor,))).play().results)
            by_line = " ".join(f"{ours}/{true}" for ours, true in zip(counted.sum(1), truth.sum(1), strict=True))
            yield Figure(
                f"{scene}, slowdown {factor}: error of all lines' total",
                100 * abs(counted.sum() - truth.sum()) / truth.sum(),
                "%",
                at_most=10,
                detail=f"counted {counted.sum()} of {truth.sum()}",
            )
            yield Figure(
                f"{scene}, slowdown {factor}: errors by line and direction, summed",
                100 * np.abs(counted - truth).sum() / truth.sum(),
                "%",
                at_most=10,
                detail=by_line,
            )


def _designed_like(model: Artifact, recordings: Sequence[Recording]) -> Artifact:
    options = Options(model.fps, rank=model.scene.rank, window=model.scene.window)
    return design(recordings, model.families, model.profile, options)


def count_crossings(results: Iterable[Result]) -> Ints:
    """(lines, 2) crossings in and out."""
    counter = PeopleCounter(CountingSettings(lines=_LINES))
    for result in results:
        counter.update(result)
    counter.end_all("shutdown")
    return np.array(list(counter.counts().lines.values()))


def _labelled_results(recording: Recording) -> Iterator[Result]:
    """The labelled pedestrians, hidden ones too, as a perfect tracker would give them on every frame."""
    labels, no_pixels = recording.labels, np.empty((0, 0, 3), np.uint8)
    for number in range(1, recording.length + 1):
        rows, time = labels.rows_of(number), (number - 1) / recording.fps
        people = zip(labels.ids[rows].tolist(), labels.boxes[rows].tolist(), labels.scored[rows], strict=True)
        tracks = [Track(person, tuple(box), (0, 0), 1) for person, box, scored in people if scored]
        yield Result(Frame(number, time, time, recording.size, no_pixels), "labels", 0, tracks, [], [])
