"""A stretch of video as a mean and the directions in which it varies."""

from dataclasses import dataclass

import numpy as np

from sceneshift.values import Floats

# Features have about unit length, so variation below this is rounding, not motion.
_LEAST_SINGULAR_VALUE = 1e-5


@dataclass(frozen=True)
class Subspace:
    mean: Floats  # (dimensions,)
    basis: Floats  # (dimensions, rank), orthonormal; rank 0 for a frozen picture

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])


def fit_subspace(samples: Floats, rank: int) -> Subspace:
    """PCA of (frames, dimensions), to `rank` or as far as the frames reach."""
    mean = samples.mean(0)
    centred = samples - mean
    # There are far fewer frames than dimensions, so the frames' own products are the smaller problem.
    squares, mixtures = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(squares > _LEAST_SINGULAR_VALUE**2)[::-1][:rank]
    return Subspace(mean, centred.T @ (mixtures[:, kept] / np.sqrt(squares[kept])))
