"""Points, segments and polygons in the picture, whose y runs downwards. Plain floats beat numpy at these sizes."""

import itertools
import math
from collections.abc import Sequence

from sceneshift.values import Box

Point = tuple[float, float]
Segment = tuple[Point, Point]


def edges(corners: Sequence[Point]) -> list[Segment]:
    return list(itertools.pairwise([*corners, corners[0]]))


def offset(line: Segment, point: Point) -> float:
    """The distance from the endless line: positive on its right, looking from its first point to its second."""
    (x1, y1), (x2, y2) = line
    return ((x2 - x1) * (point[1] - y1) - (y2 - y1) * (point[0] - x1)) / math.hypot(x2 - x1, y2 - y1)


def along(line: Segment, point: Point) -> float:
    """How far past its first point the point lies, towards its second."""
    (x1, y1), (x2, y2) = line
    return ((x2 - x1) * (point[0] - x1) + (y2 - y1) * (point[1] - y1)) / math.hypot(x2 - x1, y2 - y1)


def straddles(line: Segment, ends: Segment) -> bool:
    return offset(line, ends[0]) * offset(line, ends[1]) < 0


def crosses(first: Segment, second: Segment) -> bool:
    """Touching is not crossing."""
    return straddles(first, second) and straddles(second, first)


def distance(segment: Segment, point: Point) -> float:
    (x1, y1), (x2, y2) = segment
    share = min(max(along(segment, point) / math.dist(*segment), 0.0), 1.0)
    return math.hypot(x1 + share * (x2 - x1) - point[0], y1 + share * (y2 - y1) - point[1])


def contains(outline: Sequence[Segment], point: Point) -> bool:
    x, y = point
    inside = False
    for (x1, y1), (x2, y2) in outline:
        if (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
            inside = not inside
    return inside


def area(outline: Sequence[Segment]) -> float:
    return abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in outline)) / 2


def shared_area(first: Box, second: Box) -> float:
    return math.prod(
        max(min(first[i] + first[i + 2], second[i] + second[i + 2]) - max(first[i], second[i]), 0) for i in (0, 1)
    )
