"""From raw features to the space that scenarios live in."""

from collections.abc import Sequence

import numpy as np

from sceneshift.artifact.content import Pca
from sceneshift.artifact.recipe import Recipe
from sceneshift.values import Floats, Floats32


def feature_scales(recipe: Recipe) -> Floats32:
    """A factor for each raw feature, under a recipe that fixes them."""
    assert recipe.scales
    return np.repeat(np.array(list(recipe.scales.values()), np.float32), list(recipe.lengths.values()))


class Projection:
    def __init__(self, reductions: Sequence[Pca]) -> None:
        self.mean = np.concatenate([pca.mean.to_numpy() for pca in reductions])
        self._bases = [pca.basis.to_numpy() for pca in reductions]
        self._edges = np.cumsum([basis.shape[1] for basis in self._bases])[:-1]

    def __call__(self, features: Floats32) -> Floats:
        """(frames, raw length) to (frames, dimensions)."""
        families = np.split(features - self.mean, self._edges, axis=1)
        return np.hstack([family @ basis.T for family, basis in zip(families, self._bases, strict=True)], dtype=float)
