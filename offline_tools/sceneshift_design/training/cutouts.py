"""People on no background, to be pasted into crowds: lifted out of their photographs, or rendered."""

import math
from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from sceneshift.values import Floats, Image
from sceneshift_design.training.figures import Figure
from sceneshift_design.training.photos import UPRIGHT_WIDTHS, Photo, shared_areas

SEGMENTED_HEIGHT = 80  # GrabCut's time grows with the area
SMALLEST_HEIGHT = 64
MARGIN = 0.1  # of the height, around the box
STEEPEST_STREET = math.radians(40)  # above the horizon


def lone_people(photo: Photo) -> list[Floats]:
    """The boxes of whole, sharp people who touch nobody else. A pasted figure is taught as certain."""
    lone = []
    for box in photo.subjects if np.all(np.equal(photo.certainty, 1)) else ():
        shared = shared_areas(photo.boxes, box)
        if box[3] - box[1] >= SMALLEST_HEIGHT and shared.sum() < 1.1 * (box[2:] - box[:2]).prod():
            lone.append(box)
    return lone


def rendered_walkers(figures: Sequence[Figure]) -> list[Image]:
    """Those who stand and are seen from the side, in the form that `cut_out` gives."""
    return [
        cast(Image, cv2.cvtColor(figure.image, cv2.COLOR_mRGBA2RGBA))
        for figure in figures
        if figure.sight
        and figure.sight.elevation < STEEPEST_STREET
        and UPRIGHT_WIDTHS[0] < figure.image.shape[1] / len(figure.image) < UPRIGHT_WIDTHS[1]
    ]


def cut_out(image: Image, box: Floats) -> Image | None:
    """The box as BGR and opacity, (height, width, 4), or None where no figure separates from the background."""
    width, height = box[2:] - box[:2]
    scale, margin = SEGMENTED_HEIGHT / height, round(MARGIN * SEGMENTED_HEIGHT)
    inner = max(4, round(width * scale))
    warp = np.c_[np.eye(2) * scale, margin - box[:2] * scale]
    size = (inner + 2 * margin, SEGMENTED_HEIGHT + 2 * margin)
    patch = cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REPLICATE)
    labels = np.full(patch.shape[:2], cv2.GC_BGD, np.uint8)
    inside = labels[margin:-margin, margin:-margin]
    down, across = np.meshgrid(np.linspace(0, 1, SEGMENTED_HEIGHT), np.abs(np.linspace(-1, 1, inner)), indexing="ij")
    inside[:] = np.where(across < np.where(down < 0.15, 0.4, 0.75), cv2.GC_PR_FGD, cv2.GC_PR_BGD)
    inside[(across < 0.15) & (down > 0.05) & (down < 0.55)] = cv2.GC_FGD
    cv2.setRNGSeed(0)
    cv2.grabCut(patch, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)
    figure = (inside == cv2.GC_FGD) | (inside == cv2.GC_PR_FGD)
    if not 0.3 < figure.mean() < 0.72 or figure.any(1).mean() < 0.92:
        return None
    size = (max(1, round(width)), round(height))
    colours = cv2.getRectSubPix(image, size, tuple((box[:2] + box[2:]) / 2 - 0.5))
    opacity = cv2.resize(cv2.GaussianBlur(figure.astype(np.uint8) * 255, (3, 3), 0.7), size)
    return cast(Image, np.dstack([colours, opacity]))
