"""People lifted out of a fixed camera's frames, by comparing each with other frames in which that place is empty."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import binary_fill_holes

from sceneshift.values import Floats, Image
from sceneshift_design.labelling.background import difference
from sceneshift_design.training.photos import Photo, shared_areas

_MARGIN = 0.2  # of a box's longer side; the ring in which the frames must agree
_TRIED, _USED = 24, 3  # other frames; those that agree best have the same light
_MOST_RING_CHANGE = 9  # grey levels, on average; more is another view
_LEAST_CHANGE = 14
_MOST_SHARED = 0.1  # of the box, with other people's
_FILLS = (0.2, 0.8)  # of the box
_LEAST_SPAN = 0.75  # of each side of the box
_SHORTEST = 14  # pixels


def lift_out(photo: Photo, box: Floats, photos: list[Photo], random: Generator) -> Image | None:
    """The box as BGR and opacity. None if the camera moves, the place is never empty, or no figure stands out."""
    size, (left, top, right, bottom) = photo.image.shape[1::-1], box.round().astype(int)
    whole = min(left, top) > 0 and right < size[0] and bottom < size[1]
    if not whole or min(right - left, bottom - top) < _SHORTEST / 2 or max(right - left, bottom - top) < _SHORTEST:
        return None
    if _shared(box, photo) > 1 + _MOST_SHARED:
        return None
    margin = round(_MARGIN * max(right - left, bottom - top))
    x, y = max(left - margin, 0), max(top - margin, 0)
    around = np.s_[y : bottom + margin, x : right + margin]
    inside = np.s_[top - y : bottom - y, left - x : right - x]
    patch = photo.image[around]
    ring = np.ones(patch.shape[:2], np.uint8)
    ring[inside] = 0
    others = (photos[index] for index in random.permutation(len(photos))[:_TRIED])
    alike = (other for other in others if other.image.shape == photo.image.shape)
    empty = [other.image[around] for other in alike if not _shared(box, other)]
    differences = [difference(patch, other).astype(np.uint8) for other in empty]
    changes = np.array([cv2.mean(each, ring)[0] for each in differences])
    best = [index for index in np.argsort(changes)[:_USED] if changes[index] <= _MOST_RING_CHANGE]
    if not best:
        return None
    change = cv2.blur(np.minimum.reduce([differences[index] for index in best]), (3, 3))[inside]
    marked = (change > max(_LEAST_CHANGE, 2.5 * changes[best[0]])).view(np.uint8)
    figure = binary_fill_holes(cv2.morphologyEx(marked, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)))
    if not _FILLS[0] < figure.mean() < _FILLS[1] or min(figure.any(0).mean(), figure.any(1).mean()) < _LEAST_SPAN:
        return None
    core = cv2.erode(figure.astype(np.uint8) * 255, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return cast(Image, np.dstack([patch[inside], cv2.GaussianBlur(core, (3, 3), 0.8)]))


def turned(figure: Image, angle: float, zoom: float) -> Image:
    """Cropped so that it fills its box as it did before. `angle` is in degrees."""
    height, width = figure.shape[:2]
    if not angle:
        return cast(Image, cv2.resize(figure, (max(round(zoom * width), 2), max(round(zoom * height), 2))))
    side = int(zoom * np.hypot(width, height)) + 3
    warp = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, zoom)
    warp[:, 2] += (side - width) / 2, (side - height) / 2
    result = cv2.warpAffine(figure, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)
    result[..., 3] = cv2.warpAffine(figure[..., 3], warp, (side, side))
    _, _, across, down = cv2.boundingRect((figure[..., 3] > 64).view(np.uint8))
    slack = round(zoom * (width - across + height - down) / 4)
    left, top, across, down = cv2.boundingRect((result[..., 3] > 64).view(np.uint8))
    return cast(Image, result[max(top - slack, 0) : top + down + slack, max(left - slack, 0) : left + across + slack])


def _shared(box: Floats, photo: Photo) -> float:
    """How many times over the photo's people and distractors cover the box."""
    shared = shared_areas(np.vstack([photo.boxes, photo.ignored]), box)
    return float(shared.sum() / (box[2:] - box[:2]).prod())
