"""A loaded network, whatever runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sceneshift.errors import BadInput
from sceneshift.values import Flags, Floats, Size
from sceneshift.values.history import CHANGE_CHANNELS

LARGEST_SIDE = 4096
CHANNEL_COUNTS = (3, 3 + CHANGE_CHANNELS)  # of an input


@dataclass(frozen=True)
class Tensor:
    """Numbers as a network stores them. Floats have scale 1 and zero 0."""

    stored: NDArray[Any]
    scale: float = 1.0
    zero: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    def __getitem__(self, index: Any) -> "Tensor":
        return Tensor(self.stored[index], self.scale, self.zero)

    def real(self) -> Floats:
        return np.asarray((self.stored.astype(float) - self.zero) * self.scale)

    def above(self, level: float) -> Flags:
        """Compares without converting, since few of a detector's many scores matter."""
        limit = level / self.scale + self.zero
        return self.stored > (limit if self.stored.dtype.kind == "f" else int(np.floor(limit)))


class Network(Protocol):
    takes_any_size: bool  # its input may have another height and width on every call
    reshaping_seconds: float  # what that cost on the latest

    @property
    def blank(self) -> Tensor:
        """(height, width, channels) zeros, with the input's type and quantisation."""

    def __call__(self, pixels: NDArray[Any]) -> list[Tensor]:
        """From an array like `blank` to every output, without its batch axis."""


Loader = Callable[[Size | None], Network]
"""Loads a combo's network at an input size, or at its own. One whose file fixes the size keeps its own."""


def input_size_of(network: Network) -> Size:
    return network.blank.shape[1], network.blank.shape[0]


def blank_outputs(network: Network) -> list[Tensor]:
    try:
        return network(network.blank.stored)
    except RuntimeError as error:
        width, height = input_size_of(network)
        raise BadInput(f"it fails on a {width}×{height} picture: {' '.join(str(error).split())}") from error
