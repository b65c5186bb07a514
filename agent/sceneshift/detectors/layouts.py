"""How other people's detectors arrange their outputs. Each decoder gives boxes in the input's pixels, and scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sceneshift.detectors.network import Tensor
from sceneshift.errors import BadInput
from sceneshift.values import Floats, Size
from sceneshift.values.family import SCORE_FLOOR, Colours, LayoutName, PixelRange

_STRIDES = (8, 16, 32)

Shapes = Sequence[tuple[int, ...]]
Found = tuple[Floats, Floats]


@dataclass(frozen=True)
class Layout:
    classes: Callable[[Shapes, Size], int]  # how many, or 0 if outputs of these shapes are not in this layout
    decode: Callable[[Sequence[Tensor], Size, int], Found]
    # How such models are usually trained.
    colours: Colours
    pixels: PixelRange
    letterbox: bool


def layout_of(shapes: Shapes, size: Size) -> LayoutName:
    for name, layout in LAYOUTS.items():
        if layout.classes(shapes, size):
            return name
    raise BadInput(
        f"unknown layout: outputs of {described(shapes)} for a {size[0]}×{size[1]} input are not those of "
        "SSD or EfficientDet with the post-process operation, YOLOX, or YOLOv8/11"
    )


def described(shapes: Shapes) -> str:
    return ", ".join("×".join(map(str, shape)) or "1" for shape in shapes[:8]) + (", …" if len(shapes) > 8 else "")


def _ssd_classes(shapes: Shapes, size: Size) -> int:
    most = max(shape[0] if shape else 0 for shape in shapes)
    # The operation's outputs do not say how many classes there are.
    return 1 << 16 if most > 1 and sorted(shapes) == [(1,), (most,), (most,), (most, 4)] else 0


def _ssd(outputs: Sequence[Tensor], size: Size, person: int) -> Found:
    """Converters order the outputs differently. Classes and scores share a shape, but only scores are fractions."""
    count, *lists, corners = (output.real() for output in sorted(outputs, key=lambda output: output.shape))
    valid = int(np.clip(np.nan_to_num(count[0].round()), 0, len(corners)))
    classes, scores = sorted((values[:valid] for values in lists), key=_likeness_to_scores)
    wanted = (classes.round() == person) & (scores > SCORE_FLOOR)
    top, left, bottom, right = corners[:valid][wanted].T
    return np.column_stack([left, top, right - left, bottom - top]) * np.tile(size, 2), scores[wanted]


def _likeness_to_scores(values: Floats) -> tuple[bool, float, float]:
    return bool((values <= 1).all()), float(np.abs(values - values.round()).sum()), float(values.sum())


def _grids(size: Size) -> list[tuple[int, int]]:
    """Rows and columns at each stride."""
    return [(-(-size[1] // stride), -(-size[0] // stride)) for stride in _STRIDES]


def _cells(size: Size) -> int:
    return sum(rows * columns for rows, columns in _grids(size))


def _yolox_classes(shapes: Shapes, size: Size) -> int:
    if sorted(shapes) == sorted((*grid, channels) for grid in _grids(size) for channels in (1, 4)):
        return 1
    is_one_table = len(shapes) == 1 and len(shapes[0]) == 2 and shapes[0][0] == _cells(size)
    return max(shapes[0][1] - 5, 0) if is_one_table else 0


def _yolox(outputs: Sequence[Tensor], size: Size, person: int) -> Found:
    """Either a score map and a box map for each stride, or one row for each cell: box, objectness, classes."""
    if len(outputs) > 1:
        maps, found = {output.shape: output for output in outputs}, []
        for stride, grid in zip(_STRIDES, _grids(size), strict=True):
            score_map, box_map = maps[(*grid, 1)][:, :, 0], maps[(*grid, 4)]
            at = np.nonzero(score_map.above(SCORE_FLOOR))
            found.append((_from_cells(box_map[at].real(), np.column_stack(at[::-1]), stride), score_map[at].real()))
        boxes, scores = map(np.concatenate, zip(*found, strict=True))
        return boxes, scores
    table = outputs[0]
    scores = table[:, 4].real() * table[:, 5 + person].real()
    wanted = np.flatnonzero(scores > SCORE_FLOOR)
    raw = table[wanted, :4].real()
    # Some exports decode the boxes themselves. Then x runs across the picture instead of staying near its cell.
    if np.median(table[:, 0].real()) > _STRIDES[0]:
        return _from_centres(raw), scores[wanted]
    counts = [rows * columns for rows, columns in _grids(size)]
    level = np.cumsum(counts).searchsorted(wanted, "right")
    row, column = np.divmod(wanted - np.cumsum([0, *counts])[level], np.array(_grids(size))[level, 1])
    return _from_cells(raw, np.column_stack([column, row]), np.array(_STRIDES)[level, None]), scores[wanted]


def _yolov8_classes(shapes: Shapes, size: Size) -> int:
    is_one_table = len(shapes) == 1 and len(shapes[0]) == 2 and _cells(size) in shapes[0]
    return max(sum(shapes[0]) - _cells(size) - 4, 0) if is_one_table else 0


def _yolov8(outputs: Sequence[Tensor], size: Size, person: int) -> Found:
    """One column for each cell: box, classes. TFLite exports give boxes in 0..1, and others in pixels."""
    table = outputs[0]
    if table.shape[1] != _cells(size):
        table = Tensor(table.stored.T, table.scale, table.zero)
    wanted = np.flatnonzero(table[4 + person].above(SCORE_FLOOR))
    unit = np.tile(size, 2) if np.median(table[0].real()) < 2 else 1
    return _from_centres(table[:4, wanted].real().T * unit), table[4 + person, wanted].real()


def _from_cells(raw: Floats, cells: ArrayLike, stride: ArrayLike) -> Floats:
    return _from_centres(np.multiply(np.hstack([np.add(raw[:, :2], cells), np.exp(raw[:, 2:].clip(max=20))]), stride))


def _from_centres(boxes: Floats) -> Floats:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])


LAYOUTS: dict[LayoutName, Layout] = {
    "ssd": Layout(_ssd_classes, _ssd, "rgb", "-1..1", letterbox=False),
    "yolox": Layout(_yolox_classes, _yolox, "bgr", "0..255", letterbox=True),
    "yolov8": Layout(_yolov8_classes, _yolov8, "rgb", "0..1", letterbox=True),
}
