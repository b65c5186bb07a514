"""Slow, strong detectors whose word is taken for the labels."""

import hashlib
import importlib.util
import itertools
import logging
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneshift.detectors.kinds import build_detector, bundled_families
from sceneshift.detectors.suppression import strongest_by_vote
from sceneshift.errors import BadInput
from sceneshift.values import Detections, Image, Size
from sceneshift.values.family import Detector, Family
from sceneshift_design.datasets.sequence import file_digest
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.combos import detector_key

log = logging.getLogger(__name__)

DEFAULT_TEACHER = "facebook/detr-resnet-50"
BUNDLED = "bundled"

_TILE_SHARE = 0.6  # of the frame's width and height, so that four tiles overlap by a fifth
_EDGE_SHARE = 0.02
_TALLEST_IN_TILE = 0.25  # of the frame's height; a tile sees taller people too large, and finds their parts


@dataclass(frozen=True)
class Teacher:
    name: str
    key: str  # changes with anything that changes its detections
    detect: Detector
    sure: float  # the score at which a track is a person
    doubtful: float  # and below which a detection is nothing
    rate: float  # frames to look at in a second of footage

    def __call__(self, image: Image) -> Detections:
        key = cache.key_of("teacher", self.key, image.shape, hashlib.sha256(image.tobytes()).digest())

        def run() -> cache.Arrays:
            found = self.detect(image)
            return {"boxes": found.boxes, "scores": found.scores}

        found = cache.remembered(key, run)
        kept = found["scores"] >= self.doubtful
        return Detections(found["boxes"][kept], found["scores"][kept])


def choose_teacher(name: str | None) -> Teacher:
    """`name` is what `--teacher` was given."""
    installed = all(importlib.util.find_spec(module) for module in ("torch", "transformers"))
    if name is None and not installed:
        log.info('note: using the bundled teacher; for the stronger %s, pip install ".[label]"', DEFAULT_TEACHER)
        name = BUNDLED
    if name == BUNDLED:
        family = max((f for f in bundled_families().values() if f.kind == "stride"), key=lambda f: len(f.weights))
        size = max(family.sizes)
        key = cache.key_of(detector_key(family, size), cache.code_digest(sys.modules[__name__]))
        return Teacher(f"{family.combo_name(size)}, tiled", key, _Tiled(family, size), 0.66, 0.4, rate=8)
    if not installed:
        raise BadInput(f'the teacher {name} needs the label extra: pip install ".[label]"; or use --teacher {BUNDLED}')
    from sceneshift_design.labelling import detr

    name = name or DEFAULT_TEACHER
    local = [file_digest(path) for path in sorted(Path(name).glob("*.safetensors"))]
    return Teacher(name, cache.key_of(name, local, detr.RECIPE), detr.Detr(name), 0.9, 0.5, rate=2)


class _Tiled:
    """The whole frame for those who are near, and four overlapping tiles for those who are far."""

    def __init__(self, family: Family, size: int) -> None:
        self._family, self._size = family, size
        self._detectors: dict[Size, Detector] = {}

    def __call__(self, image: Image) -> Detections:
        height, width = image.shape[:2]
        whole = self._detect(image)
        across, down = round(_TILE_SHARE * width), round(_TILE_SHARE * height)
        boxes, scores = [whole.boxes], [whole.scores]
        for left, top in itertools.product((0, width - across), (0, height - down)):
            found = self._detect(image[top : top + down, left : left + across])
            near, far = found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:]
            # Someone whom the tile's inner edges cut is left to the other views.
            clearance = np.where([left, top], near, (across, down) - far)
            uncut = (clearance.min(1) > _EDGE_SHARE * across) & (found.boxes[:, 3] < _TALLEST_IN_TILE * height)
            boxes.append(found.boxes[uncut] + (left, top, 0, 0))
            scores.append(found.scores[uncut])
        return strongest_by_vote(np.vstack(boxes), np.concatenate(scores))

    def _detect(self, image: Image) -> Detections:
        size = (image.shape[1], image.shape[0])
        if size not in self._detectors:
            self._detectors[size] = build_detector(self._family, self._size, size)
        return self._detectors[size](image)
