"""For each scenario, the frame at hand that is most like it."""

from collections import abc
from dataclasses import dataclass

import cv2
import numpy as np

from sceneshift.artifact.content import SceneModel
from sceneshift.artifact.recipe import RECIPES
from sceneshift.scene.projection import Projection
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.sweep.recording import Recording

_SIDE = 320
_FRAMES_TRIED = 500  # of each recording
_MOST_RADII = 2  # a frame that is further from a scenario's mean does not show that scenario


@dataclass(frozen=True)
class Portrait:
    jpeg: bytes  # empty if nothing in the footage is like the scenario
    source: str = ""


def portraits(
    scene: SceneModel, sequences: abc.Sequence[Sequence], recordings: abc.Sequence[Recording]
) -> list[Portrait]:
    project, means = Projection(scene.reductions), np.array([scenario.mean.to_numpy() for scenario in scene.scenarios])
    places, distances = [], []
    for sequence, recording in zip(sequences, recordings, strict=True):
        step = -(-recording.length // _FRAMES_TRIED)
        places += [(sequence, recording.start + index) for index in range(0, recording.length, step)]
        distances += [
            np.square(means - frame).sum(1)
            for frame in project(recording.features_under(RECIPES[scene.recipe])[::step])
        ]
    return [
        _portrait(*places[column.argmin()]) if column.min() <= _MOST_RADII * scenario.radius + 1e-3 else Portrait(b"")
        for scenario, column in zip(scene.scenarios, np.array(distances).T, strict=True)
    ]


def _portrait(sequence: Sequence, index: int) -> Portrait:
    footage = sequence.footage
    image = next(footage.images(index, seek=True), None)
    image = next(footage.images(index)) if image is None else image
    width, height = (max(round(side * _SIDE / max(footage.size)), 1) for side in footage.size)
    small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return Portrait(
        cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes(), f"{footage.name}, frame {index + 1}"
    )
