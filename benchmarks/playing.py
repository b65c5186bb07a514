"""An artifact's pipeline with its real detectors, over several cameras in turn, on a simulated board's clock."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from benchmarks.cameras import Camera, ap50
from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.capture.reading import Footage
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.pipeline.steps import follow_up, track_frame
from sceneshift.runner.runner import Runner
from sceneshift.scene.analyser import SceneMatcher
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.values import Frame, Image, Result
from sceneshift.values.clock import VirtualClock
from sceneshift.values.jobs import Job
from sceneshift.values.profile import Profile
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.evaluation.hota import hota_of, tally
from sceneshift_design.evaluation.replay import Delivery
from sceneshift_design.evaluation.streaming import compare
from sceneshift_design.sweep.sweep import sweep

_STILL_FRAMES, _STILL_FPS = 5, 10.0  # a still is shown for half a second


@dataclass(frozen=True)
class Played:
    score: float  # streaming HOTA, or 100 × AP50 for stills
    cpu_share: float
    combos: Counter[str]  # the frames that each ran


def slowed(profile: Profile, factor: float) -> Profile:
    stages = {stage: factor * getattr(profile, stage) for stage in ("tracking", "thumbnail", "features", "matching")}
    latencies = {combo: factor * seconds for combo, seconds in profile.latencies.items()}
    return msgspec.structs.replace(profile, latencies=latencies, timings=(), **stages)


class Player:
    """One run. Each camera that it is given follows the one before as if they were spliced."""

    def __init__(self, artifact: Artifact, profile: Profile, pinned: str | None = None) -> None:
        self._artifact, self._runner, self._clock = artifact, Runner(), VirtualClock(profile)
        selector = Selector(
            msgspec.structs.replace(artifact, profile=profile), Requirements(artifact.fps, 30, pinned=pinned)
        )
        self._pipeline = Pipeline(selector, None if pinned else SceneMatcher(artifact.scene), self._clock)
        self._frames, self._time = 0, 0.0

    def play(self, camera: Camera) -> Played:
        began, busy, combos = self._time, self._clock.busy, Counter[str]()
        score = self._stills(camera.test[0], combos) if camera.stills else self._videos(camera.test, combos)
        return Played(score, (self._clock.busy - busy) / (self._time - began), combos)

    def _videos(self, sequences: list[Sequence], combos: Counter[str]) -> float:
        tallies = []
        for sequence, recording in zip(sequences, sweep(sequences, []), strict=True):
            first, began, deliveries = self._frames, self._time, []
            for result in self.results(_images(sequence.footage), recording.fps, combos):
                deliveries.append(Delivery(result.frame.number - first, self._clock.now() - began, result.tracks))
            tallies.append(tally(compare(recording, deliveries)))
        return hota_of(np.vstack([t.credit for t in tallies]).sum(0), np.vstack([t.cases for t in tallies]).sum(0))

    def _stills(self, sequence: Sequence, combos: Counter[str]) -> float:
        """Each is scored by the combo that runs when its time is up."""
        frames = []
        for index, image in enumerate(_images(sequence.footage)):
            for _ in self.results([image] * _STILL_FRAMES, _STILL_FPS, combos):
                pass
            combo, whole = self._pipeline.selector.combo, Frame(0, 0, 0, sequence.footage.size, image)
            found = self._runner.run(Job(self._artifact.family_of(combo), combo, whole)).detections
            frames.append((found, sequence.labels.part(index, index + 1)))
        return 100 * ap50(frames)

    def results(self, images: Iterable[Image], fps: float, combos: Counter[str]) -> Iterator[Result]:
        """A frame is dropped if the next has been captured by the time the pipeline is free."""
        self._pipeline.selector.source_fps = fps
        for image in images:
            frame = Frame(self._frames + 1, self._time, self._time, (image.shape[1], image.shape[0]), image)
            self._frames, self._time = frame.number, self._time + 1 / fps
            if self._clock.now() < self._time:
                self._clock.wait_until(frame.captured)
                if (result := track_frame(self._pipeline, self._runner, frame)).detected:
                    combos[result.combo] += 1
                    yield result
                follow_up(self._pipeline, self._runner)


@functools.cache
def _images(footage: Footage) -> list[Image]:
    return list(footage.images())


def as_installed(sequence: Sequence) -> Iterator[Result]:
    """The bundled artifact's results, on its stored latencies so that they repeat exactly."""
    artifact = load_artifact(bundled_artifact()).artifact
    return Player(artifact, artifact.profile).results(sequence.footage.images(), sequence.footage.fps, Counter())
