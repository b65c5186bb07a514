"""What error to expect of each combo in the scene at hand. `docs/method.md` gives the reasons."""

import statistics
from typing import Literal

import numpy as np

from sceneshift.artifact.content import Artifact, Specialist
from sceneshift.artifact.table import at_latencies
from sceneshift.selection.adjustment import Adjustment
from sceneshift.values import Floats, Resemblance

PolicyName = Literal["weighted", "nearest", "euclidean"]

_FAMILIAR_RADII, _STRANGE_RADII = 1.1, 1.45  # distance to a scenario's mean, in that scenario's radii
_LEAST_RADIUS = 0.02  # a frozen scenario has none
# Box shapes carry further than verdicts, as to the next street of a moving camera. All design footage has radius 1.
_RELATED_RADIUS = 0.7
_CROWD_SPREAD = np.array([0.35, 0.5])  # of the logarithms of size and pace
_SCENE_TRUST = 0.7  # the most weight that goes to the scenarios that look alike
_CROWD_TRUST = 0.7  # of the rest, the weight that goes to those with like people
_SIZE_SPREAD = 0.22  # of the logarithm of the input size: about one step between sizes
_STAYING_REACH = 1.2  # a running specialist is left only this far out, so that a scene at its edge does not flap
_WINDOW_WEIGHT = 0.35  # of the newest window in the belief; single windows are noisy


