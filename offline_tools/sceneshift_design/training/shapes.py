"""The members of the Stride family, and the layers that a shape stands for."""

from dataclasses import dataclass, replace

from sceneshift.values.history import CHANGE_CHANNELS

STRIDES = (8, 16, 32)
NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Shape:
    stem: tuple[int, int]  # channels at strides 2 and 4
    widths: tuple[int, int, int]  # channels at each of STRIDES
    inner: tuple[int, int, int]  # what a block expands those channels to
    depths: tuple[int, int, int]  # residual blocks at each of STRIDES
    neck: int  # channels of the pyramid and the heads
    history: bool = False  # it is also given the channels of `History.changes`

    @property
    def inputs(self) -> int:
        return 3 + CHANGE_CHANNELS * self.history


SHAPES = {
    "stride-s": Shape(stem=(16, 24), widths=(40, 64, 128), inner=(64, 96, 192), depths=(1, 3, 2), neck=48),
    "stride-m": Shape(stem=(16, 32), widths=(56, 96, 160), inner=(128, 224, 384), depths=(2, 5, 3), neck=64),
}
SHAPES["stride-door"] = replace(SHAPES["stride-m"], history=True)
# The bundled weights of these two allow commercial use.
SHAPES["stride-open"] = replace(SHAPES["stride-s"], history=True)
SHAPES["stride-open-street"] = SHAPES["stride-s"]
