"""The arithmetic of int8: which real numbers the 256 codes of each tensor stand for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sceneshift.values import Floats32
from sceneshift_design.training.graph import BOXES, INPUT, SCORES, Convolution, Operation

LOGIT_RANGE = (-6.0, 5.0)  # beyond it a probability rounds to the first or the last code
LEAST_REACH = 2.8  # a log distance; the few pictures that calibrate may show nobody near
LEAST_USED_SCORE = 0.1


@dataclass(frozen=True)
class Grid:
    """A code `q` stands for `(q - zero) * step`."""

    step: float
    zero: int

    @staticmethod
    def spanning(low: float, high: float) -> "Grid":
        """Zero is always on the grid, because padding needs it."""
        low, high = min(low, 0), max(high, 1e-3)
        step = (high - low) / 255
        return Grid(step, round(-128 - low / step))

    def rounded(self, values: Floats32) -> Floats32:
        codes = np.rint(values / self.step).clip(-128 - self.zero, 127 - self.zero)
        return np.asarray(codes * self.step, np.float32)


PIXEL_GRID = Grid(1 / 255, -128)  # BGR minus 128
PROBABILITY_GRID = Grid(1 / 256, -128)  # the only one that TFLite's logistic allows


@dataclass(frozen=True)
class Calibration:
    grids: dict[str, Grid]
    means: dict[str, Floats32]  # of each channel


@dataclass(frozen=True)
class IntegerKernel:
    kernel: NDArray[np.int8]
    bias: NDArray[np.int32]
    steps: Floats32  # of the kernel, one for each output channel


def closest_grid(values: Floats32) -> Grid:
    """The grid with the least squared error: clipping a few outliers buys finer steps for the rest."""
    low, high = float(values.min()), float(values.max())
    candidates = [Grid.spanning(low * share, high * share) for share in (1, 0.9, 0.8, 0.7, 0.6, 0.5)]
    return min(candidates, key=lambda grid: float(np.square(grid.rounded(values) - values).sum()))


def calibrate(operations: list[Operation], samples: dict[str, Floats32]) -> Calibration:
    """`samples` holds (cells, channels) of every float tensor; a score and its box are sampled at the same cells."""
    grids = {INPUT: PIXEL_GRID}
    logits = {step.sources[0] for step in operations if not isinstance(step, Convolution) and step.kind == "logistic"}
    for step in operations:
        values = samples[step.name]
        if step.name in logits:
            grids[step.name] = Grid.spanning(*LOGIT_RANGE)
        elif step.name in SCORES:
            grids[step.name] = PROBABILITY_GRID
        elif step.name in BOXES:
            # Nobody reads the boxes of the background, so they are not worth any codes.
            scores = samples[SCORES[BOXES.index(step.name)]][:, 0]
            used = values[scores >= min(LEAST_USED_SCORE, float(np.quantile(scores, 0.99)))]
            grids[step.name] = Grid.spanning(max(float(used.min()), -1.5), max(float(used.max()) + 0.3, LEAST_REACH))
        elif isinstance(step, Convolution) or step.kind == "add":
            grids[step.name] = closest_grid(values)
        else:
            grids[step.name] = grids[step.sources[0]]
    return Calibration(grids, {name: values.mean(0) for name, values in samples.items()})


def integer_kernel(convolution: Convolution, calibration: Calibration) -> IntegerKernel:
    """Round each filter on a scale of its own, and move the mean error that this causes into the bias."""
    kernel, source_step = convolution.kernel, calibration.grids[convolution.source].step
    # The floors keep a dead filter's bias inside int32, and its rescaling inside what XNNPACK accepts.
    floor = np.maximum(np.abs(convolution.bias) / (source_step * 2**29), 1e-6)
    steps = np.maximum(np.abs(kernel).max((1, 2, 3)) / 127, floor).astype(np.float32)
    codes = np.rint(kernel / steps[:, None, None, None])
    error = (codes * steps[:, None, None, None] - kernel).sum((1, 2))
    means = calibration.means[convolution.source]
    bias = convolution.bias - (error[:, 0] * means if convolution.depthwise else error @ means)
    return IntegerKernel(codes.astype(np.int8), np.rint(bias / (steps * source_step)).astype(np.int32), steps)
