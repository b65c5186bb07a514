"""Follows people from frame to frame: who is new, who is forgotten, and who is published."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from sceneshift.tracking.appearance import APPEARANCE_LENGTH
from sceneshift.tracking.association import Matches, associate, reclaim, without
from sceneshift.tracking.camera_motion import Motion
from sceneshift.tracking.dummies import Dummies
from sceneshift.tracking.flow import Flow, Glimpse
from sceneshift.tracking.impostors import Clutter, reflections
from sceneshift.tracking.kalman import VELOCITY
from sceneshift.tracking.nearby import overlapping, shared_areas
from sceneshift.tracking.people import Observations, People
from sceneshift.tracking.tuning import Tuning, for_doors
from sceneshift.values import Detections, Flags, Floats, Ints, Size, Track

Lengths = TypeVar("Lengths", float, Floats)

_WALKING_ASPECT = 0.36
_NEAR_SIDE = 0.15  # a box's longer side, over the root of the frame's area
_STANDING_PACE = 0.3  # of a box's longer side in a second
_LASTING_MOTION = 0.75  # the share of the camera's latest motion that is expected to go on
_SURE_FLOW_SECONDS, _LONGEST_FLOW_SECONDS = 0.08, 0.3  # between two frames
_SUCCESSOR_SECONDS, _SUCCESSOR_COVER = 0.15, 0.5
_LONGEST_GAP_SECONDS = 2.0  # beyond its memory, a track outlives no pause between frames longer than this


def steadied_width(width: Lengths, height: Lengths, pull: float = Tuning.aspect_pull) -> Lengths:
    """A detection's width as the tracker takes it."""
    steadied: Lengths = width ** (1 - pull) * (_WALKING_ASPECT * height) ** pull
    return steadied


def _lowered(threshold: float, tuning: Tuning, detections: Detections, size: Size) -> float:
    far, near = tuning.highest_thresholds
    if threshold <= near:
        return threshold
    longest = detections.boxes[detections.scores >= tuning.weak_share * threshold, 2:].max(initial=0)
    return near if longest > _NEAR_SIDE * math.sqrt(size[0] * size[1]) else min(threshold, far)


