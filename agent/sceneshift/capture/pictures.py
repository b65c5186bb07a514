"""Picture files as 8-bit colour, whatever depth they were stored in."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sceneshift.errors import BadInput
from sceneshift.values import Image

FULL_DEPTH = 16

_DEPTHS = (8, 10, 12, 14, FULL_DEPTH)
_SAMPLED_PICTURES = 16
_BRIGHTEST_SHARE = 0.99  # above it are stuck pixels and burnt-in text
_AS_STORED = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH


def read_image(path: Path, depth: int | None = None) -> Image:
    """`depth` is the number of bits that a 16-bit picture really uses. Left out, it is judged from this picture."""
    depth = depth or used_depth([path])
    image = _decode(path, cv2.IMREAD_COLOR if depth == FULL_DEPTH else _AS_STORED)
    if image is None:
        raise BadInput(f"{path}: cannot be decoded as a picture")
    if image.dtype == np.uint16:
        image = cv2.convertScaleAbs(image, alpha=255 / (2**depth - 1))
    return np.asarray(image, np.uint8)


def used_depth(files: Sequence[Path]) -> int:
    """One depth for all the frames, so that a dark one is not scaled differently from its neighbours."""
    brightest = 0.0
    for index in np.unique(np.linspace(0, len(files) - 1, _SAMPLED_PICTURES, dtype=int)):
        if (image := _decode(files[index], _AS_STORED)) is None:
            continue
        if image.dtype != np.uint16:
            return FULL_DEPTH
        brightest = max(brightest, float(np.quantile(image[::3, ::3], _BRIGHTEST_SHARE)))
    return next(depth for depth in _DEPTHS if brightest < 2**depth)


def _decode(path: Path, flags: int) -> cv2.typing.MatLike | None:
    content = np.fromfile(path, np.uint8)
    try:
        return cv2.imdecode(content, flags)
    except cv2.error:  # an empty file, or a header that claims an impossible size
        return None
