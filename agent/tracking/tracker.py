"""Two-stage association over Kalman filters. Every lifetime is in seconds, since the detector's rate changes."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from agent.boxes import areas, intersections
from agent.tracking.appearance import LOOK_LENGTH, unlikeness
from agent.tracking.kalman import BoxFilters, Noise
from agent.values import Detections, Floats, Size, Track


@dataclass(frozen=True)
class Tuning:
    noise: Noise = field(default_factory=Noise)
    weak_share: float = 0.5  # of the threshold; weaker detections are ignored
    sure_margin: float = 0.1  # above the threshold; such a detection is published at first sight
    gate: float = 24.0  # the dearest match to a strong detection
    weak_gate: float = 12.0
    look_weight: float = 25.0
    look_seconds: float = 1.0  # how fast a remembered look follows the person
    doubt_power: float = 2.0  # how much less a weak detection's box is trusted
    coast_seconds: float = 0.25  # published without a detection, in plain view
    hidden_seconds: float = 1.0  # the same, behind somebody else
    hidden_cover: float = 0.5
    coast_share: float = 0.7  # and never for longer than this share of the time it was seen
    memory_seconds: float = 2.5  # its id waits this long for the person to reappear
    duplicate_cover: float = 0.8


@dataclass
class _Person:
    first_seen: float
    last_seen: float
    score: float
    id: int = 0  # 0 until confirmed


class Tracker:
    def __init__(self, tuning: Tuning | None = None) -> None:
        self._tuning = tuning or Tuning()
        self._filters = BoxFilters(self._tuning.noise)
        self._people: list[_Person] = []
        self._looks = np.empty((0, LOOK_LENGTH))
        self._ids = itertools.count(1)
        self._ended: list[int] = []
        self._time = 0.0
        self._size = (0, 0)

    @property
    def empty(self) -> bool:
        """Nobody is in view, suspected or remembered."""
        return not self._people

    def take_ended(self) -> list[int]:
        ended, self._ended = self._ended, []
        return ended

    def forget_all(self) -> None:
        self._keep([False] * len(self._people))

    def update(self, time: float, size: Size, detections: Detections, threshold: float) -> list[Track]:
        """The people to publish for a frame. `threshold` is the score at which this detector is to be believed."""
        tuning = self._tuning
        if size != self._size:
            self.forget_all()
        self._keep([self._time - p.last_seen < tuning.memory_seconds and time - p.last_seen < 5 for p in self._people])
        elapsed = max(time - self._time, 0.0)
        self._filters.predict(elapsed)
        self._time, self._size = time, size

        usable = detections.scores >= threshold * tuning.weak_share
        boxes, scores = detections.boxes[usable], detections.scores[usable]
        looks = np.zeros((len(boxes), LOOK_LENGTH)) if detections.looks is None else detections.looks[usable]
        strong = scores >= threshold
        matches = self._associate(boxes, looks, strong.tolist())
        if matches:
            rows, columns = np.array(list(matches.items())).T
            self._filters.correct(rows, boxes[columns], (threshold / scores[columns]) ** tuning.doubt_power)
            follow = min(elapsed / tuning.look_seconds, 0.5) * strong[columns, None]
            self._looks[rows] += follow * (looks[columns] - self._looks[rows])
            for row, column in matches.items():
                person = self._people[row]
                person.last_seen, person.score = time, float(scores[column])
                if not person.id and strong[column]:
                    person.id = next(self._ids)
            strong[columns] = False
        self._keep([bool(person.id) or person.last_seen == time for person in self._people])
        if strong.any():
            self._start(boxes[strong], scores[strong], looks[strong], threshold)
        return self._published()

    def _associate(self, boxes: Floats, looks: Floats, strong: list[bool]) -> dict[int, int]:
        """Person to detection: strong detections first, then weak ones for those left over, cheapest pair first."""
        tuning = self._tuning
        distances, vagueness = self._filters.surprise(boxes)
        costs = distances + vagueness[:, None] + tuning.look_weight * unlikeness(self._looks, looks)
        rows, columns = np.nonzero(costs < np.where(strong, tuning.gate, tuning.weak_gate))
        pairs = zip(costs[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
        matches: dict[int, int] = {}
        taken = set()
        for _, row, column in sorted(pairs, key=lambda p: (not strong[p[2]], not self._people[p[1]].id, p[0])):
            if row not in matches and column not in taken:
                matches[row] = column
                taken.add(column)
        return matches

    def _start(self, boxes: Floats, scores: Floats, looks: Floats, threshold: float) -> None:
        seen = self._filters.boxes[[person.last_seen == self._time for person in self._people]]
        new = intersections(boxes, seen).max(1, initial=0) < self._tuning.duplicate_cover * areas(boxes)
        self._filters.add(boxes[new])
        self._looks = np.vstack([self._looks, looks[new]])
        for score in scores[new].tolist():
            sure = score >= threshold + self._tuning.sure_margin
            self._people.append(_Person(self._time, self._time, score, next(self._ids) if sure else 0))

    def _keep(self, kept: list[bool]) -> None:
        if not all(kept):
            self._ended += [
                person.id for person, keep in zip(self._people, kept, strict=True) if person.id and not keep
            ]
            self._people = list(itertools.compress(self._people, kept))
            self._looks = self._looks[kept]
            self._filters.keep(np.array(kept))

    def _published(self) -> list[Track]:
        tuning, boxes = self._tuning, self._filters.boxes
        seen = [person.last_seen == self._time for person in self._people]
        covers = np.zeros(len(boxes)) if all(seen) else intersections(boxes, boxes[seen]).sum(1) / areas(boxes)
        tracks = []
        for person, box, velocity, cover in zip(
            self._people, boxes.tolist(), self._filters.velocities.tolist(), covers.tolist(), strict=True
        ):
            unseen = self._time - person.last_seen
            patience = tuning.hidden_seconds if cover > tuning.hidden_cover else tuning.coast_seconds
            patience = min(patience, tuning.coast_share * (person.last_seen - person.first_seen))
            inside = 0 < box[0] + box[2] / 2 < self._size[0] and 0 < box[1] + box[3] / 2 < self._size[1]
            if person.id and (unseen == 0 or (unseen <= patience and inside)):
                tracks.append(Track(person.id, tuple(box), tuple(velocity), person.score, unseen > 0))
        return tracks
