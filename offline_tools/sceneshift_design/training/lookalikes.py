"""Things that a network takes for people, found in pictures of nobody.

Scenery drawn at random seldom holds one, so most of it teaches nothing. A tile built around one always does.
"""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Floats, Image
from sceneshift.values.history import with_changes
from sceneshift_design.training.export import Model
from sceneshift_design.training.flatbuffer import tflite_of
from sceneshift_design.training.graph import BOXES, SCORES, operations_of
from sceneshift_design.training.photos import Photo
from sceneshift_design.training.shapes import STRIDES
from sceneshift_design.training.weights import Weights

MOST_PICTURES = 2500  # searched at a time
SIDES = (160, 224, 352)  # a square of each picture is searched at one of these sizes
LOWEST_SCORE = 0.12


@dataclass(frozen=True)
class Lookalike:
    photo: Photo
    box: Floats  # corners in the photo
    zoom: float  # at which the network was fooled
    score: float


def find_lookalikes(weights: Weights, photos: list[Photo], random: Generator) -> list[Lookalike]:
    """At most one for each picture and stride."""
    empty = [photo for photo in photos if not len(photo.boxes)]
    searched = [empty[index] for index in random.permutation(len(empty))[:MOST_PICTURES]]
    content, found = tflite_of(operations_of(weights)), []
    for turn, side in enumerate(SIDES):
        model = Model(content, np.zeros((side, side, weights.shape.inputs), np.uint8))
        for photo in searched[turn :: len(SIDES)]:
            size = np.array(photo.image.shape[1::-1])
            zoom = side / min(size)
            corner = random.random() * (size - min(size))
            square = cast(Image, cv2.warpAffine(photo.image, np.c_[np.eye(2), -corner] * zoom, (side, side)))
            outputs = model(with_changes(square, None) if weights.shape.history else square)
            for stride, scores, boxes in zip(STRIDES, SCORES, BOXES, strict=True):
                cell = int(outputs[scores].argmax())
                if (score := float(outputs[scores][cell, 0])) >= LOWEST_SCORE:
                    centre = np.array(divmod(cell, side // stride))[::-1] + 0.5
                    box = (np.tile(centre, 2) + np.exp(outputs[boxes][cell]) * (-1, -1, 1, 1)) * stride
                    found.append(Lookalike(photo, box / zoom + np.tile(corner, 2), zoom, score))
    return found
