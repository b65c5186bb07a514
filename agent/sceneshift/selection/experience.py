"""One design's errors, and how to weigh its scenarios for a camera that looks like none of them."""

from collections.abc import Sequence

import numpy as np

from sceneshift.artifact.content import Artifact, FallbackScenario, Scenario
from sceneshift.artifact.table import at_latencies
from sceneshift.values import Flags, Floats, Floats32, Ints

_CROWD_SPREAD = np.array([0.35, 0.5])  # of the logarithms of size and pace
_CROWD_TRUST = 0.7  # the weight that goes to the scenarios with like people
_SIZE_SPREAD = 0.22  # of the logarithm of the input size: about one step between sizes
_LUCK = 1.0  # points by which a combo's error may lie off its family's curve by chance; more is a real step
_SIZES_FOR_A_CURVE = 5
QUEUE_SIZE = 320  # the least input that keeps the people of a real queue apart
# People's relative length times the input's size. A quarter less merges a real queue, and a half more splits a few.
_PERSON_SIZE = 120
_FAR_SIZE = 512  # the largest that the door detector has
_TOO_SMALL, _TOO_LARGE = 19.0, 6.0  # points of error, for an input that is smaller or larger by a factor of e
_SPARE_STEP = 0.15  # of the logarithm of the size; about half the step between two sizes, and free of error


class Experience:
    def __init__(self, artifact: Artifact, scenarios: Sequence[Scenario | FallbackScenario], table: Floats32) -> None:
        """`table` is (scenarios, combos, speeds), at the latencies of the artifact's own."""
        self._table, self._latencies = table, artifact.table.latencies.to_numpy()
        self._crowds = np.array([scenario.crowd or (np.inf, np.inf) for scenario in scenarios])
        # By the root, so that a long stretch of footage counts for more, but does not drown the rest.
        self.lengths = np.sqrt([scenario.frames for scenario in scenarios])
        self.doors = np.array([scenario.door for scenario in scenarios])
        self._neighbours = _neighbours(artifact)
        self._sizes = np.array([combo.size for combo in artifact.combos])
        families = np.array([combo.family for combo in artifact.combos])
        self._families = [families == family.name for family in artifact.general_families]
        self._same_door_family = (families[:, None] == families) & artifact.general_door_combos
        self.take_view(door=False)

    def take_view(self, *, door: bool) -> None:
        """What was measured in the other kind of view says nothing of this one, unless there is nothing else."""
        self._door, matching = door, self.doors == door
        self.belief = self.prior = normalised(self.lengths * (matching if matching.any() else 1))
        self._luck = _luck(self.prior @ self._table[:, :, 0], self._sizes, self._families)

    @property
    def errors_on_small_people(self) -> Floats32:
        return np.asarray(self._table[np.where(self.prior > 0, self._crowds[:, 0], np.inf).argmin(), :, 0])

    def by_crowd(self, crowd: Floats | None) -> Floats:
        """A belief that goes by people's size and pace alone."""
        if crowd is None or np.isinf(self._crowds[self.prior > 0]).all():
            return self.prior
        # At a door, people's size is all that picks the input's, and a wrong one loses them altogether.
        spread, trust = ((_CROWD_SPREAD[0], np.inf), 1.0) if self._door else (_CROWD_SPREAD, _CROWD_TRUST)
        with np.errstate(invalid="ignore"):
            unlike = np.nansum(((self._crowds - crowd) / spread) ** 2, axis=1) / 2
        unlike[self.prior == 0] = np.inf
        return trust * normalised(self.prior * np.exp(unlike.min() - unlike)) + (1 - trust) * self.prior

    def expected_errors(
        self, latencies: Floats, crowd: Floats | None, *, knows_camera: bool = False, smooth: bool = True
    ) -> Floats:
        expected = self._averaged(at_latencies(self._table, self._latencies, latencies), smooth=smooth)
        if self._door and not knows_camera:
            # The table tells which family suits the view, and what delay costs. People's size tells the rest.
            instant = self._averaged(self._table[:, :, 0], smooth=smooth)
            familys_best = np.where(self._same_door_family, instant, np.inf).min(1)
            steps = np.log(self._sizes / _suited_size(crowd))
            misfit = _TOO_SMALL * np.maximum(-steps, 0) + _TOO_LARGE * np.maximum(steps - _SPARE_STEP, 0)
            expected += np.where(np.isfinite(familys_best), familys_best - instant + misfit, 0)
        return expected

    def _averaged(self, errors: Floats | Floats32, *, smooth: bool) -> Floats:
        expected, overall = self.belief @ errors, self.prior @ errors
        # A scenario's few frames are noisy. What they favour is a size, so neighbouring sizes share the verdict.
        return np.asarray(overall - self._luck + self._neighbours @ (expected - overall) if smooth else expected)


def normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum())


def _neighbours(artifact: Artifact) -> Floats:
    """(combos, combos) weights of those of the same kind and a like size; each row sums to 1."""
    kind_of = {family.name: family.kind for family in artifact.general_families}
    kinds = np.array([kind_of.get(combo.family, "specialist") for combo in artifact.combos])
    sizes = np.log([combo.size for combo in artifact.combos])
    weights = (kinds[:, None] == kinds) * np.exp(-(((sizes[:, None] - sizes) / _SIZE_SPREAD) ** 2) / 2)
    return np.asarray(weights / weights.sum(1, keepdims=True))


def _luck(errors: Floats, sizes: Ints, families: Sequence[Flags]) -> Floats:
    """How far each combo lies off a curve through its family's sizes. One tangle of tracks can cost a point."""
    luck = np.zeros(len(errors))
    for family in families:
        if np.count_nonzero(family) >= _SIZES_FOR_A_CURVE:
            steps = np.log(sizes[family])
            luck[family] = errors[family] - np.polyval(np.polyfit(steps, errors[family], 2), steps)
    return luck.clip(-_LUCK, _LUCK)


def _suited_size(crowd: Floats | None) -> float:
    """At an unknown door. The table cannot tell, since its few rendered people are found at any size."""
    needed = 0 if crowd is None or np.isnan(crowd[0]) else _PERSON_SIZE / np.exp(crowd[0])
    return float(np.clip(needed, QUEUE_SIZE, _FAR_SIZE))
