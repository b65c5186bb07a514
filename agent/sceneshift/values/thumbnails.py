"""The small grey copy of a frame that scene analysis, idling and camera motion share."""

import cv2
import numpy as np

from sceneshift.values import Image

THUMBNAIL_SIZE = (128, 64)

SAMPLE_EVERY = 4
"""Source frames between samples: about 8 in a window of 30, where the detector keeps up."""


def thumbnail(image: Image) -> Image:
    """Two steps, because one area resize would read every source pixel and one linear resize would alias."""
    doubled = cv2.cvtColor(cv2.resize(image, (2 * THUMBNAIL_SIZE[0], 2 * THUMBNAIL_SIZE[1])), cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.resize(doubled, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def next_sample_after(number: int) -> int:
    """The same frames for everything that samples, so that one thumbnail serves all."""
    return (number // SAMPLE_EVERY + 1) * SAMPLE_EVERY


def changed_pixels(first: Image, second: Image, levels: int) -> int:
    return int(np.count_nonzero(cv2.absdiff(first, second) > levels))
