"""The score at which each combo is to be believed, from its detections on labelled frames."""

import sys
from collections.abc import Sequence
from typing import Literal

import numpy as np

from agent.values import Floats
from offline_tools.evaluation import streaming
from offline_tools.evaluation.streaming import MATCH_IOU, against_labels
from offline_tools.sweep import cache
from offline_tools.sweep.recording import Recording

Rule = Literal["accuracy", "fppi"]

_CANDIDATES = np.arange(10, 100) / 100
_FRAMES_SAMPLED = 300  # of each recording; neighbouring frames say the same
_NEARLY_BEST = 0.97


def choose_threshold(recordings: Sequence[Recording], combo: str, rule: Rule = "accuracy") -> float:
    """By "accuracy", the best hits / (hits + misses + false boxes). By "fppi", the paper's one false box a frame."""
    hits, false_boxes, people = np.array([_rates(recording, combo) for recording in recordings]).swapaxes(0, 1)
    if rule == "fppi":
        allowed = np.average(false_boxes, 0, [recording.length for recording in recordings]) <= 1
        return float(_CANDIDATES[allowed.argmax() if allowed.any() else -1])
    accuracy = np.average(hits / np.maximum(people + false_boxes, 1e-9), 0, [r.length**0.5 for r in recordings])
    # The peak is broad and its exact place is noise, so take the middle of it.
    return round(float(np.median(_CANDIDATES[accuracy >= _NEARLY_BEST * accuracy.max()])), 2)


def _rates(recording: Recording, combo: str) -> Floats:
    code = cache.code_digest(sys.modules[__name__], streaming)
    key = cache.key_of("rates", recording.detections[combo].key, recording.labels.digest, code)
    return cache.remembered(key, lambda: {"rates": _count(recording, combo)})["rates"]


def _count(recording: Recording, combo: str) -> Floats:
    """(3, candidates) hits, false boxes and people, each for one frame."""
    frames = range(1, recording.length + 1, max(recording.length // _FRAMES_SAMPLED, 1))
    scores, hit, people = [], [], 0
    for frame in frames:
        found = recording.detections[combo].of(frame)
        order = np.argsort(-found.scores, kind="stable")
        true_ids, kept, overlap = against_labels(recording.labels, frame, found.boxes[order])
        people += len(true_ids)
        scores += found.scores[order][kept].tolist()
        for column in overlap.T:
            hit.append(column.max(initial=0) >= MATCH_IOU)
            if hit[-1]:
                overlap[column.argmax()] = 0
    believed = np.array(scores) >= _CANDIDATES[:, None]
    hits = believed[:, np.array(hit, bool)].sum(1)
    return np.asarray(np.array([hits, believed.sum(1) - hits, np.full(len(hits), people)]) / len(frames))
