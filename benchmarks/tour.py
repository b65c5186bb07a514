"""One artifact for six cameras, on their later parts spliced together, at slowdown 10: is switching worth it?

MINUTES gives the core-minutes of training, each way.
"""

import itertools
import os
import random
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np

from benchmarks import reference
from benchmarks.cameras import Camera, cameras
from benchmarks.figures import Figure
from benchmarks.footprint import follow_run, write_clip
from benchmarks.playing import Played, Player, slowed
from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import bundled_artifact, load_artifact, pack
from sceneshift.detectors.kinds import bundled_families
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.scene.analyser import SceneMatcher
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.values import Detections, Floats32, Frame, Image
from sceneshift.values.clock import VirtualClock
from sceneshift.values.family import Family
from sceneshift.values.jobs import JobResult
from sceneshift_design.datasets.sequence import Sequence, open_sequence
from sceneshift_design.design.compiler import Compiler, with_notes
from sceneshift_design.design.design import Options
from sceneshift_design.profiles import completed
from sceneshift_design.specialists.fine_tuning import fine_tune_on, read_photos
from sceneshift_design.specialists.groups import Group
from sceneshift_design.specialists.planning import STREET_BASE, input_sizes, plan_fine_tuning
from sceneshift_design.specialists.specialiser import Specialiser
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.sweep.sweep import sweep
from sceneshift_design.sweep.workers import worker_count
from sceneshift_design.training.photos import weighing

SLOWDOWN = 10
CORE_MINUTES = float(os.environ.get("MINUTES", "24"))
_CUTS, _FRAMES_BETWEEN_CUTS = 200, (65, 95)
_FRAMES_FOR_MEMORY = 60
_STRANGERS = ("TUD-Stadtmitte", "MOT16-09", "MOT16-02-first30", "MOT16-04-first30", "MOT16-13-first30")


class OneNetwork(Specialiser):
    """The same design, but every group gets the same weights, trained on all of them evenly for all the minutes.

    It keeps each camera's own input size, threshold and box shape, so only the weights differ.
    """

    def train(
        self, groups: dict[int, Group], sequences: list[Sequence], recordings: list[Recording], fps: float
    ) -> dict[int, Family]:
        base = bundled_families()[STREET_BASE]
        profile = completed(self._compiler.profile, [base])
        sized = {
            number: msgspec.structs.replace(base, sizes=input_sizes(base, group, recordings, profile, fps))
            for number, group in groups.items()
        }
        jobs = [
            plan_fine_tuning("one network", sized[number], group.training, sequences, 60 * CORE_MINUTES, 1)
            for number, group in groups.items()
        ]

        def trained() -> cache.Arrays:
            by_camera = [[replace(photo, camera=n) for photo in read_photos(job)] for n, job in enumerate(jobs)]
            photos = [p for own in by_camera for p in weighing(own, len(own) / sum(len(each.boxes) for each in own))]
            return {"model": np.frombuffer(fine_tune_on(photos, replace(jobs[0], key=key)), np.uint8)}

        weights = cache.remembered(key := cache.key_of(*(job.key for job in jobs)), trained)["model"].tobytes()
        return {n: msgspec.structs.replace(sized[n], name=f"shared-{n + 1}", weights=weights) for n in groups}


def run(shared: Path) -> Iterator[Figure]:
    for name in reference.STILLS.values():
        reference.needed(shared / "views" / name)
    tour, bundled = list(cameras(shared).values()), load_artifact(bundled_artifact()).artifact
    profile = slowed(bundled.profile, SLOWDOWN)
    compiler = Compiler([bundled_families()[name] for name in ("stride-m", "stride-s")], profile)
    sequences = [sequence for camera in tour for sequence in camera.design]
    recordings = sweep(sequences, compiler.families)
    ours, rival = (
        kind(compiler, CORE_MINUTES / min(worker_count(None), len(tour)))(sequences, recordings, Options())
        for kind in (Specialiser, OneNetwork)
    )
    assert ours.artifact and rival.artifact
    print(*ours.notes, sep="\n")
    (path := cache.cache_directory() / "tour.ssa").write_bytes(content := pack(with_notes(ours.artifact, ours.notes)))
    fitting = [combo.name for combo in bundled.combos if profile.frame_seconds(combo.name) * bundled.fps <= 1]
    fixed = {name: _toured(Player(bundled, profile, name), tour) for name in fitting}
    best = max(fixed, key=lambda name: _mean(fixed[name]))
    runs = {
        "specialists": _toured(Player(ours.artifact, ours.artifact.profile), tour),
        "one network for all": _toured(Player(rival.artifact, rival.artifact.profile), tour),
        "the bundled artifact": _toured(Player(bundled, profile), tour),
        f"the best fixed bundled combo, {best}": fixed[best],
    }
    for name, played in runs.items():
        each = ", ".join(f"{camera.name} {one.score:.1f}" for camera, one in zip(tour, played, strict=True))
        cpu = statistics.fmean(one.cpu_share for one in played)
        yield Figure(name, _mean(played), detail=f"{each}; {cpu:.0%} of the core")
    yield Figure("specialists over the best fixed combo", _mean(runs["specialists"]) - _mean(fixed[best]), at_least=10)
    gain = _mean(runs["specialists"]) - _mean(runs["one network for all"])
    yield Figure(f"specialists over one network, {CORE_MINUTES:g} core-minutes each way", gain, at_least=3)
    counts = f"{len(ours.artifact.scene.scenarios)} scenarios, {len(ours.artifact.specialists)} specialists"
    yield Figure("the artifact's size", len(content) / 1e6, "MB", at_most=8, detail=counts)
    yield added_memory(path, tour)
    yield from _switching(ours.artifact, tour, shared)