class Tracker:
    def __init__(self, tuning: Tuning | None = None) -> None:
        self._tuning = self._street = tuning or Tuning()
        self._door = for_doors(self._street)
        self._people = People(self._tuning)
        self._last_id = 0
        self._ended: list[int] = []
        self._time = self._busiest_at = 0.0
        self._most_in_view = 0
        self._size = (0, 0)
        self._flow, self._clutter, self._dummies = Flow(), Clutter(), Dummies()
        self._glimpse: Glimpse | None = None
        self.by_flow = False  # the latest step of each track was that of its pixels
        self.empty = True  # nobody is in view, suspected or remembered, fixtures aside

    def expect(self, *, door: bool) -> None:
        """Whether the next detections are the door detector's, which boxes what shows of people any way up."""
        if (tuning := self._door if door else self._street) is not self._tuning:
            self._tuning = tuning
            self._people.tune(tuning)

    @property
    def sought(self) -> Floats:
        """The boxes of all whom it has lately seen, whether or not they are published."""
        boxes = self._people.boxes.T[self._seen_lately()]
        boxes[:, :2] -= boxes[:, 2:] / 2
        return boxes

    @property
    def somebody_stands(self) -> bool:
        """Of those who are `sought`. A newcomer does, until their pace is known."""
        states = self._people.states.compress(self._seen_lately(), 1)
        return bool((np.hypot(*states[VELOCITY]) < _STANDING_PACE * states[2:4].max(0)).any())

    def suspect_clutter(self) -> None:
        """For some seconds, a newcomer is watched for longer."""
        self._clutter.suspect()

    def take_ended(self) -> list[int]:
        ended, self._ended = self._ended, []
        return ended

    def forget_all(self) -> None:
        self._ended += self._people.keep(np.zeros(len(self._people), bool))
        self.empty = True

    def update(
        self,
        time: float,
        size: Size,
        detections: Detections,
        threshold: float,
        camera: Motion | None = None,
        caution: float = 1.0,
        glimpse: Glimpse | None = None,
    ) -> list[Track]:
        """The people to publish for a frame. `threshold` is the score at which this detector is to be believed."""
        if size != self._size:
            self.forget_all()
            self._dummies.forget()
        people, tuning, elapsed = self._people, self._tuning, max(time - self._time, 0.0)
        threshold = _lowered(threshold, tuning, detections, size)
        memory = min(tuning.memory_seconds, self._clutter.longest_memory)
        self._forget_until(max(self._time, time - _LONGEST_GAP_SECONDS) - memory)
        if camera and camera.relit:
            people.forget_appearances()
            camera = self._glimpse = None
        camera = camera if tuning.follows_camera else None
        if glimpse:
            self._dummies.watch(glimpse.thumbnail)
        self._follow_flow(elapsed, glimpse)
        self._predict(elapsed, camera)
        before = self._time
        self._time, self._size, people.caution = time, size, caution

        if not len(people) and not np.count_nonzero(detections.scores >= threshold):
            self.empty = True
            self._clutter.add(0, 0, elapsed)
            return []
        seen = self._observations(detections, threshold * tuning.weak_share)
        if len(seen.scores) >= self._most_in_view or time - self._busiest_at > tuning.memory_seconds:
            self._most_in_view, self._busiest_at = len(seen.scores), time
        unknown = self._recognise(seen, elapsed, threshold)
        if not tuning.noise.any_way_up:
            people.learn_pace(time, elapsed)
        flashes = np.count_nonzero((people.sightings == 1) & (people.last_seen == before))
        self._clutter.add(int(flashes), int(np.count_nonzero(people.last_seen == time)), elapsed)
        people.least_sightings = self._clutter.least_sightings if tuning.wary else 1
        self._ended += people.keep(people.confirmed | (people.last_seen == time))
        if unknown:
            self._add_newcomers(seen.take(np.array(unknown)), seen, threshold)
        return self._published(camera)

    def _forget_until(self, horizon: float) -> None:
        people, tuning = self._people, self._tuning
        most = max(tuning.most_remembered, tuning.remembered_crowds * self._most_in_view)
        stay = people.last_seen > horizon
        if len(people) > most:
            stay[people.last_seen.argsort(kind="stable")[:-most]] = False
        self._ended += people.keep(stay)

    def _follow_flow(self, elapsed: float, glimpse: Glimpse | None) -> None:
        people, noise, before, self._glimpse = self._people, self._tuning.flow_noise, self._glimpse, glimpse
        self.by_flow = False
        if before and glimpse and noise and len(people) and 0 < elapsed < _LONGEST_FLOW_SECONDS:
            self.by_flow = True
            shifts = self._flow.shifts(before, glimpse, people.boxes, self._size)
            deviation = noise * max(elapsed / _SURE_FLOW_SECONDS, 1) ** 2
            people.filter.correct_velocity(people.states, shifts / elapsed, deviation, elapsed)

    def _predict(self, elapsed: float, camera: Motion | None) -> None:
        people = self._people
        if self._tuning.edge_wander:
            people.filter.loosen_at_edges(people.states, self._size, self._tuning.edge_wander, elapsed)
        people.filter.predict(people.states, elapsed)
        people.filter.slow(people.states, people.last_seen != self._time, math.exp(-self._tuning.braking * elapsed))
        if camera:
            people.filter.shift(people.states, camera.shift)

    def _observations(self, detections: Detections, least_score: float) -> Observations:
        boxes = detections.boxes.T
        usable = (detections.scores >= least_score) & (np.minimum(boxes[2], boxes[3]) > 0) & np.isfinite(boxes).all(0)
        which = usable.nonzero()[0]
        boxes = boxes.take(which, 1).astype(np.float64, copy=False)
        boxes[:2] += boxes[2:] / 2
        boxes[2] = steadied_width(boxes[2], boxes[3], self._tuning.aspect_pull)
        looks = detections.appearances
        appearances = np.zeros((APPEARANCE_LENGTH, len(which))) if looks is None else looks.T.take(which, 1)
        return Observations(boxes, detections.scores[which].astype(np.float64, copy=False), appearances)

    def _recognise(self, seen: Observations, elapsed: float, threshold: float) -> list[int]:
        """Updates the people who are seen again. Returns the strong observations that show none of them."""
        people, tuning, time = self._people, self._tuning, self._time
        if tuning.flow_noise and elapsed >= _LONGEST_FLOW_SECONDS:  # a door's narrow gates rely on the flow
            tuning = replace(tuning, gate=self._street.gate, weak_gate=self._street.weak_gate)
        matches = associate(people, seen, threshold, tuning) if len(people) and len(seen.scores) else {}
        spare = [index for index in (seen.scores >= threshold).nonzero()[0].tolist() if index not in matches]
        reclaimed: Matches = {}
        if spare:
            lately = (time - elapsed - tuning.reclaim_seconds <= people.last_seen) & (people.last_seen < time)
            missed = without(lately & (people.ids > 0), list(matches.values()))
            reclaimed = reclaim(people, missed, seen, np.array(spare), tuning.duplicate_iou)
        if both := matches | reclaimed:
            which, who = np.array([list(both), list(both.values())])
            noise_factors = np.array([1.0] * len(matches) + [tuning.reclaim_noise_factor] * len(reclaimed))
            people.update(who, time, elapsed, seen.take(which), threshold, noise_factors)
        return [index for index in spare if index not in reclaimed]

    def _add_newcomers(self, unknown: Observations, seen: Observations, threshold: float) -> None:
        duplicates, _, _ = overlapping(unknown.boxes, self._in_view(), self._tuning.duplicate_iou)
        real = ~reflections(unknown, seen) if self._tuning.wary else np.ones(len(unknown.scores), bool)
        if len(new := without(real, duplicates.tolist())):
            self._people.add(self._time, unknown.take(new), threshold)

    def _seen_lately(self) -> Flags:
        return np.asarray(self._time - self._people.last_seen <= self._tuning.hidden_seconds)

    def _in_view(self) -> Floats:
        return self._people.boxes.compress(self._people.last_seen == self._time, 1)

    def _published(self, camera: Motion | None) -> list[Track]:
        people = self._people
        fixtures = people.fixtures(self._time) | self._on_dummies()
        self.empty = np.count_nonzero(fixtures) == len(people)
        shown, unseen = people.credible & ~fixtures, self._time - people.last_seen
        shown &= unseen <= np.minimum(self._tuning.hidden_seconds, people.last_seen - people.first_seen)
        if len(missed := (shown & (unseen != 0)).nonzero()[0]):
            shown[missed] = self._still_there(missed, unseen[missed]) & people.may_coast[missed]
        who = shown.nonzero()[0]
        for person in who[people.ids[who] == 0].tolist():
            people.ids[person] = self._last_id = self._last_id + 1
        # The filters hold a person's own pace. A consumer needs the box's, which the camera carries along too.
        drift = [_LASTING_MOTION * distance / camera.seconds for distance in camera.shift] if camera else (0.0, 0.0)
        return [
            Track(int(id_), (x - w / 2, y - h / 2, w, h), (dx + drift[0], dy + drift[1]), score, ago != 0)
            for id_, x, y, w, h, dx, dy, score, ago in zip(
                people.ids[who].tolist(),
                *people.states[: VELOCITY.stop].take(who, 1).tolist(),
                people.scores[who].tolist(),
                unseen[who].tolist(),
                strict=True,
            )
        ]

    def _on_dummies(self) -> Flags:
        people, found = self._people, np.zeros(len(self._people), bool)
        if self._dummies.attentive(self._time):
            lately = self._seen_lately()
            speeds = np.hypot(*people.states[VELOCITY])[lately]
            found[lately], standing = self._dummies.among(self._time, self.sought, speeds, self._size)
            # Its track ends, or it would never leave its zone. Somebody who passes in front of it keeps theirs.
            retired = lately.nonzero()[0][standing]
            self._ended += [int(number) for number in people.ids[retired].tolist() if number]
            people.ids[retired] = 0
        return found

    def _still_there(self, who: Ints, unseen: Floats) -> Flags:
        """Whether to publish people whom this frame did not show: for a moment, or while others hide them."""
        boxes = self._people.boxes.take(who, 1)
        x, y, width, height = boxes
        hidden, before, shared = shared_areas(boxes, self._in_view())
        covered = np.bincount(hidden, shared, len(who)) > self._tuning.hidden_cover * width * height
        inside = (np.minimum(x, y) > 0) & (x < self._size[0]) & (y < self._size[1])
        if self._tuning.flow_noise:
            # A track that began on them as they were lost is theirs, and the flow would carry both over a line.
            began = self._people.first_seen[self._people.last_seen == self._time][before]
            successive = began > (self._time - unseen - _SUCCESSOR_SECONDS)[hidden]
            inside[hidden[successive & (shared >= (_SUCCESSOR_COVER * width * height)[hidden])]] = False
        return np.asarray(inside & (covered | (unseen <= self._tuning.coast_seconds)))
