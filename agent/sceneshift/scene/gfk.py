"""The geodesic flow kernel's distance, without the kernel. `docs/method.md` derives it."""

from collections.abc import Sequence

import numpy as np

from sceneshift.scene.subspace import Subspace
from sceneshift.values import Floats

# Below this angle the closed forms cancel badly, and equal their limits to within 1e-7.
_LEAST_ANGLE = 1e-3


class ScenarioBank:
    """Scenarios stacked so that one window meets all of a rank in one product and one batched SVD."""

    def __init__(self, scenarios: Sequence[Subspace]) -> None:
        self._means = np.array([scenario.mean for scenario in scenarios])
        ranks = np.array([scenario.rank for scenario in scenarios])
        self._by_rank = []
        for rank in set(ranks.tolist()) - {0}:
            members = np.flatnonzero(ranks == rank)
            self._by_rank.append((members, np.array([scenarios[member].basis.T for member in members.tolist()])))

    def plain_distances(self, window: Subspace) -> Floats:
        """Squared Euclidean distances between means."""
        return np.asarray(np.square(self._means - window.mean).sum(1))

    def distances(self, window: Subspace) -> Floats:
        """δᵀWδ for every scenario. Where either side has no subspace there is no flow, and W is the identity."""
        distances = self.plain_distances(window)
        if window.rank:
            for members, bases in self._by_rank:
                distances[members] = _along_flow(bases, window.basis, self._means[members] - window.mean)
        return distances


def _along_flow(bases: Floats, window_basis: Floats, offsets: Floats) -> Floats:
    """From bases (scenarios, rank, dimensions), the window's (dimensions, its rank) and offsets δ of the means."""
    count, rank, dimensions = bases.shape
    overlaps = (bases.reshape(-1, dimensions) @ window_basis).reshape(count, rank, -1)
    left, cosines, right = np.linalg.svd(overlaps, full_matrices=False)
    in_scenario = (bases @ offsets[..., None])[..., 0]
    in_window = offsets @ window_basis
    alpha = np.einsum("srk,sr->sk", left, in_scenario)
    beta = np.einsum("skr,sr->sk", right, in_window)

    angles = np.maximum(np.arccos(np.minimum(cosines, 1)), _LEAST_ANGLE)
    squared_sines = np.sin(angles) ** 2
    own = (0.5 - np.sin(2 * angles) / (4 * angles)) / squared_sines
    shared = (np.sin(angles) / angles - np.cos(angles)) / (2 * squared_sines)
    paired = alpha**2 + beta**2
    # A direction with no partner on the other side stays where it is, so it counts its squared projection.
    unpaired = np.square(in_scenario).sum(1) + np.square(in_window).sum(1) - paired.sum(1)
    return np.asarray(np.maximum((own * paired + 2 * shared * alpha * beta).sum(1) + unpaired, 0))