def added_memory(artifact: Path, tour: list[Camera]) -> Figure:
    """Of the real agent, which meets every camera's design footage in turn and so loads every specialist."""
    shots = (itertools.islice(camera.design[0].images(), _FRAMES_FOR_MEMORY) for camera in tour)
    with tempfile.TemporaryDirectory() as folder:
        frames = (np.asarray(cv2.resize(image, (768, 576)), np.uint8) for image in itertools.chain(*shots))
        clip = write_clip(Path(folder) / "tour.mp4", frames, 10)
        own, bundled = (max(follow_run(clip, *flags)[1]) for flags in (("--artifact", str(artifact)), ()))
    return Figure("peak memory over the bundled artifact's", own - bundled, "MB", at_most=20, detail=f"{own:.0f} MB")


def _toured(player: Player, tour: list[Camera]) -> list[Played]:
    return [player.play(camera) for camera in tour]


def _mean(played: list[Played]) -> float:
    return statistics.fmean(one.score for one in played)


def _switching(artifact: Artifact, tour: list[Camera], shared: Path) -> Iterator[Figure]:
    """Random cuts between the cameras' test footage, and to five cameras that the design never saw."""
    chance, watcher = random.Random(0), _Watcher(artifact)
    own = {camera.name: watcher.usual_specialist(sweep(camera.design, [])) for camera in tour}
    footage = {camera.name: sweep(camera.test, []) for camera in tour}
    footage["unknown"] = sweep([open_sequence(shared / "sequences" / name) for name in _STRANGERS], [])
    right: dict[str, list[bool]] = {name: [] for name in footage}
    name = "unknown"
    for _ in range(_CUTS):
        name = chance.choice([other for other in footage if other != name])
        recording = chance.choice(footage[name])
        running = watcher.specialists(
            recording, chance.randrange(recording.length), chance.randint(*_FRAMES_BETWEEN_CUTS)
        )
        right[name].append(running[2 * artifact.scene.window - 1] == own.get(name))
    unknown = right.pop("unknown")
    known = {name: verdicts for name, verdicts in right.items() if own[name]}
    each = ", ".join(f"{name} {sum(verdicts)}/{len(verdicts)}" for name, verdicts in known.items())
    share = 100 * statistics.fmean(itertools.chain(*known.values()))
    yield Figure("the right specialist runs two windows after a cut", share, "%", at_least=95, detail=each)
    yield Figure(
        "a general detector runs two windows after a cut to an unknown camera", 100 * statistics.fmean(unknown), "%"
    )


class _Watcher:
    """The pipeline with no detections, to see which family it chooses."""

    def __init__(self, artifact: Artifact) -> None:
        self._specialists, self._number = {specialist.family for specialist in artifact.specialists}, 0
        selector, clock = Selector(artifact, Requirements(artifact.fps, artifact.fps)), VirtualClock(artifact.profile)
        self._pipeline = Pipeline(selector, SceneMatcher(artifact.scene), clock, may_idle=False, summaries=self)

    def thumbnail_of(self, frame: Frame) -> Image:
        return np.asarray(self._recording.thumbnails[self._index])

    def colours_of(self, frame: Frame) -> Floats32:
        return self._recording.colours_of(replace(frame, number=self._index + 1))

    def usual_specialist(self, recordings: list[Recording]) -> str | None:
        return statistics.mode(name for each in recordings for name in self.specialists(each, 0, each.length))

    def specialists(self, recording: Recording, start: int, frames: int) -> list[str | None]:
        """On each frame. Footage that runs out is played backwards, and a still is held for 5 frames."""
        there_and_back = [*range(recording.length), *range(recording.length - 1, -1, -1)]
        self._recording, running = recording, []
        for step in range(frames):
            self._number += 1
            self._index = there_and_back[(start + step // (5 if recording.stills else 1)) % len(there_and_back)]
            time = self._number / 10
            job = self._pipeline.plan(Frame(self._number, time, time, recording.size, np.empty((0, 0, 3), np.uint8)))
            assert job
            self._pipeline.absorb(JobResult(job, Detections.none(), 0))
            self._pipeline.analyse()
            self._pipeline.review(None)
            running.append(job.family.name if job.family.name in self._specialists else None)
        return running
