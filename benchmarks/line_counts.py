"""Line counts against those from the labels, on simulated devices, with each scene left out of its design."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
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

_SCENES = ("PETS09-S2L1", "MOT16-09", "TUD-Stadtmitte")
_SLOWDOWNS = (1, 4, 10)
_OTHER_LINES = 32
_LEAST_SIZE = 416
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
        for factor in _SLOWDOWNS:
            results = Trial(recording, artifact, slowdown=Slowdown((factor,))).play().results
            yield from count_errors(f"{scene}, slowdown {factor}", [(recording, results)])
        yield _spread_over_combos(recording, artifact)


def _spread_over_combos(recording: Recording, artifact: Artifact) -> Figure:
    """How much of an error above is down to the combo that happened to be chosen."""
    truth, trial = _true_crossings(recording, _LINES).sum(), Trial(recording, artifact)
    names = (combo.name for combo in artifact.combos if combo.family != "hog" and combo.size >= _LEAST_SIZE)
    counted = {name: count_crossings(trial.play(pinned=name).results).sum() for name in names}
    error = 100 * (float(np.mean(list(counted.values()))) / truth - 1)
    detail = f"of {truth}: " + ", ".join(f"{name} {count}" for name, count in counted.items())
    return Figure(f"{recording.name}, tuned lines: mean error over pinned combos", error, "%", detail=detail)


def count_errors(title: str, clips: Sequence[tuple[Recording, Sequence[Result]]]) -> Iterator[Figure]:
    for name, lines in (("tuned lines", _LINES), ("other lines", _other_lines())):
        truth = np.sum([_true_crossings(recording, lines) for recording, _ in clips], 0)
        counted = np.sum([count_crossings(results, lines) for _, results in clips], 0)
        total, summed = abs(counted.sum() - truth.sum()), np.abs(counted - truth).sum()
        detail = f"counted {counted.sum()} of {truth.sum()}"
        yield Figure(f"{title}, {name}: error of the total", 100 * total / truth.sum(), "%", at_most=5, detail=detail)
        yield Figure(f"{title}, {name}: errors by line and direction", 100 * summed / truth.sum(), "%", at_most=10)


def _other_lines() -> tuple[Line, ...]:
    """At any angle, through the middle of the picture. No setting was chosen on these."""
    random, lines = np.random.default_rng(2), []
    for number in range(_OTHER_LINES):
        middle, angle = random.uniform(0.25, 0.75, 2), random.uniform(0, np.pi)
        start, end = ((middle + way * np.array([np.cos(angle), np.sin(angle)]) / 2).clip(0, 1) for way in (-1, 1))
        lines.append(Line(name=f"line {number}", points=(tuple(start.tolist()), tuple(end.tolist()))))
    return tuple(lines)


def _designed_like(model: Artifact, recordings: Sequence[Recording]) -> Artifact:
    options = Options(model.fps, rank=model.scene.rank, window=model.scene.window)
    return design(recordings, model.families, model.profile, options)


def count_crossings(results: Iterable[Result], lines: tuple[Line, ...] = _LINES) -> Ints:
    """(lines, 2) crossings in and out."""
    counter = PeopleCounter(CountingSettings(lines=lines))
    for result in results:
        counter.update(result)
    counter.end_all("shutdown")
    return np.array(list(counter.counts().lines.values()))


def _true_crossings(recording: Recording, lines: tuple[Line, ...]) -> Ints:
    """One person at a time, so that nobody is covered and the counter adds no hidden step to the labels."""
    walks: dict[int, list[Result]] = {}
    for result in _labelled_results(recording):
        for track in result.tracks:
            walks.setdefault(track.id, []).append(replace(result, tracks=[track]))
    return sum((count_crossings(walk, lines) for walk in walks.values()), np.zeros((len(lines), 2), np.int64))


def _labelled_results(recording: Recording) -> Iterator[Result]:
    """The labelled pedestrians, hidden ones too, as a perfect tracker would give them on every frame."""
    labels, no_pixels = recording.labels, np.empty((0, 0, 3), np.uint8)
    for number in range(1, recording.length + 1):
        rows, time = labels.rows_of(number), (number - 1) / recording.fps
        people = zip(labels.ids[rows].tolist(), labels.boxes[rows].tolist(), labels.scored[rows], strict=True)
        tracks = [Track(person, tuple(box), (0, 0), 1) for person, box, scored in people if scored]
        yield Result(Frame(number, time, time, recording.size, no_pixels), "labels", 0, tracks, [], [])
