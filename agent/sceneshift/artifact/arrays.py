"""Arrays as an artifact stores them."""

import math
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sceneshift.values import Floats32

Length = Annotated[int, msgspec.Meta(ge=0, le=1 << 16)]


class Array(msgspec.Struct, frozen=True):
    """Little-endian float32, in row order."""

    shape: tuple[Length, ...]
    values: bytes

    def __post_init__(self) -> None:
        if len(self.values) != 4 * math.prod(self.shape) or not np.isfinite(self.to_numpy()).all():
            raise ValueError("an array's values do not fill its shape with finite numbers")

    @staticmethod
    def of(values: ArrayLike) -> "Array":
        array = np.asarray(values, "<f4")
        return Array(array.shape, array.tobytes())

    def to_numpy(self) -> Floats32:
        return np.frombuffer(self.values, "<f4").reshape(self.shape)


class QuantisedRows(msgspec.Struct, frozen=True):
    """A matrix in int8, each row with a scale of its own."""

    shape: tuple[Length, Length]
    values: bytes
    scales: Array

    def __post_init__(self) -> None:
        if len(self.values) != math.prod(self.shape) or self.scales.shape != self.shape[:1]:
            raise ValueError("a basis's values do not fill its shape")

    @staticmethod
    def of(values: ArrayLike) -> "QuantisedRows":
        rows = np.asarray(values, float)
        scales = np.abs(rows).max(1, initial=1e-12) / 127
        steps = np.rint(rows / scales[:, None]).astype(np.int8)
        return QuantisedRows((len(rows), rows.shape[1]), steps.tobytes(), Array.of(scales))

    def to_numpy(self) -> Floats32:
        steps = np.frombuffer(self.values, np.int8).reshape(self.shape)
        return np.multiply(steps, self.scales.to_numpy()[:, None], dtype=np.float32)
