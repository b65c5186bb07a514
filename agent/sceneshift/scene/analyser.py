"""Samples each window of video and says how far it is from every scenario."""

import numpy as np

from sceneshift.artifact.content import Scenario, SceneModel
from sceneshift.scene.features import describe
from sceneshift.scene.gfk import ScenarioBank
from sceneshift.scene.projection import Projection
from sceneshift.scene.subspace import Subspace, fit_subspace
from sceneshift.values import Floats32, Image, Resemblance
from sceneshift.values.clock import Clock
from sceneshift.values.thumbnails import changed_pixels, next_sample_after

_CHANGED_LEVELS = 14
_SAME_PICTURE = 0.1  # the share of a thumbnail that may change, as people pass through it
_MOST_REPEATS = 4  # of one answer, since a slow change of light stays under those limits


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
    """With `may_repeat`, a window that shows the same picture as the last gets the same answer, which is free."""

    def __init__(self, matcher: SceneMatcher, clock: Clock, *, may_repeat: bool = False) -> None:
        self._match = matcher
        self._clock = clock
        self._samples: list[Floats32] = []
        self._next_sample = 0
        self._window_end = 0
        self._most_repeats = _MOST_REPEATS if may_repeat else 0
        self._repeats_left = 0
        self._last: tuple[Image, Resemblance] | None = None

    def wants(self, number: int) -> bool:
        return number >= min(self._next_sample, self._window_end)

    def add(self, number: int, thumbnail: Image) -> Resemblance | None:
        """Answers when a window closes. The very first frame is a window of its own, so that a run starts informed."""
        standing = self._standing_answer(thumbnail)
        if not standing:
            self._repeats_left = 0
            self._samples.append(describe(thumbnail))
            self._clock.charge("features")
        self._next_sample = next_sample_after(number)
        if number < self._window_end:
            return None
        window = self._match.model.window
        self._window_end = (number // window + 1) * window
        if standing:
            self._repeats_left -= 1
            return standing
        resemblance = self._match(np.array(self._samples))
        self._clock.charge("matching")
        # One frame has no subspace, so its answer is too rough to repeat.
        self._repeats_left = self._most_repeats if len(self._samples) > 1 else 0
        self._last = thumbnail, resemblance
        self._samples.clear()
        return resemblance

    def _standing_answer(self, thumbnail: Image) -> Resemblance | None:
        if not (self._last and self._repeats_left):
            return None
        picture, answer = self._last
        return answer if changed_pixels(thumbnail, picture, _CHANGED_LEVELS) < _SAME_PICTURE * thumbnail.size else None
