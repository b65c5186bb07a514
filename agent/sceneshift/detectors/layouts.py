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
_P6_STRIDES = (*_STRIDES, 64)
_YOLOV5_ANCHORS = 3  # in each cell
_MOST_END_TO_END_ROWS = 1000  # exports have 300 unless asked; a longer table is one of cells, on a grid unknown here
_UNSTATED_CLASSES = 1 << 16  # for outputs that give each box's class, and so not how many there are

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
    same_person_iou: float = 0.5


def layout_of(shapes: Shapes, size: Size, likely: Sequence[LayoutName] = ()) -> LayoutName:
    """Some shapes fit two layouts, so those that are `likely` are tried first."""
    for name in (*likely, *LAYOUTS):
        if LAYOUTS[name].classes(shapes, size):
            return name
    raise BadInput(
        f"unknown layout: outputs of {described(shapes)} for a {size[0]}×{size[1]} input are not those of "
        "SSD or EfficientDet with the post-process operation, YOLOX, YOLOv5 with its Detect layer, YOLOv8/11 or YOLO26"
    )


def described(shapes: Shapes) -> str:
    return ", ".join("×".join(map(str, shape)) or "1" for shape in shapes[:8]) + (", …" if len(shapes) > 8 else "")


def _ssd_classes(shapes: Shapes, size: Size) -> int:
    most = max(shape[0] if shape else 0 for shape in shapes)
    return _UNSTATED_CLASSES if most > 1 and sorted(shapes) == [(1,), (most,), (most,), (most, 4)] else 0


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


def _grids(size: Size, strides: Sequence[int] = _STRIDES) -> list[tuple[int, int]]:
    """Rows and columns at each stride."""
    return [(-(-size[1] // stride), -(-size[0] // stride)) for stride in strides]


def _cells(size: Size, strides: Sequence[int] = _STRIDES) -> int:
    return sum(rows * columns for rows, columns in _grids(size, strides))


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


def _yolov5_classes(shapes: Shapes, size: Size) -> int:
    """Older exports give each stride's raw map beside the table."""
    tables = [shape for shape in shapes if len(shape) != 4]
    lengths = [_YOLOV5_ANCHORS * _cells(size, strides) for strides in (_STRIDES, _P6_STRIDES)]
    is_one_table = len(tables) == 1 and len(tables[0]) == 2 and tables[0][0] in lengths
    return max(tables[0][1] - 5, 0) if is_one_table else 0


def _yolov5(outputs: Sequence[Tensor], size: Size, person: int) -> Found:
    """One row for each anchor of each cell: box, objectness, classes."""
    table = next(output for output in outputs if len(output.shape) == 2)
    rows = table[np.flatnonzero(table[:, 4].above(SCORE_FLOOR))]
    scores = rows[:, 4].real() * rows[:, 5 + person].real()
    boxes = rows[scores > SCORE_FLOOR, :4].real()
    return _from_centres(boxes * _unit(boxes[:, :2], size)), scores[scores > SCORE_FLOOR]


def _yolo26_classes(shapes: Shapes, size: Size) -> int:
    is_one_table = len(shapes) == 1 and shapes[0][1:] == (6,) and shapes[0][0] <= _MOST_END_TO_END_ROWS
    return _UNSTATED_CLASSES if is_one_table else 0


def _yolo26(outputs: Sequence[Tensor], size: Size, person: int) -> Found:
    """End to end, so one row for each thing found: corners, score, class."""
    table = outputs[0].real().reshape(-1, 6)
    rows = table[(table[:, 5].round() == person) & (table[:, 4] > SCORE_FLOOR)]
    return np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]) * _unit(rows[:, 2:4], size), rows[:, 4]


def _unit(points: Floats, size: Size) -> Floats:
    """TFLite exports give boxes in 0..1 and ONNX exports in pixels, but converters carry either across."""
    in_pixels = (points[np.isfinite(points)] > 2).any()
    return np.ones(4) if in_pixels else np.tile(size, 2).astype(float)


def _from_cells(raw: Floats, cells: ArrayLike, stride: ArrayLike) -> Floats:
    return _from_centres(np.multiply(np.hstack([np.add(raw[:, :2], cells), np.exp(raw[:, 2:].clip(max=20))]), stride))


def _from_centres(boxes: Floats) -> Floats:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])


LAYOUTS: dict[LayoutName, Layout] = {
    "ssd": Layout(_ssd_classes, _ssd, "rgb", "-1..1", letterbox=False),
    "yolox": Layout(_yolox_classes, _yolox, "bgr", "0..255", letterbox=True),
    "yolov8": Layout(_yolov8_classes, _yolov8, "rgb", "0..1", letterbox=True, same_person_iou=0.6),
    "yolov5": Layout(_yolov5_classes, _yolov5, "rgb", "0..1", letterbox=True),
    # It has already chosen one box for each person.
    "yolo26": Layout(_yolo26_classes, _yolo26, "rgb", "0..1", letterbox=True, same_person_iou=1),
}
