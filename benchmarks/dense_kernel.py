"""The geodesic flow kernel formed in full (Gong et al. 2012), as the yardstick for the low-rank distance."""

import numpy as np
from scipy.linalg import null_space

from sceneshift.values import Floats


def dense_kernel(start: Floats, end: Floats) -> Floats:
    """The integral of ΦΦᵀ between two bases of equal rank, which is half of Gong's closed form."""
    complement = null_space(start.T)
    left, cosines, right = np.linalg.svd(start.T @ end)
    departure = complement.T @ end @ right.T
    sines = np.linalg.norm(departure, axis=0)
    angles = np.maximum(np.arctan2(sines, cosines), 1e-12)
    directions = np.hstack([start @ left, complement @ (departure / np.maximum(sines, 1e-12))])
    along, across = np.sin(2 * angles) / (4 * angles), np.sin(angles) ** 2 / (2 * angles)
    middle = np.block([[np.diag(0.5 + along), np.diag(across)], [np.diag(across), np.diag(0.5 - along)]])
    return np.asarray(directions @ middle @ directions.T)
