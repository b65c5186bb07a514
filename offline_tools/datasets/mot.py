"""MOTChallenge ground truth."""

import math
from pathlib import Path

import numpy as np

from agent.errors import BadInput
from offline_tools.datasets.labels import Labels

_PEDESTRIAN = 1
_DISTRACTOR_CLASSES = (2, 7, 8, 12)  # on a vehicle, static, person-like, reflection


def read_mot(path: Path) -> Labels:
    """MOT16 and later have nine columns, the eighth a class. In MOT15 that column is a world coordinate."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 text") from error
    rows = [_row(line, f"{path}:{number}") for number, line in enumerate(lines, 1) if line.strip()]
    table = np.array(sorted(row for row in rows if row)).reshape(-1, 7)
    keys = table[:, :2].astype(np.int64)
    if (repeated := np.flatnonzero((keys[1:] == keys[:-1]).all(1))).size:
        raise BadInput(f"{path}: id {keys[repeated[0], 1]} appears twice on frame {keys[repeated[0], 0]}")
    return Labels(keys[:, 0], keys[:, 1], table[:, 2:6] - (1, 1, 0, 0), table[:, 6] > 0)


def _row(line: str, place: str) -> list[float] | None:
    """Frame, id, box and whether it is scored; None for what is neither a person nor a distractor."""
    try:
        values = [float(value) for value in line.split(",")]
    except ValueError as error:
        raise BadInput(f"{place}: {error}") from error
    if len(values) < 6 or not all(map(math.isfinite, values)):
        raise BadInput(f"{place}: expected frame, id, left, top, width and height")
    if values[0] < 1 or values[0] % 1 or min(values[4:6]) <= 0:
        raise BadInput(f"{place}: frames count from 1, and a box needs a width and a height")
    scored = len(values) == 6 or values[6] > 0
    if len(values) == 9 and values[7] != -1:
        if values[7] in _DISTRACTOR_CLASSES:
            return [*values[:6], False]
        return [*values[:6], True] if scored and values[7] == _PEDESTRIAN else None
    return [*values[:6], scored]
