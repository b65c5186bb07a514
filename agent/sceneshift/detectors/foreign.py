"""Someone else's detector, in TFLite or ONNX."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sceneshift.detectors.layouts import LAYOUTS, described
from sceneshift.detectors.network import Loader, Tensor, blank_outputs, input_size_of
from sceneshift.detectors.suppression import strongest
from sceneshift.errors import BadInput
from sceneshift.values import Detections, Image, Size
from sceneshift.values.family import Family, PixelRange, shaped_input

_RANGES: dict[PixelRange, tuple[int, int]] = {"0..1": (0, 1), "-1..1": (-1, 1), "0..255": (0, 255)}
_INPUT_TYPES = (np.uint8, np.int8, np.int16, np.float32)
_LETTERBOX_GREY = 114
_HARMLESS_STRETCH = 1.25  # up to this, filling the input finds more people than keeping their shape does
_MOST_CANDIDATES = 2000


class ForeignDetector:
    def __init__(self, family: Family, size: int, frame_size: Size, load: Loader) -> None:
        if (conventions := family.conventions) is None:
            raise BadInput(f"{family.name} does not say what layout it has")
        self._layout, self._person = LAYOUTS[conventions.layout], conventions.person_class
        self._net = load(shaped_input(size, frame_size, conventions.input_step) if conventions.input_step else None)
        self._input_size = input_size_of(self._net)
        self._levels = _levels(self._net.blank, conventions.pixels, self._layout.pixels)
        self._rgb = (conventions.colours or self._layout.colours) == "rgb"
        scales = np.divide(self._input_size, frame_size)
        usually = self._layout.letterbox and scales.max() > _HARMLESS_STRETCH * scales.min()
        if usually if conventions.letterbox is None else conventions.letterbox:
            scales[:] = scales.min()
        width, height = np.maximum(np.rint(scales * frame_size), 1).astype(int).tolist()
        self._picture_size = (width, height)
        self._to_source = np.tile(np.divide(frame_size, self._picture_size), 2)
        spare = np.subtract(self._input_size, self._picture_size)
        left, top = (spare // 2).tolist() if conventions.centred else (0, 0)
        self._borders = (top, int(spare[1]) - top, left, int(spare[0]) - left)
        self._origin = np.array([left, top, 0, 0])
        shapes = [output.shape for output in blank_outputs(self._net)]
        if not (classes := self._layout.classes(shapes, self._input_size)):
            raise BadInput(f"outputs of {described(shapes)} are not in the {conventions.layout} layout")
        if self._person >= classes:
            raise BadInput(f"person_class is {self._person}, but the model's classes are 0 to {classes - 1}")

    def __call__(self, image: Image) -> Detections:
        picture = cv2.resize(image, self._picture_size)
        picture = cv2.copyMakeBorder(picture, *self._borders, cv2.BORDER_CONSTANT, value=(_LETTERBOX_GREY,) * 3)
        pixels = cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if self._rgb else picture, self._levels)
        boxes, scores = self._layout.decode(self._net(pixels), self._input_size, self._person)
        real = np.flatnonzero(np.isfinite(boxes).all(1) & (boxes[:, 2:] > 0).all(1))
        best, dropped = np.split(real[np.argsort(-scores[real], kind="stable")], [_MOST_CANDIDATES])
        in_source = (boxes[best] - self._origin) * self._to_source
        found = strongest(in_source, np.minimum(scores[best], 1), self._layout.same_person_iou)
        return replace(found, best_dropped=float(scores[dropped].max(initial=found.best_dropped)))


def _levels(blank: Tensor, stated: PixelRange | None, usual: PixelRange) -> NDArray[Any]:
    """What the network is given for each of a pixel's 256 values."""
    kind = blank.stored.dtype
    if kind not in _INPUT_TYPES:
        raise BadInput(f"the model's input is {kind}; it must be uint8, int8, int16 or float32")
    if kind.itemsize == 1 and stated is None:
        # Quantising spread the model's own range over the byte, whatever that range was.
        return (np.arange(256) + np.iinfo(kind).min).astype(kind)
    levels = np.linspace(*_RANGES[stated or usual], 256) / blank.scale + blank.zero
    if kind != np.float32:
        levels = np.rint(levels).clip(np.iinfo(kind).min, np.iinfo(kind).max)
    return levels.astype(kind)
