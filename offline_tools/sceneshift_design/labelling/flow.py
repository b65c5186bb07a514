"""Carries boxes from frame to frame by optical flow, across the frames that the teacher does not see."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from sceneshift.values import Floats, Image

_WIDTH = 960
# The head and trunk move with the person; the legs and the box's corners do not.
_GRID = np.array(list(itertools.product(np.linspace(0.35, 0.65, 3), np.linspace(0.12, 0.55, 5))))


def for_flow(image: Image) -> Image:
    scale = min(_WIDTH / image.shape[1], 1)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def carry(boxes: Floats, greys: Sequence[Image], source_width: int) -> Floats:
    """(frames, boxes, 4): where the boxes of the first frame are on each. They keep their size."""
    scale = greys[0].shape[1] / source_width
    path = [boxes]
    for before, after in itertools.pairwise(greys):
        moved = path[-1].copy()
        if len(moved):
            points = ((moved[:, None, :2] + moved[:, None, 2:] * _GRID) * scale).reshape(-1, 2).astype(np.float32)
            landed, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, points.copy(), winSize=(13, 13))
            steps = np.where(found, landed - points, 0).reshape(len(moved), -1, 2)
            moved[:, :2] += np.median(steps, axis=1) / scale
        path.append(moved)
    return np.array(path)
