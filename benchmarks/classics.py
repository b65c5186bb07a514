"""The part model against the published one's detections, and the cascade against OpenCV's HOG, by AP50.

Each full sequence is scored on 25 evenly spaced frames, and each of 30 frames on 3, with hidden people counted as
misses. None was trained on, but settings were chosen with other frames of the same sequences in view.
The published detections are of whole 1080p frames, so the part model is also tried at a size that no artifact holds.
"""

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import reference
from benchmarks.detectors import ap50
from benchmarks.figures import Figure, Measured, Table
from sceneshift.detectors.kinds import build_detector, bundled_families
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.sweep.recorded import by_frame, read_detections

_SHORT = ("MOT16-02-first30", "MOT16-04-first30", "MOT16-13-first30")
_FRAMES, _SHORT_FRAMES = 25, 3
_PART_MODELS = ("dpm@640", "dpm@1280")
_COMBOS = ("hog@640", "cascade@640", *_PART_MODELS)
_MARGIN = 0.05


def run(shared: Path) -> Iterator[Measured]:
    scores = {name: _precisions(reference.sequence(shared, name)) for name in (*reference.FULL_SEQUENCES, *_SHORT)}
    yield Table(
        ["AP50", "Published", *_COMBOS],
        [[name, *(f"{ap:.3f}" for ap in each.values())] for name, each in scores.items()],
    )
    for combo in _PART_MODELS:
        gaps = {name: each[combo] - each["published"] for name, each in scores.items() if name.startswith("MOT16")}
        for name, gap in (gaps | {"the mean of those": statistics.fmean(gaps.values())}).items():
            yield Figure(f"{combo} over the published part model, {name}", gap, "AP50", at_least=-_MARGIN)
    for name in reference.FULL_SEQUENCES:
        gain = scores[name]["cascade@640"] - scores[name]["hog@640"]
        yield Figure(f"cascade@640 over hog@640, {name}", gain, "AP50", at_least=_MARGIN)


def _precisions(path: Path) -> dict[str, float]:
    sequence = open_sequence(path)
    footage, count = sequence.footage, _SHORT_FRAMES if path.name in _SHORT else _FRAMES
    indices = np.linspace(0, footage.length - 1, count).astype(int).tolist()
    published = by_frame(read_detections(path / "det/det.txt", footage.length), footage.length)
    combos = {combo: combo.split("@") for combo in _COMBOS}
    detectors = {
        c: build_detector(bundled_families()[name], int(size), footage.size) for c, (name, size) in combos.items()
    }
    found = {"published": {index + 1: published[index] for index in indices}}
    for index, image in zip(indices, footage.images_at(indices), strict=True):
        for name, detect in detectors.items():
            found.setdefault(name, {})[index + 1] = detect(image)
    return {name: ap50(each, sequence.labels) for name, each in found.items()}
