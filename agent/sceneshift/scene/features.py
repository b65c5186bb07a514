"""The paper's four feature families, all from one small grey thumbnail and its gradients.

Artifacts' bases fit these numbers only, so a change needs a new name in `sceneshift.artifact.recipe`.
"""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray

from sceneshift.values import Floats, Floats32, Image
from sceneshift.values.thumbnails import THUMBNAIL_SIZE

_WIDTH, _HEIGHT = THUMBNAIL_SIZE
_CELL = 8
_QUADRANTS = [
    (rows, columns)
    for rows in (slice(1, _HEIGHT // 2), slice(_HEIGHT // 2, -1))
    for columns in (slice(1, _WIDTH // 2), slice(_WIDTH // 2, -1))
]
_RING = (-_WIDTH - 1, -_WIDTH, -_WIDTH + 1, 1, _WIDTH + 1, _WIDTH, _WIDTH - 1, -1)  # clockwise from the top left
_NOISE_LEVEL = 3  # grey levels; a neighbour must differ by more to count as texture


def describe(grey: Image) -> Floats32:
    """The families side by side, in the order of the recipe's `lengths`."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    strength, angle = (np.asarray(part, np.float32).ravel() for part in cv2.cartToPolar(across, down))
    turns, weights = angle * np.float32(1 / (2 * np.pi)), strength.astype(float)
    hog, sift = _blocks(turns, weights, sectors=18, bins=9, side=2), _blocks(turns, weights, sectors=8, bins=8, side=4)
    return np.concatenate([hog, sift, _gist(grey), _local_binary_patterns(grey)], dtype=np.float32)


def _blocks(turns: Floats32, strength: Floats, sectors: int, bins: int, side: int) -> Floats32:
    """Gradient strength by cell and orientation, in blocks of cells: HOG's at side 2, and upright dense SIFT at side 4.

    Each block is normalised, clipped at 0.2 and normalised again.
    """
    orientations = cv2.LUT((turns * sectors).astype(np.uint8), _remainders(bins)).ravel()
    sums = np.bincount(_first_bins(bins, side) + orientations, strength, _WIDTH * _HEIGHT // _CELL**2 * bins)
    blocks = sums.astype(np.float32).reshape(-1, side * side * bins)
    # The constants keep sensor noise in a flat block from being blown up to full strength.
    blocks /= _lengths(blocks) + 50
    np.minimum(blocks, 0.2, out=blocks)
    blocks /= _lengths(blocks) + 0.1
    return blocks.ravel()


def _lengths(rows: Floats32) -> Floats32:
    return np.asarray(np.sqrt((rows * rows).sum(1, keepdims=True)))


@functools.cache
def _remainders(bins: int) -> Image:
    return (np.arange(256) % bins).astype(np.uint8)


@functools.cache
def _first_bins(bins: int, side: int) -> NDArray[np.uint16]:
    """Where each pixel's cell begins, when blocks lie one after another and so do the cells of each."""
    rows, columns = np.indices((_HEIGHT, _WIDTH)) // _CELL
    blocks = rows // side * (_WIDTH // _CELL // side) + columns // side
    return np.asarray(((blocks * side + rows % side) * side + columns % side) * bins, np.uint16).ravel()


def _gist(grey: Image) -> Floats32:
    """Gabor energy at 3 scales and 4 orientations, on a 4 × 4 grid (Oliva and Torralba 2001)."""
    energies = []
    level = np.log1p(grey, dtype=np.float32)
    for _ in range(3):
        level = np.asarray(cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)
        responses = np.abs([cv2.filter2D(level, -1, kernel) for kernel in _gabor_kernels()])
        energies.append(_quarters(level.shape[0]) @ responses @ _quarters(level.shape[1]).T)
    return np.array(energies, np.float32).ravel()


@functools.cache
def _quarters(length: int) -> Floats32:
    """(4, length) weights that give the mean of each quarter."""
    return np.eye(4, dtype=np.float32).repeat(length // 4, 1) / np.float32(length // 4)


@functools.cache
def _gabor_kernels() -> list[Floats32]:
    return [np.asarray(cv2.getGaborKernel((5, 5), 1.2, turn * np.pi / 4, 4, 1), np.float32) for turn in range(4)]


def _local_binary_patterns(grey: Image) -> Floats32:
    """Shares of the 59 uniform patterns in each quadrant (Ojala et al. 2002)."""
    # On the rows laid end to end, every step is one pass over unbroken memory. The rim's codes are never counted.
    pixels, first, last = grey.ravel(), _WIDTH + 1, grey.size - _WIDTH - 1
    brighter_than = np.minimum(pixels[first:last], 255 - _NOISE_LEVEL) + _NOISE_LEVEL
    codes = np.zeros_like(pixels)
    inner = codes[first:last]
    for offset in _RING:
        inner += inner
        inner += (pixels[first + offset : last + offset] > brighter_than).view(np.uint8)
    bins = cv2.LUT(codes.reshape(grey.shape), _uniform_bins())
    counts = [cv2.calcHist([bins[quadrant]], [0], None, [59], [0, 59]) for quadrant in _QUADRANTS]
    return np.sqrt(np.concatenate(counts).ravel() / ((_HEIGHT - 2) * (_WIDTH - 2)), dtype=np.float32)


@functools.cache
def _uniform_bins() -> Image:
    """Patterns with at most two changes round the ring get a bin each; the rest share the last."""
    uniform = np.array([(code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 for code in range(256)])
    return np.where(uniform, uniform.cumsum() - 1, 58).astype(np.uint8)
