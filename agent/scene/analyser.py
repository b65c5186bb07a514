"""Samples each window of video and says how far it is from every scenario."""

from dataclasses import dataclass

import numpy as np

from agent.artifact.content import Scenario, SceneModel
from agent.clock import Clock
from agent.scene.features import describe
from agent.scene.gfk import ScenarioBank
from agent.scene.projection import Projection
from agent.scene.subspace import Subspace, fit_subspace
from agent.values import Floats, Floats32, Image

SAMPLE_EVERY = 4
"""Source frames between samples: 8 in a window of 30, where the detector keeps up."""


@dataclass(frozen=True)
class Resemblance:
    flow: Floats  # (scenarios,) GFK distances
    plain: Floats  # (scenarios,) squared distances between means

    @property
    def nearest(self) -> int:
        return int(self.flow.argmin())


def scenario_subspace(scenario: Scenario) -> Subspace:
    """Rounding to int8 bent the basis, and principal angles need it orthonormal."""
    basis = scenario.basis.to_numpy().T.astype(float)
    return Subspace(scenario.mean.to_numpy().astype(float), np.linalg.qr(basis)[0] if basis.size else basis)


class SceneMatcher:
    """The stateless half, which is costly to build and can be shared between runs."""

    def __init__(self, model: SceneModel) -> None:
        self.model = model
        self.project = Projection(model.reductions)
        self.bank = ScenarioBank([scenario_subspace(scenario) for scenario in model.scenarios])

    def __call__(self, features: Floats32) -> Resemblance:
        window = fit_subspace(self.project(features), self.model.rank)
        return Resemblance(self.bank.distances(window), self.bank.plain_distances(window))


class SceneAnalyser:
    def __init__(self, matcher: SceneMatcher, clock: Clock) -> None:
        self._match = matcher
        self._clock = clock
        self._samples: list[Floats32] = []
        self._next_sample = 0
        self._window_end = 0

    def wants(self, number: int) -> bool:
        return number >= min(self._next_sample, self._window_end)

    def add(self, number: int, thumbnail: Image) -> Resemblance | None:
        """Answers when a window closes. The very first frame is a window of its own, so that a run starts informed."""
        self._samples.append(describe(thumbnail))
        self._clock.charge("features")
        self._next_sample = number + SAMPLE_EVERY
        if number < self._window_end:
            return None
        resemblance = self._match(np.array(self._samples))
        self._clock.charge("matching")
        self._samples.clear()
        window = self._match.model.window
        self._window_end = (number // window + 1) * window
        return resemblance
