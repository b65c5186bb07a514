"""A trained network as the flat list of operations that a device runs, with batch normalisation folded in."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sceneshift.values import Floats32
from sceneshift_design.training.shapes import NORM_EPSILON, STRIDES
from sceneshift_design.training.weights import Weights

INPUT = "pixels"
SCORES = tuple(f"score{stride}" for stride in STRIDES)
BOXES = tuple(f"box{stride}" for stride in STRIDES)
OUTPUTS = tuple(name for pair in zip(SCORES, BOXES, strict=True) for name in pair)


@dataclass(frozen=True)
class Convolution:
    name: str  # of its result
    source: str
    kernel: Floats32  # (outputs, rows, columns, inputs), with 1 input if depthwise
    bias: Floats32
    stride: int = 1  # at 2 the source is already padded
    activated: bool = False  # by ReLU6

    @property
    def depthwise(self) -> bool:
        return bool(self.kernel.shape[3] == 1)


@dataclass(frozen=True)
class Simple:
    """An operation without weights. `pad` adds one row above and one column to the left."""

    name: str
    kind: Literal["pad", "add", "depth_to_space", "logistic"]
    sources: tuple[str, ...]


Operation = Convolution | Simple


def operations_of(weights: Weights) -> list[Operation]:
    """The same computation as `net.Net`, with the scores as probabilities."""
    graph, features, maps = _Graph(weights), INPUT, []
    for level, depth in enumerate(weights.shape.depths):
        stage, entries = f"stages.{level}", 3 if level == 0 else 1
        for index in range(entries):
            enter = graph.normalised if level == 0 else graph.inverted
            features = enter(f"{stage}.{index}", features, 2)
        for index in range(entries, entries + depth):
            features = graph.simple(
                f"{stage}.{index}", "add", features, graph.inverted(f"{stage}.{index}", features, 1)
            )
        maps.append(graph.normalised(f"lateral.{level}", features))
    maps[2] = graph.separable("mix.2", maps[2])
    for level in (1, 0):
        merged = graph.simple(f"merged.{level}", "add", maps[level], graph.enlarged(f"up.{level}", maps[level + 1]))
        maps[level] = graph.separable(f"mix.{level}", merged)
    for level, mixed in enumerate(maps):
        top = graph.separable(f"tower.{level}.1", graph.separable(f"tower.{level}.0", mixed))
        graph.simple(SCORES[level], "logistic", graph.head(f"score.{level}", top, f"logit.{level}"))
        graph.head(f"box.{level}", top, BOXES[level])
    return graph.operations


class _Graph:
    """Each method appends operations and returns the name of their result."""

    def __init__(self, weights: Weights) -> None:
        self.arrays = weights.arrays
        self.operations: list[Operation] = []

    def simple(self, name: str, kind: Literal["pad", "add", "depth_to_space", "logistic"], *sources: str) -> str:
        self.operations.append(Simple(name, kind, sources))
        return name

    def folded(self, layer: str) -> tuple[Floats32, Floats32]:
        gain = self.arrays[f"{layer}.1.weight"] / np.sqrt(self.arrays[f"{layer}.1.running_var"] + NORM_EPSILON)
        kernel = self.arrays[f"{layer}.0.weight"].transpose(0, 2, 3, 1) * gain[:, None, None, None]
        return kernel, self.arrays[f"{layer}.1.bias"] - gain * self.arrays[f"{layer}.1.running_mean"]

    def normalised(self, layer: str, source: str, stride: int = 1, *, activated: bool = True) -> str:
        if stride == 2:
            # TFLite's own padding would go below and to the right, half a cell from where training put it.
            source = self.simple(f"{layer}.padded", "pad", source)
        self.operations.append(Convolution(layer, source, *self.folded(layer), stride, activated))
        return layer

    def separable(self, layer: str, source: str) -> str:
        return self.normalised(f"{layer}.1", self.normalised(f"{layer}.0", source))

    def inverted(self, block: str, source: str, stride: int) -> str:
        filtered = self.normalised(f"{block}.body.1", self.normalised(f"{block}.body.0", source), stride)
        return self.normalised(f"{block}.body.2", filtered, activated=False)

    def enlarged(self, layer: str, source: str) -> str:
        kernel, bias = self.folded(layer)
        # PyTorch orders the channels (channel, row, column), and TFLite (row, column, channel).
        order = np.arange(len(bias)).reshape(-1, 4).T.ravel()
        self.operations.append(Convolution(layer, source, kernel[order], bias[order], activated=True))
        return self.simple(f"{layer}.spread", "depth_to_space", layer)

    def head(self, layer: str, source: str, name: str) -> str:
        kernel = self.arrays[f"{layer}.weight"].transpose(0, 2, 3, 1)
        self.operations.append(Convolution(name, source, kernel, self.arrays[f"{layer}.bias"]))
        return name
