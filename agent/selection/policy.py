"""What error to expect of each combo in the scene at hand."""

from typing import Literal

import numpy as np

from agent.artifact.content import Artifact
from agent.scene.analyser import Resemblance
from agent.selection.table import at_latencies
from agent.values import Floats

PolicyName = Literal["weighted", "nearest", "euclidean"]


class Policy:
    """Holds a belief over the scenarios, and averages the table by it."""

    def __init__(self, artifact: Artifact, name: PolicyName) -> None:
        self._name = name
        self._latencies = artifact.table.latencies.to_numpy()
        # The paper labels a scenario with the combo that misses fewest people.
        self._table = (artifact.table.misses if name in ("nearest", "euclidean") else artifact.table.errors).to_numpy()
        frames = np.array([scenario.frames for scenario in artifact.scene.scenarios])
        self._radii = np.array([scenario.radius for scenario in artifact.scene.scenarios])
        self._prior = frames / frames.sum()
        self._belief = self._prior
        self.scenario = 0
        self.familiar = True

    @property
    def tolerance(self) -> float:
        """Expected errors closer than this are equal."""
        return 0.0 if self._name in ("nearest", "euclidean") else 0.25

    def see(self, resemblance: Resemblance) -> None:
        self.scenario = int(resemblance.plain.argmin()) if self._name == "euclidean" else resemblance.nearest
        if self._name in ("nearest", "euclidean"):
            self._belief = np.eye(len(self._prior))[self.scenario]
        elif self._name == "weighted":
            similarity = np.exp(-(resemblance.flow - resemblance.flow.min()) / (resemblance.flow.min() + 1e-9))
            self._belief = 0.7 * similarity / similarity.sum() + 0.3 * self._prior

    def expected_errors(self, latencies: Floats) -> Floats:
        return np.asarray(self._belief @ at_latencies(self._table, self._latencies, latencies))
