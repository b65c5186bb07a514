"""OpenCV's HOG people detector (Dalal and Triggs 2005)."""

import cv2
import numpy as np

from sceneshift.detectors.network import Loader
from sceneshift.detectors.suppression import strongest
from sceneshift.values import Detections, Image, Size
from sceneshift.values.family import Family

_WINDOW = (64, 128)
# The window holds a person about 96 pixels tall and 40 wide, with a margin all round.
_PERSON_IN_WINDOW = np.array([12 / 64, 16 / 128, 40 / 64, 96 / 128])
_LEAST_MARGIN = -0.3
_PYRAMID_STEP = 1.12
_SAME_PERSON_IOU = 0.25


class Hog:
    def __init__(self, family: Family, size: int, frame_size: Size, load: Loader) -> None:
        self._input_size = (size, max(1, round(size * frame_size[1] / frame_size[0])))
        self._to_source = frame_size[0] / size
        self._hog = cv2.HOGDescriptor()
        self._hog.setSVMDetector(np.asarray(cv2.HOGDescriptor.getDefaultPeopleDetector()))

    def __call__(self, image: Image) -> Detections:
        # OpenCV reads outside a picture that is smaller than its window.
        if self._input_size[0] < _WINDOW[0] or self._input_size[1] < _WINDOW[1]:
            return Detections.none()
        found, margins = self._hog.detectMultiScale(
            cv2.resize(image, self._input_size),
            hitThreshold=_LEAST_MARGIN,
            winStride=(8, 8),
            padding=(8, 8),
            scale=_PYRAMID_STEP,
            groupThreshold=0,
        )
        windows = np.reshape(found, (-1, 4)) * self._to_source
        boxes = np.tile(windows[:, 2:], 2) * _PERSON_IN_WINDOW
        boxes[:, :2] += windows[:, :2]
        scores = 1 / (1 + np.exp(1 - 2 * np.ravel(margins).astype(float)))
        return strongest(boxes, scores, _SAME_PERSON_IOU)
