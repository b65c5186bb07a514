"""What error to expect of each combo in the scene at hand. `docs/concepts/method.md` gives the reasons."""

import statistics
from typing import Literal

import numpy as np

from sceneshift.artifact.content import Artifact, Specialist
from sceneshift.selection.adjustment import Adjustment
from sceneshift.selection.experience import Experience, normalised
from sceneshift.values import Flags, Floats, Floats32, Resemblance

PolicyName = Literal["weighted", "nearest", "euclidean"]

_FAMILIAR_RADII, _STRANGE_RADII = 1.1, 1.45  # distance to a scenario's mean, in that scenario's radii
_LEAST_RADIUS = 0.02  # a frozen scenario has none
# Box shapes carry further than verdicts, as to the next street of a moving camera. All design footage has radius 1.
_RELATED_RADIUS = 0.7
_SAME_CAMERA = 0.3  # a scenario of a moving camera is so wide that other cameras are familiar to it
_SITE_RADIUS = 0.35  # beyond it the fallback takes over; one fixed camera stays within about 0.15
_SCENE_TRUST = 0.7  # the most weight that goes to the scenarios that look alike
# Added to a crowd's size and pace: a walker from the side has the pixels of somebody from above who is half as tall.
_SLENDERNESS = np.log([0.5, 1])
_STAYING_REACH = 1.2  # a running specialist is left only this far out, so that a scene at its edge does not flap
_LEAST_DOOR_SIZE = 224  # it counts a queue better at 5 frames a second than the size below does at 10
_BLIND_POINTS = 20.0  # of error; a design for this camera may have given up fewer to hold its budget
_WINDOW_WEIGHT = 0.35  # of the newest window in the belief; single windows are noisy


