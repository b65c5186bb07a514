"""Frames of a user's own labelled footage, as pictures to train on."""

import math
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from sceneshift.errors import BadInput
from sceneshift.values import Flags, Floats, Image
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.training.photos import Photo, covered

MOST_FRAMES = 400  # of one sequence; neighbouring frames teach the same thing
LONGEST_SIDE = 768
MOST_HIDDEN = 0.8


def read_footage(path: Path) -> list[Photo]:
    """Evenly spaced frames, from the first label to the last. Outside those nothing says that nobody is there."""
    sequence = open_sequence(path)
    labels = sequence.labels
    if not labels.scored.any():
        raise BadInput(f"{path}: no person is labelled")
    first, last = int(labels.frames[0]), int(labels.frames[-1])
    wanted = range(first, last + 1, math.ceil((last + 1 - first) / MOST_FRAMES))
    photos, number = [], 0
    for number, image in zip(range(1, last + 1), sequence.images(), strict=False):
        if number in wanted:
            rows = labels.rows_of(number)
            photos.append(photo_of_frame(image, labels.boxes[rows], labels.scored[rows]))
    sequence.check_length(number)
    return photos


def photo_of_frame(image: Image, boxes: Floats, scored: Flags, scale: float | None = None) -> Photo:
    """`boxes` are left, top, width, height. A distractor is neither a person to find nor background."""
    scale = scale or min(1, LONGEST_SIDE / max(image.shape[:2]))
    corners = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]] * scale
    # Tracking labels follow people who are out of sight. Whoever stands lower in the picture is in front.
    hidden = np.zeros(len(corners), bool)
    for box in corners:
        hidden |= (covered(corners, box) > MOST_HIDDEN) & (corners[:, 3] < box[3])
    people, resized = corners[scored & ~hidden], cast(Image, cv2.resize(image, None, fx=scale, fy=scale))
    return Photo(resized, people, np.ones(len(people), bool), ignored=corners[~scored])
