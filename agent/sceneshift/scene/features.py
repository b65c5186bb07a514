"""The paper's four feature families, all from one small grey thumbnail and its gradients.

Artifacts' bases fit these numbers only, so a change needs a new name in `sceneshift.artifact.recipe`.
"""

import functools

import cv2
import numpy as np

from sceneshift.values import Floats32, Image, Ints
from sceneshift.values.thumbnails import THUMBNAIL_SIZE

_WIDTH, _HEIGHT = THUMBNAIL_SIZE
_ROWS, _COLUMNS = np.indices((_HEIGHT, _WIDTH))
_CELLS = (_ROWS // 8 * (_WIDTH // 8) + _COLUMNS // 8).ravel()
_QUADRANTS = (_ROWS // (_HEIGHT // 2) * 2 + _COLUMNS // (_WIDTH // 2))[1:-1, 1:-1]
_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_NOISE_LEVEL = 3  # grey levels; a neighbour must differ by more to count as texture


def describe(grey: Image) -> Floats32:
    """The families side by side, in the order of the recipe's `lengths`."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    strength, angle = (np.asarray(part, np.float32).ravel() for part in cv2.cartToPolar(across, down))
    turns = angle * np.float32(1 / (2 * np.pi))
    hog = _blocks(_cell_histograms((turns * 18).astype(int) % 9, strength, 9), 2)
    sift = _blocks(_cell_histograms((turns * 8).astype(int) % 8, strength, 8), 4)
    return np.concatenate([hog, sift, _gist(grey), _local_binary_patterns(grey)], dtype=np.float32)


def _cell_histograms(bins: Ints, strength: Floats32, count: int) -> Floats32:
    """(8, 16, count) gradient strength by cell and orientation."""
    sums = np.bincount(_CELLS * count + bins, strength, _WIDTH * _HEIGHT // 64 * count)
    return sums.astype(np.float32).reshape(_HEIGHT // 8, _WIDTH // 8, count)


def _blocks(cells: Floats32, side: int) -> Floats32:
    """Normalise, clip at 0.2 and normalise again: HOG's blocks at side 2, and upright dense SIFT at side 4."""
    rows, columns, count = cells.shape
    blocks = cells.reshape(rows // side, side, columns // side, -1).swapaxes(1, 2).reshape(-1, side * side * count)
    # The constants keep sensor noise in a flat block from being blown up to full strength.
    clipped = np.minimum(blocks / (np.linalg.norm(blocks, axis=1, keepdims=True) + 50), 0.2)
    return np.asarray(clipped / (np.linalg.norm(clipped, axis=1, keepdims=True) + 0.1), np.float32).ravel()


def _gist(grey: Image) -> Floats32:
    """Gabor energy at 3 scales and 4 orientations, on a 4 × 4 grid (Oliva and Torralba 2001)."""
    energies = []
    level = np.log1p(grey, dtype=np.float32)
    for _ in range(3):
        level = np.asarray(cv2.resize(level, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)
        for kernel in _gabor_kernels():
            response = np.abs(cv2.filter2D(level, -1, kernel))
            energies.append(cv2.resize(response, (4, 4), interpolation=cv2.INTER_AREA))
    return np.array(energies, np.float32).ravel()


@functools.cache
def _gabor_kernels() -> list[Floats32]:
    return [np.asarray(cv2.getGaborKernel((5, 5), 1.2, turn * np.pi / 4, 4, 1), np.float32) for turn in range(4)]


def _local_binary_patterns(grey: Image) -> Floats32:
    """Shares of the 59 uniform patterns in each quadrant (Ojala et al. 2002)."""
    brighter_than = np.minimum(grey[1:-1, 1:-1], 255 - _NOISE_LEVEL) + _NOISE_LEVEL
    codes = np.zeros_like(brighter_than)
    for row, column in _RING:
        codes += codes + (grey[row : row + _HEIGHT - 2, column : column + _WIDTH - 2] > brighter_than)
    counts = np.bincount((_QUADRANTS * 59 + _uniform_bins().take(codes)).ravel(), minlength=4 * 59)
    return np.sqrt(counts / codes.size, dtype=np.float32)


@functools.cache
def _uniform_bins() -> Ints:
    """Patterns with at most two changes round the ring get a bin each; the rest share the last."""
    uniform = np.array([(code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 for code in range(256)])
    return np.where(uniform, uniform.cumsum() - 1, 58)