class Policy:
    """Holds a belief over the scenarios, and averages the table by it."""

    def __init__(self, artifact: Artifact, name: PolicyName) -> None:
        table, scenarios = artifact.table, artifact.scene.scenarios
        self._artifact, self._name = artifact, name
        self._owners = {scenario: each for each in artifact.specialists for scenario in each.scenarios}
        self._specialist: Specialist | None = None  # of the scene at hand
        # The paper labels a scenario with the combo that misses fewest people.
        self._own = Experience(artifact, scenarios, (table.errors if name == "weighted" else table.misses).to_numpy())
        self._fallback: Experience | None = None
        self._fallback_thresholds = [0.0] * len(artifact.combos)  # less the combos' own
        if name == "weighted" and (fallback := artifact.fallback):
            self._fallback = Experience(artifact, fallback.scenarios, fallback.errors.to_numpy())
            self._fallback_thresholds = np.subtract(
                fallback.thresholds, [c.threshold for c in artifact.combos]
            ).tolist()
        self._away = 0.0  # from the design's own scenes, 0..1: the weight of the fallback
        self._adjustments = table.adjustments.to_numpy()
        self._radii = np.maximum([scenario.radius for scenario in scenarios], _LEAST_RADIUS)
        self._sizes = np.array([combo.size for combo in artifact.combos])
        self._general_door_combos = artifact.general_door_combos
        # A design that knows only doors has one way to choose a size, whatever the view.
        self._only_doors = bool((self._fallback or self._own).doors.all())
        self._take_view(door=self._only_doors)
        self._alike: Floats | None = None  # sums to the scene's familiarity, 0..1
        self._flow = np.zeros(len(scenarios))
        self._fitted = np.zeros(self._adjustments.shape[1:])
        self._crowd: Floats | None = None
        self.knows_camera = False
        self.scenario = 0
        self.strangeness = 0.0  # the distance to the nearest scenario, in its radii

    @property
    def familiar(self) -> bool:
        return bool(self._specialist) or (self._alike is not None and bool(self._alike.sum() >= 0.5))

    @property
    def grounds(self) -> str:
        if self.familiar or self._name != "weighted":
            return f"scenario {self.scenario}"
        if self.door:
            return "people who are seen from above or from near"
        return "an unfamiliar scene" if self._crowd is None else "people of this size and pace in an unfamiliar scene"

    def update(self, resemblance: Resemblance, crowd: Floats | None, *, door: bool = False) -> None:
        """`door` is what the people seen so far say of the view. A scene that the artifact knows outranks that."""
        unlike, nearest = _unlikeness(resemblance), resemblance.plain.argmin()
        distance = resemblance.plain[nearest] + resemblance.unexplained
        familiarity = _familiarity(distance, self._radii[nearest])
        weight = 1.0 if self._alike is None or resemblance.cut else _WINDOW_WEIGHT
        known = familiarity >= 0.5 and distance < _SAME_CAMERA
        self.knows_camera = bool(known or self._specialist or self._name != "weighted")
        if self._only_doors and not (door or self.knows_camera or crowd is None):
            crowd = crowd + _SLENDERNESS
        door = bool(self._own.doors[nearest]) if self.knows_camera else door or self._only_doors
        if door != self.door:
            self._take_view(door=door)
            weight = 1.0
        in_view = np.where(self._own.prior > 0, unlike, np.inf)
        weights = normalised(self._own.prior * np.exp(in_view.min() - in_view))
        alike = weights * familiarity
        self.strangeness += weight * (float(distance / self._radii[nearest]) - self.strangeness)
        self._alike = alike if self._alike is None else self._alike + weight * (alike - self._alike)
        if self._name != "weighted":
            self.scenario = int(resemblance.plain.argmin()) if self._name == "euclidean" else resemblance.nearest
            self._own.belief = np.eye(len(self._own.prior))[self.scenario]
            self._choose_specialist(self.scenario, resemblance)
            return
        self._flow += weight * (resemblance.flow - self._flow)
        self._crowd = crowd
        if self._choose_specialist(int(unlike.argmin()), resemblance):
            weight = 1.0
        if self._specialist:
            # Its errors were measured on its own scenarios alone, so only there can it be compared with the others.
            own = np.where(np.isin(np.arange(len(weights)), self._specialist.scenarios), unlike, np.inf)
            weights = normalised(self._own.lengths * np.exp(own.min() - own))
            self._own.belief, related = self._own.belief + weight * (weights - self._own.belief), 1.0
            self.scenario = int(self._own.belief.argmax())
        else:
            flows = np.where(self._own.prior > 0, self._flow, np.inf)
            self.scenario = int(self._alike.argmax() if self.familiar else flows.argmin())
            by_scene = _SCENE_TRUST * self._alike
            self._own.belief = by_scene + (1 - by_scene.sum()) * self._own.by_crowd(crowd)
            related = _familiarity(distance, max(self._radii[nearest], _RELATED_RADIUS))
        if self._fallback:
            self._fallback.belief = self._fallback.by_crowd(crowd)
            # Another camera is related to a wide scenario, and yet gains nothing from what suited that one.
            related = max(_familiarity(distance, _SITE_RADIUS), bool(self._specialist))
            self._away += weight * (1 - related - self._away)
        self._fitted += weight * (np.tensordot(related * weights, self._adjustments, 1) - self._fitted)

    def expected_errors(self, latencies: Floats) -> Floats:
        """Infinite for a specialist in a scene that is not its own."""
        # Smoothing credits a combo for other scenes, which would undo a specialist's measured lead.
        smooth = self._name == "weighted" and not self._specialist
        expected = self._own.expected_errors(latencies, self._crowd, knows_camera=self.knows_camera, smooth=smooth)
        if self._fallback:
            expected += self._away * (self._fallback.expected_errors(latencies, self._crowd) - expected)
        return np.where(self.runnable, expected, np.inf)

    def usable(self) -> Flags:
        """Of the runnable. At a door, a street detector or a tiny input misses people at any frame rate."""
        doors = self.runnable & self._artifact.door_combos & (self._sizes >= _LEAST_DOOR_SIZE)
        if not (self.door and doors.any()) or self._name != "weighted":
            return self.runnable
        errors = self.expected_errors(np.zeros(len(doors)))
        most = errors[doors].max() + _BLIND_POINTS * self.knows_camera
        return np.asarray(doors | (errors < most))

    @property
    def errors_on_small_people(self) -> Floats32:
        return (self._fallback or self._own).errors_on_small_people

    def adjustment(self, combo: int) -> Adjustment:
        threshold, *shape = self._fitted[combo].tolist()
        return Adjustment(threshold + self._away * self._fallback_thresholds[combo], *shape)

    def _take_view(self, *, door: bool) -> None:
        self.door = door
        for experience in filter(None, (self._own, self._fallback)):
            experience.take_view(door=door)
        self._allow()

    def _allow(self) -> None:
        runnable = self._artifact.runnable_in(self._specialist.scenarios[0] if self._specialist else None)
        for_streets = runnable & ~self._general_door_combos
        self.runnable = runnable if self.door or not for_streets.any() else for_streets

    def _choose_specialist(self, likest: int, resemblance: Resemblance) -> bool:
        """That of the likest scenario, if the scene is within its reach. Returns whether the choice has changed."""
        before, owner = self._specialist, self._owners.get(likest)
        if owner:
            reach = owner.reach * (_STAYING_REACH if owner is before and not resemblance.cut else 1)
            if resemblance.plain[list(owner.scenarios)].min() + resemblance.unexplained > reach:
                owner = None
        if owner is not before:
            self._specialist = owner
            self._allow()
        return owner is not before


def _unlikeness(resemblance: Resemblance) -> Floats:
    """The kernel sees only along two subspaces, so the plain distance vetoes scenarios far off in other ways."""
    flow, plain = resemblance.flow, resemblance.plain
    return np.asarray(flow / (statistics.median(flow.tolist()) + 1e-9) + 2 * plain / (plain.min() + _LEAST_RADIUS))


def _familiarity(distance: float, radius: float) -> float:
    return float(np.interp(distance / radius, (_FAMILIAR_RADII, _STRANGE_RADII), (1, 0)))
