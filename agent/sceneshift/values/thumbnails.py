"""A frame in brief: the small grey copy that scene analysis, idling and camera motion share, and its colours."""

from collections.abc import Iterable
from typing import Protocol

import cv2
import numpy as np

from sceneshift.values import Flags, Floats32, Frame, Image, Polygon

THUMBNAIL_SIZE = (128, 64)

SAMPLE_EVERY = 4
"""Source frames between samples: about 8 in a window of 30, where the detector keeps up."""

# Each level's share in every bin. Two bins share it, so that a slight change of light moves a histogram slightly.
_LEVELS = np.arange(256)[:, None]
_BRIGHTNESS_BINS = np.maximum(1 - np.abs(_LEVELS / 51 - np.arange(6)), 0)
# Narrow near grey, since that is where infrared differs from a dull day.
_CHROMA_BINS = np.maximum(1 - np.abs(np.arcsinh((_LEVELS - 128) / 3).clip(-3, 3) - np.arange(-3, 4)), 0)


class FrameSummaries(Protocol):
    """All that a pipeline needs of a frame's pixels. A replay has them recorded."""

    def thumbnail_of(self, frame: Frame) -> Image: ...

    def colours_of(self, frame: Frame) -> Floats32: ...


class FromPixels:
    def thumbnail_of(self, frame: Frame) -> Image:
        return thumbnail(frame.image)

    def colours_of(self, frame: Frame) -> Floats32:
        return colours(frame.image)


def colours(image: Image) -> Floats32:
    """The roots of a histogram of brightness in 6 bins and of one of chroma in 7 × 7, from 512 pixels."""
    sample = cv2.resize(image, (32, 16), interpolation=cv2.INTER_NEAREST)
    luma, red, blue = cv2.cvtColor(sample, cv2.COLOR_BGR2YCrCb).reshape(-1, 3).T
    counts = np.append(_BRIGHTNESS_BINS[luma].sum(0), _CHROMA_BINS[red].T @ _CHROMA_BINS[blue])
    return np.asarray(np.sqrt(counts / len(luma)), np.float32)


def thumbnail(image: Image) -> Image:
    """Two steps, because one area resize would read every source pixel and one linear resize would alias."""
    doubled = cv2.cvtColor(cv2.resize(image, (2 * THUMBNAIL_SIZE[0], 2 * THUMBNAIL_SIZE[1])), cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.resize(doubled, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def filled(outlines: Iterable[Polygon]) -> Flags:
    """The pixels of a thumbnail that any of them covers. One of two points is a line."""
    covered = np.zeros(THUMBNAIL_SIZE[::-1], np.uint8)
    for outline in outlines:
        corners = np.rint(np.multiply(outline, THUMBNAIL_SIZE) - 0.5).clip(0, np.subtract(THUMBNAIL_SIZE, 1))
        cv2.fillPoly(covered, [corners.astype(np.int32)], (1,))
    return covered > 0


def next_sample_after(number: int) -> int:
    """The same frames for everything that samples, so that one thumbnail serves all."""
    return (number // SAMPLE_EVERY + 1) * SAMPLE_EVERY


def changed_pixels(first: Image, second: Image, levels: int) -> int:
    return int(np.count_nonzero(cv2.absdiff(first, second) > levels))
