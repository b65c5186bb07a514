"""From raw features to the space that scenarios live in."""

from collections.abc import Sequence

import numpy as np

from sceneshift.artifact.content import Pca
from sceneshift.artifact.recipe import Recipe
from sceneshift.values import Floats, Floats32

_ROWS_AT_ONCE = 48  # of a basis; as floats they then stay in the processor's cache


def feature_scales(recipe: Recipe) -> Floats32:
    """A factor for each raw feature, under a recipe that fixes them."""
    assert recipe.scales
    return np.repeat(np.array(list(recipe.scales.values()), np.float32), list(recipe.lengths.values()))


class Projection:
    """The bases stay in int8, as stored. Floats would take four times the memory, and longer to fetch than to make."""

    def __init__(self, reductions: Sequence[Pca]) -> None:
        self.mean = np.concatenate([pca.mean.to_numpy() for pca in reductions])
        self._bases = [np.frombuffer(pca.basis.values, np.int8).reshape(pca.basis.shape) for pca in reductions]
        self._scales = np.concatenate([pca.basis.scales.to_numpy() for pca in reductions], dtype=float)
        self._edges = np.cumsum([basis.shape[1] for basis in self._bases])[:-1]

    def __call__(self, features: Floats32) -> Floats:
        """(frames, raw length) to (frames, dimensions)."""
        families = np.split(features - self.mean, self._edges, axis=1)
        parts = [
            family @ basis[start : start + _ROWS_AT_ONCE].astype(np.float32).T
            for family, basis in zip(families, self._bases, strict=True)
            for start in range(0, max(len(basis), 1), _ROWS_AT_ONCE)  # frozen footage gives bases of no rows
        ]
        return np.asarray(np.hstack(parts) * self._scales)