class Policy:
    """Holds a belief over the scenarios, and averages the table by it."""

    def __init__(self, artifact: Artifact, name: PolicyName) -> None:
        table, scenarios = artifact.table, artifact.scene.scenarios
        self._artifact, self._name = artifact, name
        self._owners = {scenario: each for each in artifact.specialists for scenario in each.scenarios}
        self._specialist: Specialist | None = None  # of the scene at hand
        self.runnable = artifact.runnable_in(None)
        self._latencies = table.latencies.to_numpy()
        # The paper labels a scenario with the combo that misses fewest people.
        self._table = (table.errors if name == "weighted" else table.misses).to_numpy()
        self._adjustments = table.adjustments.to_numpy()
        self._radii = np.maximum([scenario.radius for scenario in scenarios], _LEAST_RADIUS)
        self._crowds = np.array([scenario.crowd or (np.inf, np.inf) for scenario in scenarios])
        # By the root, so that a long stretch of footage counts for more, but does not drown the rest.
        self._prior = _normalised(np.sqrt([scenario.frames for scenario in scenarios]))
        self._belief = self._prior
        self._alike: Floats | None = None  # sums to the scene's familiarity, 0..1
        self._neighbours = _neighbours(artifact)
        self._flow = np.zeros(len(scenarios))
        self._fitted = np.zeros(self._adjustments.shape[1:])
        self._knows_crowd = False
        self.scenario = 0
        self.strangeness = 0.0  # the distance to the nearest scenario, in its radii
        self.errors_on_small_people = self._table[self._crowds[:, 0].argmin(), :, 0]

    @property
    def familiar(self) -> bool:
        return bool(self._specialist) or (self._alike is not None and bool(self._alike.sum() >= 0.5))

    @property
    def grounds(self) -> str:
        if self.familiar or self._name != "weighted":
            return f"scenario {self.scenario}"
        return "people of this size and pace in an unfamiliar scene" if self._knows_crowd else "an unfamiliar scene"

    def update(self, resemblance: Resemblance, crowd: Floats | None) -> None:
        unlike, nearest = _unlikeness(resemblance), resemblance.plain.argmin()
        weights = _normalised(self._prior * np.exp(unlike.min() - unlike))
        distance = resemblance.plain[nearest] + resemblance.unexplained
        alike = weights * _familiarity(distance, self._radii[nearest])
        weight = 1.0 if self._alike is None or resemblance.cut else _WINDOW_WEIGHT
        self.strangeness += weight * (float(distance / self._radii[nearest]) - self.strangeness)
        self._alike = alike if self._alike is None else self._alike + weight * (alike - self._alike)
        if self._name != "weighted":
            self.scenario = int(resemblance.plain.argmin()) if self._name == "euclidean" else resemblance.nearest
            self._belief = np.eye(len(self._prior))[self.scenario]
            self._choose_specialist(self.scenario, resemblance)
            return
        self._flow += weight * (resemblance.flow - self._flow)
        self._knows_crowd = crowd is not None
        if self._choose_specialist(int(unlike.argmin()), resemblance):
            weight = 1.0
        if self._specialist:
            # Its errors were measured on its own scenarios alone, so only there can it be compared with the others.
            weights = _normalised(weights * np.isin(np.arange(len(weights)), self._specialist.scenarios))
            self._belief, related = self._belief + weight * (weights - self._belief), 1.0
            self.scenario = int(self._belief.argmax())
        else:
            self.scenario = int(self._alike.argmax() if self.familiar else self._flow.argmin())
            by_scene = _SCENE_TRUST * self._alike
            self._belief = by_scene + (1 - by_scene.sum()) * self._crowds_alike(crowd)
            related = _familiarity(distance, max(self._radii[nearest], _RELATED_RADIUS))
        self._fitted += weight * (np.tensordot(related * weights, self._adjustments, 1) - self._fitted)

    def expected_errors(self, latencies: Floats) -> Floats:
        """Infinite for a specialist in a scene that is not its own."""
        errors = at_latencies(self._table, self._latencies, latencies)
        expected = self._belief @ errors
        if self._name == "weighted" and not self._specialist:
            # A scenario's few frames are noisy. What they favour is a size, so neighbouring sizes share the verdict.
            # Not against a specialist: this credits a combo for other scenes, which would undo the measured lead.
            overall = self._prior @ errors
            expected = overall + self._neighbours @ (expected - overall)
        return np.where(self.runnable, expected, np.inf)

    def adjustment(self, combo: int) -> Adjustment:
        return Adjustment(*self._fitted[combo].tolist())

    def _choose_specialist(self, likest: int, resemblance: Resemblance) -> bool:
        """That of the likest scenario, if the scene is within its reach. Returns whether the choice has changed."""
        before, owner = self._specialist, self._owners.get(likest)
        if owner:
            reach = owner.reach * (_STAYING_REACH if owner is before and not resemblance.cut else 1)
            if resemblance.plain[list(owner.scenarios)].min() + resemblance.unexplained > reach:
                owner = None
        if owner is not before:
            self._specialist, self.runnable = owner, self._artifact.runnable_in(likest if owner else None)
        return owner is not before

    def _crowds_alike(self, crowd: Floats | None) -> Floats:
        if crowd is None or np.isinf(self._crowds).all():
            return self._prior
        unlike = np.nansum(((self._crowds - crowd) / _CROWD_SPREAD) ** 2, axis=1) / 2
        by_crowd = _normalised(self._prior * np.exp(unlike.min() - unlike))
        return _CROWD_TRUST * by_crowd + (1 - _CROWD_TRUST) * self._prior


def _unlikeness(resemblance: Resemblance) -> Floats:
    """The kernel sees only along two subspaces, so the plain distance vetoes scenarios far off in other ways."""
    flow, plain = resemblance.flow, resemblance.plain
    return np.asarray(flow / (statistics.median(flow.tolist()) + 1e-9) + 2 * plain / (plain.min() + _LEAST_RADIUS))


def _familiarity(distance: float, radius: float) -> float:
    return float(np.interp(distance / radius, (_FAMILIAR_RADII, _STRANGE_RADII), (1, 0)))


def _neighbours(artifact: Artifact) -> Floats:
    """(combos, combos) weights of those of the same kind and a like size; each row sums to 1."""
    kind_of = {family.name: family.kind for family in artifact.general_families}
    kinds = np.array([kind_of.get(combo.family, "specialist") for combo in artifact.combos])
    sizes = np.log([combo.size for combo in artifact.combos])
    weights = (kinds[:, None] == kinds) * np.exp(-(((sizes[:, None] - sizes) / _SIZE_SPREAD) ** 2) / 2)
    return np.asarray(weights / weights.sum(1, keepdims=True))


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum())
