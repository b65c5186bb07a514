"""Stride, the project's own int8 network. `models/cards/stride.md` describes its tensors."""

from dataclasses import dataclass

import cv2
import numpy as np

from agent.detectors.family import SCORE_FLOOR, Family, shaped_input
from agent.detectors.litert import load_interpreter
from agent.detectors.suppression import strongest_by_vote
from agent.errors import BadInput
from agent.values import Detections, Floats, Image, Size

_STRIDES = (8, 16, 32)


@dataclass(frozen=True)
class _Output:
    index: int
    scale: float
    zero: float


class Stride:
    def __init__(self, family: Family, size: int, frame_size: Size, threads: int) -> None:
        self._input_size = shaped_input(size, frame_size)
        self._to_source = np.tile(np.divide(frame_size, self._input_size), 2)
        self._net = load_interpreter(family.weights, self._input_size, threads)
        entry = self._net.get_input_details()[0]
        self._input = entry["index"]
        self._outputs = {
            (self._input_size[1] // output["shape"][1], output["shape"][3]): _Output(
                output["index"], *output["quantization"]
            )
            for output in self._net.get_output_details()
            if len(output["shape"]) == 4 and output["dtype"] == np.int8
        }
        if entry["dtype"] != np.int8 or set(self._outputs) != {(s, channels) for s in _STRIDES for channels in (1, 4)}:
            raise BadInput(f"{family.name} is not a Stride model: it lacks int8 score and box maps at three strides")

    def __call__(self, image: Image) -> Detections:
        pixels = cv2.resize(image, self._input_size)
        self._net.set_tensor(self._input, np.bitwise_xor(pixels, 128).view(np.int8)[None])
        self._net.invoke()
        boxes, scores = map(np.concatenate, zip(*map(self._candidates, _STRIDES), strict=True))
        return strongest_by_vote(boxes * self._to_source, scores)

    def _candidates(self, stride: int) -> tuple[Floats, Floats]:
        score, box = self._outputs[stride, 1], self._outputs[stride, 4]
        score_map = self._net.get_tensor(score.index)[0, :, :, 0]
        rows, columns = np.nonzero(score_map > int(SCORE_FLOOR / score.scale + score.zero))
        reach = np.exp((self._net.get_tensor(box.index)[0, rows, columns] - float(box.zero)) * box.scale)
        corners = np.column_stack([columns, rows]) + 0.5 - reach[:, :2]
        boxes = np.hstack([corners, reach[:, :2] + reach[:, 2:]]) * stride
        return boxes, (score_map[rows, columns] - float(score.zero)) * score.scale
