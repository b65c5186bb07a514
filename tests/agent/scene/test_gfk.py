import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.dense_kernel import dense_kernel
from sceneshift.scene.gfk import ScenarioBank
from sceneshift.scene.subspace import Subspace, fit_subspace


def random_subspace(rng, dimensions, rank):
    return Subspace(rng.standard_normal(dimensions), np.linalg.qr(rng.standard_normal((dimensions, rank)))[0])


def by_quadrature(scenario, window):
    """Integrates |Φ(y)ᵀδ|² along the geodesic, which is found from its tangent and not from principal vectors."""
    start, end = scenario.basis, window.basis
    tangent = (end - start @ (start.T @ end)) @ np.linalg.inv(start.T @ end)
    away, tangents, turn = np.linalg.svd(tangent, full_matrices=False)
    angles, offset = np.arctan(tangents), scenario.mean - window.mean
    nodes, weights = np.polynomial.legendre.leggauss(30)
    flows = [start @ turn.T * np.cos(y * angles) + away * np.sin(y * angles) for y in (nodes + 1) / 2]
    return sum(weight / 2 * np.square(offset @ flow).sum() for weight, flow in zip(weights, flows, strict=True))


@given(st.integers(0, 10_000), st.integers(1, 10), st.integers(25, 80))
def test_equals_the_dense_kernel_and_the_integral_over_the_flow(seed, rank, dimensions):
    rng = np.random.default_rng(seed)
    *scenarios, window = (random_subspace(rng, dimensions, rank) for _ in range(4))
    for scenario, distance in zip(scenarios, ScenarioBank(scenarios).distances(window), strict=True):
        offset = scenario.mean - window.mean
        assert distance == pytest.approx(offset @ dense_kernel(scenario.basis, window.basis) @ offset, rel=1e-8)
        assert distance == pytest.approx(by_quadrature(scenario, window), rel=1e-6)


@pytest.mark.parametrize("nudge", [0, 1e-12, 1e-8, 1e-5, 1e-3, 1e-2])
def test_equal_and_nearly_equal_subspaces(nudge):
    rng = np.random.default_rng(1)
    scenario = random_subspace(rng, 40, 5)
    turned = scenario.basis @ np.linalg.qr(rng.standard_normal((5, 5)))[0]
    window = Subspace(rng.standard_normal(40), np.linalg.qr(turned + nudge * rng.standard_normal((40, 5)))[0])
    offset = scenario.mean - window.mean
    (distance,) = ScenarioBank([scenario]).distances(window)
    assert distance == pytest.approx(by_quadrature(scenario, window), rel=1e-6)
    assert distance == pytest.approx(offset @ dense_kernel(scenario.basis, window.basis) @ offset, rel=1e-6)


@pytest.mark.parametrize("nudge", [0, 1e-5, 1e-3, 1e-2, 1])
def test_single_precision_is_enough_however_near_the_subspaces_are(nudge):
    rng = np.random.default_rng(1)
    scenario = random_subspace(rng, 1288, 10)
    turned = np.linalg.qr(scenario.basis + nudge * rng.standard_normal((1288, 10)) / 36)[0]
    window = Subspace(scenario.mean + turned @ rng.standard_normal(10), turned)
    exact = ScenarioBank([scenario]).distances(window)
    assert ScenarioBank([scenario], np.float32).distances(window) == pytest.approx(exact, rel=1e-4)


def test_orthogonal_subspaces():
    axes = np.eye(4)
    scenario, window = Subspace(np.array([3.0, 4, 0, 9]), axes[:, :1]), Subspace(np.zeros(4), axes[:, 1:2])
    (distance,) = ScenarioBank([scenario]).distances(window)
    # The integral of (3 cos ± 4 sin)² over a quarter turn; at a right angle both ways round are geodesics.
    assert abs(distance - 12.5) == pytest.approx(24 / np.pi)
    assert abs(scenario.mean @ dense_kernel(scenario.basis, window.basis) @ scenario.mean - 12.5) == pytest.approx(
        24 / np.pi
    )


@pytest.mark.parametrize("ranks", [(3, 1), (1, 3)])
def test_a_direction_with_no_partner_counts_its_squared_projection(ranks):
    scenario = Subspace(np.array([1.0, 2, 3, 50]), np.eye(4)[:, : ranks[0]])
    window = Subspace(np.zeros(4), np.eye(4)[:, : ranks[1]])
    assert ScenarioBank([scenario]).distances(window) == pytest.approx([1 + 4 + 9], rel=1e-6)


def test_a_frozen_window_uses_the_plain_distance():
    rng = np.random.default_rng(2)
    scenarios = [random_subspace(rng, 30, 4) for _ in range(3)]
    frozen = fit_subspace(np.tile(scenarios[2].mean + 0.1, (8, 1)), rank=10)
    distances = ScenarioBank(scenarios).distances(frozen)
    assert frozen.rank == 0
    assert distances.argmin() == 2
    assert distances[2] == pytest.approx(30 * 0.01)


def test_scenarios_of_mixed_ranks_give_what_each_gives_alone():
    rng = np.random.default_rng(3)
    scenarios, window = [random_subspace(rng, 30, rank) for rank in (5, 0, 2, 5)], random_subspace(rng, 30, 3)
    alone = [ScenarioBank([scenario]).distances(window)[0] for scenario in scenarios]
    assert ScenarioBank(scenarios).distances(window) == pytest.approx(alone)


def test_the_kernel_is_never_formed():
    rng = np.random.default_rng(4)
    bank, window = ScenarioBank([random_subspace(rng, 1288, 10) for _ in range(15)]), random_subspace(rng, 1288, 7)
    tracemalloc.start()
    bank.distances(window)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1288 * 1288


def test_n_frames_give_rank_n_minus_one():
    assert fit_subspace(np.random.default_rng(5).standard_normal((4, 50)), rank=10).rank == 3
