"""The installed default's counts against those from the labels. A star marks a scene that it was designed on."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import reference
from benchmarks.figures import Figure, Table
from benchmarks.streets import as_installed
from sceneshift.counting.counter import Counts, PeopleCounter
from sceneshift.counting.places import Line, Zone
from sceneshift.counting.settings import CountingSettings
from sceneshift.selection.settings import DEFAULT_EFFORT
from sceneshift.values import Frame, Ints, Result, Track, View
from sceneshift_design.sweep.recording import Recording

_SCENES = ("PETS09-S2L1", "MOT16-09", "TUD-Stadtmitte")
_SLOWDOWNS = (1, 10)
_OTHER_LINES, _ZONES = 32, 12
# The same regular pattern for every scene, so that no line is where counting happens to be easy.
_LINES = (
    *(Line(name=f"x {x}", points=((x, 1), (x, 0))) for x in (0.2, 0.35, 0.5, 0.65, 0.8)),
    Line(name="falling", points=((0, 0), (1, 1))),
    Line(name="rising", points=((0, 1), (1, 0))),
)


def run(shared: Path) -> Iterator[Table]:
    rows = []
    for path, slowdown in itertools.product([reference.sequence(shared, scene) for scene in _SCENES], _SLOWDOWNS):
        cells = []
        for lines in (_LINES, _other_lines()):
            truth = _true_crossings(reference.truth(path), lines, View())
            counted = count_crossings(as_installed(path, slowdown, DEFAULT_EFFORT).results, lines)
            cells.append(_against(counted, truth))
        summed = np.abs(counted - truth).sum() / truth.sum()
        rows.append([reference.starred(path), str(slowdown), *cells, f"{summed:.1%}"])
    tuned, other = f"{len(_LINES)} tuned lines", f"{_OTHER_LINES} other lines"
    yield Table(["Crossings counted", "Slowdown", tuned, other, "Their errors by line and direction, summed"], rows)
    yield Table(["Entries counted", "Slowdown", f"{_ZONES} zones", "Their errors, summed"], list(_zone_rows(shared)))


def _zone_rows(shared: Path) -> Iterator[list[str]]:
    random, zones = np.random.default_rng(3), []
    for number in range(_ZONES):
        size = random.uniform(0.25, 0.6, 2)
        corner = random.uniform((0, 0.25), 1 - size)
        left, top, right, bottom = np.r_[corner, corner + size].tolist()
        zones.append(Zone(name=str(number), points=((left, top), (right, top), (right, bottom), (left, bottom))))

    def entries(results: Iterable[Result]) -> Ints:
        return np.array(
            [entered for _, entered in _counts(results, CountingSettings(zones=tuple(zones))).zones.values()]
        )

    for path in (reference.sequence(shared, scene) for scene in _SCENES):
        truth = np.sum(list(map(entries, walks_of(reference.truth(path)))), 0)
        for slowdown in _SLOWDOWNS:
            counted = entries(as_installed(path, slowdown, DEFAULT_EFFORT).results)
            summed = np.abs(counted - truth).sum() / truth.sum()
            yield [reference.starred(path), str(slowdown), _against(counted, truth), f"{summed:.1%}"]


def _against(counted: Ints, truth: Ints) -> str:
    return f"{counted.sum()} of {truth.sum()}, {counted.sum() / truth.sum() - 1:+.1%}"


def count_errors(title: str, clips: Sequence[tuple[Recording, Sequence[Result]]]) -> Iterator[Figure]:
    """The labels are counted by the same point of a person as the tracks, which from overhead is not the feet."""
    for name, lines in (("tuned lines", _LINES), ("other lines", _other_lines())):
        truth = np.sum([_true_crossings(recording, lines, results[-1].view) for recording, results in clips], 0)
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


def count_crossings(results: Iterable[Result], lines: tuple[Line, ...] = _LINES) -> Ints:
    """(lines, 2) crossings in and out."""
    return np.array(list(_counts(results, CountingSettings(lines=lines)).lines.values()))


def _counts(results: Iterable[Result], settings: CountingSettings) -> Counts:
    counter = PeopleCounter(settings)
    for result in results:
        counter.update(result)
    counter.end_all("shutdown")
    return counter.counts()


def _true_crossings(recording: Recording, lines: tuple[Line, ...], view: View) -> Ints:
    walks = ([replace(result, view=view) for result in walk] for walk in walks_of(recording))
    return sum((count_crossings(walk, lines) for walk in walks), np.zeros((len(lines), 2), np.int64))


def walks_of(recording: Recording) -> Iterable[list[Result]]:
    """One person at a time, so that nobody is covered and the counter adds no hidden step to the labels."""
    walks: dict[int, list[Result]] = {}
    for result in _labelled_results(recording):
        for track in result.tracks:
            walks.setdefault(track.id, []).append(replace(result, tracks=[track]))
    return walks.values()


def _labelled_results(recording: Recording) -> Iterator[Result]:
    """The labelled pedestrians, hidden ones too, as a perfect tracker would give them on every frame."""
    labels, no_pixels = recording.labels, np.empty((0, 0, 3), np.uint8)
    for number in range(1, recording.length + 1):
        rows, time = labels.rows_of(number), (number - 1) / recording.fps
        people = zip(labels.ids[rows].tolist(), labels.boxes[rows].tolist(), labels.scored[rows], strict=True)
        tracks = [Track(person, tuple(box), (0, 0), 1) for person, box, scored in people if scored]
        yield Result(Frame(number, time, time, recording.size, no_pixels), "labels", 0, tracks, [], [])
