"""ACF and LDCF beside OpenCV's HOG and the published ACF detections; other people's models; ONNX Runtime."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure
from sceneshift.detectors.backend import Backend
from sceneshift.detectors.kinds import build_detector, bundled_families
from sceneshift.detectors.settings import DetectorSettings
from sceneshift.values import Detections, Image
from sceneshift.values.family import Detector
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.detector_files import read_family
from sceneshift_design.evaluation.streaming import MATCH_IOU, against_labels
from sceneshift_design.sweep.recorded import by_frame, read_detections

_MOT15 = ("TUD-Stadtmitte", "PETS09-S2L1")
_MOT16 = ("MOT16-09", "MOT16-11")
_FRAMES = 40  # of each sequence
_PEERS = {"ssd": "ssd_mobilenet_v1_coco_quant.tflite", "yolox": "yolox_nano_416x256_int8.tflite"}


def run(shared: Path) -> Iterator[Figure]:
    families = bundled_families()
    combos = [(families[name], size) for name in ("hog", "acf", "ldcf") for size in (320, 640)]
    peers = {name: read_family(shared / "models/peers" / file) for name, file in _PEERS.items()}
    precision: dict[str, dict[str, float]] = defaultdict(dict)
    for name in (*_MOT15, *_MOT16):
        sequence = open_sequence(shared / "sequences" / name)
        length, size = sequence.footage.length, sequence.footage.size
        detectors = {family.combo_name(n): build_detector(family, n, size) for family, n in combos}
        detectors |= {peer: build_detector(family, family.sizes[0], size) for peer, family in peers.items()}
        wanted = set(np.linspace(1, length, _FRAMES).astype(int).tolist())
        images = {number: image for number, image in enumerate(sequence.images(), 1) if number in wanted}
        published = by_frame(read_detections(sequence.path / "det/det.txt", length), length)
        precision["published"][name] = ap50({number: published[number - 1] for number in images}, sequence.labels)
        for combo, detector in detectors.items():
            precision[combo][name] = ap50({n: detector(image) for n, image in images.items()}, sequence.labels)
        if size == (640, 480):
            yield from _speeds(list(images.values())[::4], detectors)
    for combo, each in precision.items():
        detail = ", ".join(f"{name} {value:.3f}" for name, value in each.items())
        yield Figure(f"{combo}: AP50", statistics.fmean(each.values()), detail=detail)
    for name in _MOT15:
        gain = precision["acf@640"][name] - precision["published"][name]
        yield Figure(f"acf@640 over the published ACF, {name}", gain, "AP50", at_least=-0.08)
    for group in (_MOT15, _MOT16):
        gain = statistics.fmean(precision["ldcf@640"][name] - precision["acf@640"][name] for name in group)
        yield Figure(f"ldcf@640 over acf@640, {' and '.join(group)}", gain, "AP50", at_least=0, detail=f"{gain:.3f}")


def ap50(found: Mapping[int, Detections], labels: Labels) -> float:
    """`found` is by frame, best first. Hidden people count as misses."""
    ranked, people = [], 0
    for frame, detections in found.items():
        true_ids, kept, overlap = against_labels(labels, frame, detections.boxes)
        people += len(true_ids)
        for score, column in zip(detections.scores[kept], overlap.T, strict=True):
            ranked.append((-score, hit := column.max(initial=0) >= MATCH_IOU))
            if hit:
                overlap[column.argmax()] = 0
    hits = np.array([hit for _, hit in sorted(ranked)])
    envelope = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float((envelope * hits).sum() / people)


def _speeds(images: list[Image], detectors: Mapping[str, Detector]) -> Iterator[Figure]:
    """Processor time on 640×480 frames, the detectors taking turns so that any load falls on all alike."""
    stock = cv2.HOGDescriptor()
    stock.setSVMDetector(np.asarray(cv2.HOGDescriptor.getDefaultPeopleDetector()))
    stride = bundled_families()["stride-s"]
    timed: dict[str, Callable[[Image], object]] = {
        **detectors,
        "OpenCV's HOG with its default steps": stock.detectMultiScale,
    }
    for backend in (Backend(), Backend(DetectorSettings(backend="onnx-cpu"))):
        timed[f"stride-s@416 on {backend.name}"] = build_detector(stride, 416, (640, 480), 1, backend)
    seconds: dict[str, list[float]] = defaultdict(list)
    for image in images:
        for name, detect in timed.items():
            began = time.process_time()
            detect(image)
            seconds[name].append(time.process_time() - began)
    typical = {name: statistics.median(each) for name, each in seconds.items()}
    yield from (Figure(f"{name}, a 640×480 frame", 1e3 * value, "ms") for name, value in typical.items())
    yield Figure("acf@640's speed over hog@640's", typical["hog@640"] / typical["acf@640"], "×", at_least=2)
