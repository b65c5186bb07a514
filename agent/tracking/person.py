"""What the tracker remembers of one person, and how sure it is of them."""

import math
from typing import NamedTuple

from agent.boxes import iou
from agent.tracking.kalman import BoxFilter, Centred
from agent.tracking.tuning import Tuning
from agent.values import Box


class Sighting(NamedTuple):
    box: Centred
    score: float
    look: list[float]

    def overlap(self, other: Box) -> float:
        x, y, width, height = self.box
        return iou((x - width / 2, y - height / 2, width, height), other)


class Person:
    def __init__(self, time: float, first: Sighting, threshold: float, tuning: Tuning) -> None:
        self._tuning = tuning
        self.filter = BoxFilter(first.box, tuning.noise)
        self.first_seen = self.last_seen = time
        self.score, self.look = first.score, first.look
        # Means of score minus threshold, which stay comparable across a switch.
        self._recent_margin = self._lifetime_margin = first.score - threshold
        self._rooted_at: tuple[float, float] | None = first.box[:2]  # until it has moved
        self._sightings = 1
        self.confirmed = self._recent_margin >= tuning.sure_margin
        self.id = 0  # until published

    def is_fixture(self, time: float) -> bool:
        tuning = self._tuning
        doubtful = self._rooted_at is not None and self._lifetime_margin < tuning.fixture_margin
        return doubtful and time - self.first_seen > tuning.fixture_seconds

    def believed(self, time: float) -> bool:
        return self.confirmed and self._recent_margin >= -self._tuning.fading_margin and not self.is_fixture(time)

    def see(self, time: float, elapsed: float, sighting: Sighting, threshold: float, doubt: float = 1.0) -> None:
        tuning, margin = self._tuning, sighting.score - threshold
        self.filter.correct(sighting.box, doubt * (threshold / sighting.score) ** tuning.doubt_power)
        self.last_seen, self.score = time, sighting.score
        self._sightings += 1
        if margin >= 0:
            self.confirmed, follow = True, min(elapsed / tuning.look_seconds, 0.5)
            self.look = [old + follow * (new - old) for old, new in zip(self.look, sighting.look, strict=True)]
        weight = max(1 / self._sightings, min(elapsed / tuning.score_seconds, 1))
        self._recent_margin += weight * (margin - self._recent_margin)
        self._lifetime_margin += max(1 / self._sightings, weight / 20) * (margin - self._lifetime_margin)

    def notice_movement(self) -> None:
        reach = self._tuning.fixture_reach
        if self._rooted_at and math.dist(self.filter.centre, self._rooted_at) > reach * self.filter.box[3]:
            self._rooted_at = None
