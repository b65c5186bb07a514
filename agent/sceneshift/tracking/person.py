"""What the tracker remembers of one person, and how sure it is of them."""

import math
from typing import NamedTuple

from sceneshift.tracking.kalman import BoxFilter, Centred
from sceneshift.tracking.tuning import Tuning
from sceneshift.values import Box
from sceneshift.values.boxes import iou


class Observation(NamedTuple):
    box: Centred
    score: float
    appearance: list[float]

    def overlap(self, other: Box) -> float:
        x, y, width, height = self.box
        return iou((x - width / 2, y - height / 2, width, height), other)


class Person:
    def __init__(self, time: float, first: Observation, threshold: float, tuning: Tuning) -> None:
        self._tuning = tuning
        self.filter = BoxFilter(first.box, tuning.noise)
        self.first_seen = self.last_seen = time
        self.score, self.appearance = first.score, first.appearance
        # Means of score minus threshold, which stay comparable across a switch.
        self._recent_margin = self._lifetime_margin = first.score - threshold
        self._first_place: tuple[float, float] | None = first.box[:2]  # until it has moved
        self._observations = 1
        self.confirmed = self._recent_margin >= tuning.sure_margin
        self.id = 0  # until published

    def is_fixture(self, time: float) -> bool:
        tuning = self._tuning
        weak = self._first_place is not None and self._lifetime_margin < tuning.fixture_margin
        return weak and time - self.first_seen > tuning.fixture_seconds

    def is_credible(self, time: float) -> bool:
        return self.confirmed and self._recent_margin >= -self._tuning.fading_margin and not self.is_fixture(time)

    def update(
        self, time: float, elapsed: float, observation: Observation, threshold: float, noise_factor: float = 1.0
    ) -> None:
        tuning, margin = self._tuning, observation.score - threshold
        self.filter.correct(observation.box, noise_factor * (threshold / observation.score) ** tuning.weak_noise_power)
        self.last_seen, self.score = time, observation.score
        self._observations += 1
        if margin >= 0:
            self.confirmed, follow = True, min(elapsed / tuning.appearance_seconds, 0.5)
            self.appearance = [
                old + follow * (new - old) for old, new in zip(self.appearance, observation.appearance, strict=True)
            ]
        weight = max(1 / self._observations, min(elapsed / tuning.score_seconds, 1))
        self._recent_margin += weight * (margin - self._recent_margin)
        self._lifetime_margin += max(1 / self._observations, weight / 20) * (margin - self._lifetime_margin)

    def notice_movement(self) -> None:
        reach = self._tuning.fixture_reach
        if self._first_place and math.dist(self.filter.centre, self._first_place) > reach * self.filter.box[3]:
            self._first_place = None
