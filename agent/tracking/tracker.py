"""Two-stage association over Kalman filters. Every lifetime is in seconds, since the detector's rate changes."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from agent.boxes import areas, centres, intersections, ious
from agent.tracking.appearance import LOOK_LENGTH, unlikeness
from agent.tracking.kalman import BoxFilters, Noise
from agent.values import Detections, Floats, Size, Track

_WALKING_ASPECT = 0.36
_LONGEST_GAP_SECONDS = 2.0  # beyond its memory, a track outlives no pause between frames longer than this


@dataclass(frozen=True)
class Tuning:
    noise: Noise = field(default_factory=Noise)
    weak_share: float = 0.4  # of the threshold; weaker detections are ignored
    sure_margin: float = 0.15  # above the threshold; such a detection is published at first sight
    fading_margin: float = 0.06  # below the threshold; a track whose mean score sinks there is withheld
    score_seconds: float = 0.5  # the span of that mean
    # Signs and posts score just above the threshold. What has never moved must do better than that, on average.
    fixture_margin: float = 0.1
    fixture_seconds: float = 1.0
    fixture_reach: float = 0.25  # in heights; a box that has been further from its first has moved
    gate: float = 27.0  # the dearest match to a strong detection
    weak_gate: float = 13.0
    vagueness_weight: float = 0.8
    look_weight: float = 48.0
    look_seconds: float = 1.7  # how fast a remembered look follows the person
    doubt_power: float = 2.2  # how much less a weak detection's box is trusted
    aspect_pull: float = 0.25  # how far a box's width is drawn to a walking person's, since limbs swing
    braking: float = 0.5  # the rate at which an unseen person is assumed to slow down
    coast_seconds: float = 0.14  # published without a detection, in plain view
    hidden_seconds: float = 1.2  # the same, behind somebody else; and never for longer than it was seen
    hidden_cover: float = 0.5
    memory_seconds: float = 4.0  # its id waits this long for the person to reappear
    duplicate_iou: float = 0.45  # a detection that overlaps a tracked person so much starts no track


@dataclass
class _Person:
    first_seen: float
    last_seen: float
    score: float
    margin: float  # the recent mean of score minus threshold, which stays comparable across a switch
    rooted_at: tuple[float, float] | None  # its first centre, until it has moved
    lifetime_margin: float
    sightings: int = 1
    id: int = 0  # 0 until published
    confirmed: bool = False


def steadied(boxes: Floats, pull: float = Tuning.aspect_pull) -> Floats:
    """Detections' boxes as the tracker takes them."""
    widths = boxes[:, 2] ** (1 - pull) * (_WALKING_ASPECT * boxes[:, 3]) ** pull
    boxes = boxes.copy()
    boxes[:, 0] += (boxes[:, 2] - widths) / 2
    boxes[:, 2] = widths
    return boxes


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
        """Nobody is in view, suspected or remembered, fixtures aside."""
        return all(map(self._is_fixture, self._people))

    def take_ended(self) -> list[int]:
        ended, self._ended = self._ended, []
        return ended

    def forget_all(self) -> None:
        self._keep([False] * len(self._people))

    def update(
        self, time: float, size: Size, detections: Detections, threshold: float, camera_shift: Floats | None = None
    ) -> list[Track]:
        """The people to publish for a frame. `threshold` is the score at which this detector is to be believed."""
        tuning = self._tuning
        if size != self._size:
            self.forget_all()
        elapsed = max(time - self._time, 0.0)
        horizon = max(self._time, time - _LONGEST_GAP_SECONDS) - tuning.memory_seconds
        self._keep([person.last_seen > horizon for person in self._people])
        self._filters.predict(elapsed)
        if not all(seen := self._seen()):
            self._filters.slow([not is_seen for is_seen in seen], math.exp(-tuning.braking * elapsed))
        if camera_shift is not None:
            self._filters.shift(camera_shift)
        self._time, self._size = time, size

        usable = detections.scores >= threshold * tuning.weak_share
        boxes, scores = steadied(detections.boxes[usable], tuning.aspect_pull), detections.scores[usable]
        looks = np.zeros((len(boxes), LOOK_LENGTH)) if detections.looks is None else detections.looks[usable]
        strong = scores >= threshold
        if matches := self._associate(boxes, looks, strong.tolist()):
            rows, columns = np.array([list(matches), list(matches.values())])
            self._filters.correct(rows, boxes[columns], (threshold / scores[columns]) ** tuning.doubt_power)
            follow = min(elapsed / tuning.look_seconds, 0.5) * strong[columns, None]
            self._looks[rows] += follow * (looks[columns] - self._looks[rows])
            for row, score in zip(matches, scores[columns].tolist(), strict=True):
                self._sighted(self._people[row], score, threshold, elapsed)
            strong[columns] = False
        self._keep([person.confirmed or person.last_seen == time for person in self._people])
        if strong.any():
            self._start(boxes[strong], scores[strong], looks[strong], threshold)
        return self._published()

    def _seen(self) -> list[bool]:
        return [person.last_seen == self._time for person in self._people]

    def _is_fixture(self, person: _Person) -> bool:
        old = self._time - person.first_seen > self._tuning.fixture_seconds
        return old and person.rooted_at is not None and person.lifetime_margin < self._tuning.fixture_margin

    def _sighted(self, person: _Person, score: float, threshold: float, elapsed: float) -> None:
        person.last_seen, person.score = self._time, score
        person.sightings += 1
        person.confirmed |= score >= threshold
        weight = max(1 / person.sightings, min(elapsed / self._tuning.score_seconds, 1))
        person.margin += weight * (score - threshold - person.margin)
        person.lifetime_margin += max(1 / person.sightings, weight / 20) * (score - threshold - person.lifetime_margin)

    def _associate(self, boxes: Floats, looks: Floats, strong: list[bool]) -> dict[int, int]:
        """Person to detection: strong detections first, then weak ones for those left over, cheapest pair first."""
        tuning = self._tuning
        distances, vagueness = self._filters.surprise(boxes)
        costs = (
            distances
            + tuning.vagueness_weight * vagueness[:, None]
            + tuning.look_weight * unlikeness(self._looks, looks)
        )
        rows, columns = np.nonzero(costs < np.where(strong, tuning.gate, tuning.weak_gate))
        pairs = zip(costs[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
        matches: dict[int, int] = {}
        taken = set()
        for _, row, column in sorted(pairs, key=lambda p: (not strong[p[2]], not self._people[p[1]].confirmed, p[0])):
            if row not in matches and column not in taken:
                matches[row] = column
                taken.add(column)
        return matches

    def _start(self, boxes: Floats, scores: Floats, looks: Floats, threshold: float) -> None:
        tuning = self._tuning
        new = ious(boxes, self._filters.boxes[self._seen()]).max(1, initial=0) < tuning.duplicate_iou
        self._filters.add(boxes[new])
        self._looks = np.vstack([self._looks, looks[new]])
        for score, centre in zip(scores[new].tolist(), centres(boxes[new]).tolist(), strict=True):
            margin = score - threshold
            self._people.append(
                _Person(
                    self._time, self._time, score, margin, tuple(centre), margin, confirmed=margin >= tuning.sure_margin
                )
            )

    def _keep(self, kept: list[bool]) -> None:
        if not all(kept):
            self._ended += [
                person.id for person, keep in zip(self._people, kept, strict=True) if person.id and not keep
            ]
            self._people = list(itertools.compress(self._people, kept))
            self._looks = self._looks[kept]
            self._filters.keep(np.array(kept))

    def _published(self) -> list[Track]:
        tuning, boxes, seen = self._tuning, self._filters.boxes, self._seen()
        covers = np.zeros(len(boxes)) if all(seen) else intersections(boxes, boxes[seen]).sum(1) / areas(boxes)
        tracks = []
        for person, box, velocity, cover in zip(
            self._people, boxes.tolist(), self._filters.velocities.tolist(), covers.tolist(), strict=True
        ):
            centre = (box[0] + box[2] / 2, box[1] + box[3] / 2)
            if person.rooted_at and math.dist(centre, person.rooted_at) > tuning.fixture_reach * box[3]:
                person.rooted_at = None
            if not person.confirmed or person.margin < -tuning.fading_margin or self._is_fixture(person):
                continue
            if unseen := self._time - person.last_seen:
                patience = tuning.hidden_seconds if cover > tuning.hidden_cover else tuning.coast_seconds
                inside = 0 < centre[0] < self._size[0] and 0 < centre[1] < self._size[1]
                if not inside or unseen > min(patience, person.last_seen - person.first_seen):
                    continue
            person.id = person.id or next(self._ids)
            tracks.append(Track(person.id, tuple(box), tuple(velocity), person.score, unseen > 0))
        return tracks
