"""Two-stage association of detections with the people remembered."""

import itertools
import math
from collections.abc import Callable
from typing import TypeVar

from sceneshift.tracking.appearance import APPEARANCE_LENGTH, appearance_distance
from sceneshift.tracking.camera_motion import Motion
from sceneshift.tracking.person import Observation, Person
from sceneshift.tracking.tuning import Tuning
from sceneshift.values import Box, Detections, Floats, Size, Track
from sceneshift.values.boxes import shared_area

Lengths = TypeVar("Lengths", float, Floats)

_WALKING_ASPECT = 0.36
_LASTING_MOTION = 0.75  # the share of the camera's latest motion that is expected to go on
_LONGEST_GAP_SECONDS = 2.0  # beyond its memory, a track outlives no pause between frames longer than this


def steadied_width(width: Lengths, height: Lengths, pull: float = Tuning.aspect_pull) -> Lengths:
    """A detection's width as the tracker takes it."""
    steadied: Lengths = width ** (1 - pull) * (_WALKING_ASPECT * height) ** pull
    return steadied


class Tracker:
    def __init__(self, tuning: Tuning | None = None) -> None:
        self._tuning = tuning or Tuning()
        self._people: list[Person] = []
        self._ids = itertools.count(1)
        self._ended: list[int] = []
        self._time = 0.0
        self._size = (0, 0)

    @property
    def empty(self) -> bool:
        """Nobody is in view, suspected or remembered, fixtures aside."""
        return all(person.is_fixture(self._time) for person in self._people)

    def take_ended(self) -> list[int]:
        ended, self._ended = self._ended, []
        return ended

    def forget_all(self) -> None:
        self._keep(lambda _: False)

    def update(
        self, time: float, size: Size, detections: Detections, threshold: float, camera: Motion | None = None
    ) -> list[Track]:
        """The people to publish for a frame. `threshold` is the score at which this detector is to be is_credible."""
        if size != self._size:
            self.forget_all()
        elapsed = max(time - self._time, 0.0)
        horizon = max(self._time, time - _LONGEST_GAP_SECONDS) - self._tuning.memory_seconds
        self._keep(lambda person: person.last_seen > horizon)
        self._predict(elapsed, camera)
        self._time, self._size = time, size

        observations = self._observations(detections, threshold * self._tuning.weak_share)
        matches = self._associate(observations, threshold)
        for index, person in matches.items():
            person.update(time, elapsed, observations[index], threshold)
        unmatched = []
        for index, observation in enumerate(observations):
            if observation.score >= threshold and index not in matches:
                if owner := self._just_missed_at(observation, time - elapsed):
                    owner.update(time, elapsed, observation, threshold, self._tuning.reclaim_noise_factor)
                else:
                    unmatched.append(observation)
        self._keep(lambda person: person.confirmed or person.last_seen == time)
        in_view = [person.filter.box for person in self._people if person.last_seen == time]
        newcomers = [
            Person(time, observation, threshold, self._tuning)
            for observation in unmatched
            if all(observation.overlap(box) < self._tuning.duplicate_iou for box in in_view)
        ]
        self._people += newcomers
        return self._published(in_view + [person.filter.box for person in newcomers], camera)

    def _predict(self, elapsed: float, camera: Motion | None) -> None:
        braking = math.exp(-self._tuning.braking * elapsed)
        for person in self._people:
            person.filter.predict(elapsed)
            if person.last_seen != self._time:
                person.filter.slow(braking)
            if camera:
                person.filter.shift(camera.shift)

    def _observations(self, detections: Detections, least_score: float) -> list[Observation]:
        pull, scores = self._tuning.aspect_pull, detections.scores.tolist()
        appearances = (
            [[0.0] * APPEARANCE_LENGTH] * len(scores)
            if detections.appearances is None
            else detections.appearances.tolist()
        )
        return [
            Observation(
                (left + width / 2, top + height / 2, steadied_width(width, height, pull), height), score, appearance
            )
            for (left, top, width, height), score, appearance in zip(
                detections.boxes.tolist(), scores, appearances, strict=True
            )
            if score >= least_score and width > 0 and height > 0
        ]

    def _associate(self, observations: list[Observation], threshold: float) -> dict[int, Person]:
        """By observation: strong ones first, then weak ones for the people left over, the cheapest pair first."""
        tuning, boxes, pairs = self._tuning, [observation.box for observation in observations], []
        for row, person in enumerate(self._people):
            for index, box_cost in person.filter.match_costs(boxes, tuning.uncertainty_weight, tuning.gate):
                weak = observations[index].score < threshold
                gate = tuning.weak_gate if weak else tuning.gate
                if box_cost < gate:
                    cost = box_cost + tuning.appearance_weight * appearance_distance(
                        person.appearance, observations[index].appearance
                    )
                    if cost < gate:
                        pairs.append((weak, not person.confirmed, cost, row, index))
        matches: dict[int, Person] = {}
        taken = set()
        for _, _, _, row, index in sorted(pairs):
            if row not in taken and index not in matches:
                matches[index] = self._people[row]
                taken.add(row)
        return matches

    def _just_missed_at(self, observation: Observation, last_update: float) -> Person | None:
        """A pole or a neighbour can spoil a person's appearance or box for a few frames. They are nobody new."""
        since = last_update - self._tuning.reclaim_seconds
        missed = (person for person in self._people if person.id and since <= person.last_seen < self._time)
        nearest = max(missed, key=lambda person: observation.overlap(person.filter.box), default=None)
        return nearest if nearest and observation.overlap(nearest.filter.box) >= self._tuning.duplicate_iou else None

    def _keep(self, stays: Callable[[Person], bool]) -> None:
        kept = list(filter(stays, self._people))
        if len(kept) < len(self._people):
            self._ended += [person.id for person in self._people if person.id and not stays(person)]
            self._people = kept

    def _published(self, in_view: list[Box], camera: Motion | None) -> list[Track]:
        # The filters hold a person's own pace. A consumer needs the box's, which the camera carries along too.
        drift = [_LASTING_MOTION * distance / camera.seconds for distance in camera.shift] if camera else (0.0, 0.0)
        tracks = []
        for person in self._people:
            person.notice_movement()
            predicted = person.last_seen != self._time
            if person.is_credible(self._time) and (not predicted or self._still_there(person, in_view)):
                person.id = person.id or next(self._ids)
                across, down = person.filter.velocity
                velocity = (across + drift[0], down + drift[1])
                tracks.append(Track(person.id, person.filter.box, velocity, person.score, predicted))
        return tracks

    def _still_there(self, person: Person, in_view: list[Box]) -> bool:
        """Whether to publish somebody whom this frame did not show."""
        tuning, (x, y), unseen = self._tuning, person.filter.centre, self._time - person.last_seen
        inside = 0 < x < self._size[0] and 0 < y < self._size[1]
        if not inside or unseen > min(tuning.hidden_seconds, person.last_seen - person.first_seen):
            return False
        if unseen <= tuning.coast_seconds:
            return True
        box = person.filter.box
        return sum(shared_area(box, other) for other in in_view) > tuning.hidden_cover * box[2] * box[3]
