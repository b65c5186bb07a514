"""Recorders store pixels that are not square, and the detectors know people only in their true proportions."""

import cv2
import numpy as np

from sceneshift.values import Image, Size

WIDEST_PIXEL = 4.0

_NEARLY_SQUARE = 0.03  # what rounding a scaled picture to an even size leaves behind


def pixel_aspect(capture: cv2.VideoCapture, configured: float | None) -> float:
    """A pixel's width over its height, in the picture as OpenCV gives it: turned, if the file asks for that."""
    across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    stated = across / down if down > 0 else 1.0
    if abs(stated - 1) < _NEARLY_SQUARE or not 1 / WIDEST_PIXEL <= stated <= WIDEST_PIXEL:
        stated = 1.0
    turned = capture.get(cv2.CAP_PROP_ORIENTATION_AUTO) > 0 and capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
    return 1 / (configured or stated) if turned else configured or stated


def square_size(size: Size, aspect: float) -> Size:
    """The width is even, since video encoders need that."""
    return size if aspect == 1 else (max(2 * round(size[0] * aspect / 2), 2), size[1])


def with_square_pixels(image: Image, aspect: float) -> Image:
    if aspect == 1:
        return image
    size = square_size((image.shape[1], image.shape[0]), aspect)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), np.uint8)
