"""A network's input without the rows and columns in which nothing is wanted. Its time falls with its area."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sceneshift.values import Detections, Flags, Floats, Image, Ints, Size
from sceneshift.values.boxes import hold_more_than

_STRIP = 32  # the coarsest stride, so that every cell keeps the pixels that it has in the whole input
_MARGIN = 1  # strips; with less of their surroundings, animals and posts score higher
_LEAST_WANTED = 0.1  # of a box; only the edges change of somebody slow
_LARGEST_SHARE = 0.75  # giving a network another shape costs as much as the rest would save


class Strips(NamedTuple):
    """The numbers of the strips that are kept, down and across."""

    rows: Ints
    columns: Ints

    def of(self, pixels: Image) -> Image:
        height, _, channels = pixels.shape
        rows = pixels.reshape(height // _STRIP, _STRIP, -1, _STRIP * channels).take(self.rows, 0)
        return rows.take(self.columns, 2).reshape(_STRIP * len(self.rows), -1, channels)

    def in_whole(self, points: Floats) -> Floats:
        """Where (n, 2) points of the cut input lie in the whole."""
        strips, offsets = np.divmod(points, _STRIP)
        across, down = strips.astype(int).T
        return np.asarray(_STRIP * np.column_stack([self.columns[across], self.rows[down]]) + offsets)


def strips_for(wanted: Flags, input_size: Size) -> Strips | None:
    """`wanted` covers the picture at any resolution, and is not empty. None if too little would be saved."""
    width, height = input_size
    strips = Strips(_holding(wanted.max(1), height), _holding(wanted.max(0), width))
    return strips if len(strips.rows) * len(strips.columns) * _STRIP**2 <= _LARGEST_SHARE * width * height else None


def _holding(wanted: Flags, length: int) -> Ints:
    count = length // _STRIP
    own = {int((index + 0.5) * count / len(wanted)) for index in wanted.nonzero()[0].tolist()}
    return np.array([strip for strip in range(count) if own.intersection(range(strip - _MARGIN, strip + _MARGIN + 1))])


def among_wanted(found: Detections, wanted: Flags, frame_size: Size) -> Detections:
    """The rest of a cut input is only their surroundings. A post there, without its own, may pass for somebody."""
    kept = hold_more_than(_LEAST_WANTED, wanted, found.boxes, frame_size)
    return replace(found, boxes=found.boxes[kept], scores=found.scores[kept], partial=True)
