"""The small values that stages pass to each other.

A box is always left, top, width, height, in source pixels counted from 0. It may reach outside the frame.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Image = NDArray[np.uint8]  # (height, width, 3), BGR
Size = tuple[int, int]  # width, height
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Detections:
    boxes: Floats  # (n, 4)
    scores: Floats  # (n,), 0..1

    @staticmethod
    def none() -> "Detections":
        return Detections(np.empty((0, 4)), np.empty(0))


@dataclass(frozen=True)
class Track:
    id: int
    box: Box
    velocity: tuple[float, float]  # of the centre, in pixels a second
    score: float
    predicted: bool = False  # no detection on this frame
