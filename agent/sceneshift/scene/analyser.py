"""Samples each window of video and says how far it is from every scenario."""

from dataclasses import replace

import numpy as np

from sceneshift.artifact.content import Scenario, SceneModel
from sceneshift.artifact.recipe import CUT_DISTANCE, RECIPES
from sceneshift.scene.features import describe
from sceneshift.scene.gfk import ScenarioBank
from sceneshift.scene.projection import Projection, feature_scales
from sceneshift.scene.subspace import Subspace, fit_subspace
from sceneshift.values import Floats32, Image, Resemblance
from sceneshift.values.clock import Clock
from sceneshift.values.thumbnails import changed_pixels, next_sample_after

_CHANGED_LEVELS = 14
_SAME_PICTURE = 0.1  # the share of a thumbnail that may change, as people pass through it
_SAME_COLOURS = 0.05
_MOST_REPEATS = 4  # of one answer, since a slow change of light stays under those limits


def scenario_subspace(scenario: Scenario) -> Subspace:
    """Rounding to int8 bent the basis, and principal angles need it orthonormal."""
    basis = scenario.basis.to_numpy().T.astype(float)
    return Subspace(scenario.mean.to_numpy().astype(float), np.linalg.qr(basis)[0] if basis.size else basis)


class SceneMatcher:
    """The stateless half, which is costly to build and can be shared between runs."""

    def __init__(self, model: SceneModel) -> None:
        self.model = model
        self.recipe = RECIPES[model.recipe]
        self.project = Projection(model.reductions)
        # Single precision is far finer than the stored int8, and halves the largest table that an agent holds.
        self.bank = ScenarioBank([scenario_subspace(scenario) for scenario in model.scenarios], np.float32)

        self._scales = feature_scales(self.recipe) if self.recipe.scales else None

    def __call__(self, features: Floats32) -> Resemblance:
        window, unexplained = fit_subspace(self.project(features), self.model.rank), 0.0
        if self._scales is not None:
            unexplained = max(self.distance(features.mean(0), self.project.mean) - float(window.mean @ window.mean), 0)
        return Resemblance(self.bank.distances(window), self.bank.plain_distances(window), unexplained)

    def distance(self, first: Floats32, second: Floats32) -> float:
        """Squared, between two frames' features or the last families of them. It is 0 where scales are not fixed."""
        return 0.0 if self._scales is None else float(np.square((first - second) * self._scales[-len(first) :]).sum())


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
        self._last: tuple[Image, Floats32 | None, Resemblance] | None = None
        self._last_sample: Floats32 | None = None
        self.needs_colours = matcher.recipe.has_colour

    def wants(self, number: int) -> bool:
        return number >= min(self._next_sample, self._window_end)

    def add(self, number: int, thumbnail: Image, colours: Floats32 | None = None) -> Resemblance | None:
        """Answers when a window closes. A run's first frame is a window of its own, and so is the first after a cut."""
        standing, cut = self._standing_answer(thumbnail, colours), False
        if not standing:
            self._repeats_left = 0
            cut = self._sample(describe(thumbnail) if colours is None else np.append(describe(thumbnail), colours))
        self._next_sample = next_sample_after(number)
        if number < self._window_end and not cut:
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
        self._last = thumbnail, colours, resemblance
        self._samples.clear()
        return replace(resemblance, cut=True) if cut else resemblance

    def _sample(self, features: Floats32) -> bool:
        """True at a cut, which drops the samples before it."""
        self._clock.charge("features")
        before, self._last_sample = self._last_sample, features
        cut = before is not None and self._match.distance(before, features) > CUT_DISTANCE
        self._samples = [features] if cut else [*self._samples, features]
        return cut

    def _standing_answer(self, thumbnail: Image, colours: Floats32 | None) -> Resemblance | None:
        if not (self._last and self._repeats_left):
            return None
        picture, its_colours, answer = self._last
        if (
            colours is not None
            and its_colours is not None
            and self._match.distance(colours, its_colours) > _SAME_COLOURS
        ):
            return None
        return answer if changed_pixels(thumbnail, picture, _CHANGED_LEVELS) < _SAME_PICTURE * thumbnail.size else None
