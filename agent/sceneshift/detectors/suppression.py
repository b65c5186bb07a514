"""From a detector's many candidates to one box for each person."""

from dataclasses import replace

import cv2
import numpy as np

from sceneshift.values import Detections, Floats
from sceneshift.values.boxes import ious

MOST_PEOPLE = 200
_SAME_PERSON_IOU = 0.6
_VOTER_IOU = 0.6


def strongest(boxes: Floats, scores: Floats, iou: float = _SAME_PERSON_IOU) -> Detections:
    """Non-maximum suppression, best first."""
    best = np.array(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0.0, iou), int)
    kept, dropped = best[:MOST_PEOPLE], best[MOST_PEOPLE:]
    return Detections(boxes[kept], scores[kept], best_dropped=float(scores[dropped].max(initial=0)))


def strongest_by_vote(boxes: Floats, scores: Floats) -> Detections:
    """As `strongest`, each survivor moved to the mean of the candidates that agree with it, which steadies it."""
    kept = strongest(boxes, scores)
    votes = (ious(kept.boxes, boxes) >= _VOTER_IOU) * scores**2
    return replace(kept, boxes=votes @ boxes / votes.sum(1, keepdims=True))
