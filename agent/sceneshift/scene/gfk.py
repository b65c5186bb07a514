"""The geodesic flow kernel's distance, without the kernel. `docs/concepts/method.md` derives it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from sceneshift.scene.subspace import Subspace
from sceneshift.values import Floats

# Below this angle the closed forms cancel badly, and equal their limits to within 1e-7.
_LEAST_ANGLE = 1e-3


class ScenarioBank:
    """Scenarios stacked so that one window meets all of a rank in one product and one batched SVD."""

    def __init__(self, scenarios: Sequence[Subspace], precision: DTypeLike = float) -> None:
        self._means = np.array([scenario.mean for scenario in scenarios])
        ranks = np.array([scenario.rank for scenario in scenarios])
        self._by_rank = []
        for rank in set(ranks.tolist()) - {0}:
            members = np.flatnonzero(ranks == rank)
            bases = np.array([scenarios[member].basis.T for member in members.tolist()], precision)
            self._by_rank.append((members, bases, np.einsum("srd,sd->sr", bases, self._means[members])))

    def plain_distances(self, window: Subspace) -> Floats:
        """Squared Euclidean distances between means."""
        return np.asarray(np.square(self._means - window.mean).sum(1))

    def distances(self, window: Subspace) -> Floats:
        """δᵀWδ for every scenario. Where either side has no subspace there is no flow, and W is the identity."""
        distances = self.plain_distances(window)
        if window.rank:
            in_window = (self._means - window.mean) @ window.basis
            for members, bases, own_means in self._by_rank:
                # One pass over the bases, since fetching them takes longer than the arithmetic.
                columns = np.column_stack([window.mean, window.basis]).astype(bases.dtype)
                products = (bases.reshape(-1, len(columns)) @ columns).reshape(*own_means.shape, -1).astype(float)
                distances[members] = _along_flow(products[..., 1:], own_means - products[..., 0], in_window[members])
        return distances


def _along_flow(overlaps: Floats, in_scenario: Floats, in_window: Floats) -> Floats:
    """From the bases' products (scenarios, rank, the window's rank), and the offsets δ of the means in each basis."""
    left, cosines, right = np.linalg.svd(overlaps, full_matrices=False)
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
