"""Our tracker against the best of roboflow's, on the same detections at irregular moments."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import reference
from benchmarks.figures import Figure
from sceneshift.tracking.camera_motion import CameraMotion
from sceneshift.tracking.tracker import Tracker
from sceneshift_design.evaluation.hota import tally
from sceneshift_design.evaluation.replay import Delivery, recorded_frame
from sceneshift_design.evaluation.streaming import compare
from sceneshift_design.sweep.recording import Recording

_COMBO = "stride-s@416"
_RATES = (30, 10, 3)


def run(shared: Path) -> Iterator[Figure]:
    ours, theirs = [], []
    for (recording, artifact), path in zip(reference.designs(shared), reference.full_sequences(shared), strict=True):
        threshold, runs = artifact.combo_named(_COMBO).threshold, [_irregular(recording, rate) for rate in _RATES]
        ours.append([_our_hota(recording, frames, threshold) for frames in runs])
        task = {"threshold": threshold, "runs": [[(frame, _rows(recording, frame)) for frame in run] for run in runs]}
        script = Path(__file__).with_name("peers") / "rival_trackers.py"
        theirs.append(json.loads(reference.run_peer_tool(script, shared / "tools", path, stdin=json.dumps(task))))
    for index, rate in enumerate(_RATES):
        means = {name: statistics.fmean(one[index][name] for one in theirs) for name in theirs[0][index]}
        best, mean = max(means, key=lambda name: means[name]), statistics.fmean(one[index] for one in ours)
        detail = f"{mean:.1f} against {means[best]:.1f} ({best})"
        yield Figure(
            f"HOTA over the best rival, up to {rate} detections a second", mean - means[best], at_least=0, detail=detail
        )


def _irregular(recording: Recording, rate: float) -> list[int]:
    gaps = np.random.default_rng(0).uniform(0.5, 1.5, recording.length) * recording.fps / rate
    frames = np.cumsum([1, *np.maximum(gaps.round(), 1)]).astype(int)
    return [int(frame) for frame in frames[frames <= recording.length]]


def _rows(recording: Recording, frame: int) -> object:
    found = recording.detections[_COMBO].of(frame)
    return np.column_stack([found.boxes, found.scores]).tolist()


def _our_hota(recording: Recording, frames: list[int], threshold: float) -> float:
    tracker, camera, deliveries = Tracker(), CameraMotion(), []
    for number in frames:
        frame, found = recorded_frame(recording, number), recording.detections[_COMBO].of(number)
        motion = camera.update(frame, recording.thumbnail_of)
        deliveries.append(Delivery(number, 0.0, tracker.update(frame.captured, frame.size, found, threshold, motion)))
    return tally(compare(recording, deliveries)).hota
