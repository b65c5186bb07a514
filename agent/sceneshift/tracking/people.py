"""What the tracker remembers of people, and how sure it is of them."""

from typing import NamedTuple

import numpy as np

from sceneshift.tracking.appearance import APPEARANCE_LENGTH
from sceneshift.tracking.kalman import BOX, STATE_ROWS, BoxFilter
from sceneshift.tracking.tuning import Tuning
from sceneshift.values import Flags, Floats, Ints

_WALKING_PACE = 0.8  # heights a second
_MOST_HURRY = 3.0
_PACE_SIGHTINGS, _PACE_SECONDS = 3, 3.0

_APPEARANCE = slice(STATE_ROWS, STATE_ROWS + APPEARANCE_LENGTH)
_FIRST_PLACE = slice(_APPEARANCE.stop, _APPEARANCE.stop + 2)
_ROWS = _FIRST_PLACE.stop + 9
(
    _FIRST_SEEN,
    _LAST_SEEN,
    _SCORE,
    _RECENT_MARGIN,  # this and the next are means of score minus threshold, which stay comparable across a switch
    _LIFETIME_MARGIN,
    _SIGHTINGS,
    _CONFIRMED,
    _MOVED,
    _ID,  # 0 until published
) = range(_FIRST_PLACE.stop, _ROWS)


class Observations(NamedTuple):
    boxes: Floats  # (4, n): centre x, centre y, width, height
    scores: Floats  # (n,)
    appearances: Floats  # (APPEARANCE_LENGTH, n)

    def take(self, which: Ints) -> "Observations":
        return Observations(self.boxes.take(which, 1), self.scores[which], self.appearances.take(which, 1))


class People:
    """One table with a column for each person, so that a step costs the same few NumPy calls for any crowd."""

    def __init__(self, tuning: Tuning) -> None:
        self.caution = 1.0  # of the detector that ran last
        self.least_sightings = 1  # before a newcomer is believed
        self._pace = _WALKING_PACE
        self.tune(tuning)
        self._hold(np.zeros((_ROWS, 0)))

    def tune(self, tuning: Tuning) -> None:
        self._tuning, self.filter = tuning, BoxFilter(tuning.noise)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def confirmed(self) -> Flags:
        return np.asarray(self._table[_CONFIRMED], bool)

    @property
    def credible(self) -> Flags:
        return np.asarray(self.confirmed & (self._table[_RECENT_MARGIN] >= -self._tuning.fading_margin))

    @property
    def may_coast(self) -> Flags:
        """A passer-by's flow would carry off a box on a seat, so under flow only those who were seen to move do."""
        walked = self._table[_MOVED] > 0 if self._tuning.flow_noise else True
        return np.asarray(walked & (self._table[_LIFETIME_MARGIN] >= self._tuning.coast_margin))

    def fixtures(self, time: float) -> Flags:
        table, tuning = self._table, self._tuning
        weak = (table[_MOVED] == 0) & (table[_LIFETIME_MARGIN] < self.caution * tuning.fixture_margin)
        return np.asarray(weak & (time - self.first_seen > tuning.fixture_seconds))

    def add(self, time: float, first: Observations, threshold: float) -> None:
        new, margins = np.zeros((_ROWS, len(first.scores))), first.scores - threshold
        self.filter.start(new[:STATE_ROWS], first.boxes)
        new[_APPEARANCE], new[_FIRST_PLACE], new[_SCORE] = first.appearances, first.boxes[:2], first.scores
        new[_FIRST_SEEN] = new[_LAST_SEEN] = time
        new[_RECENT_MARGIN] = new[_LIFETIME_MARGIN] = margins
        new[_SIGHTINGS] = 1
        new[_CONFIRMED] = (margins >= self.caution * self._tuning.sure_margin) & (self.least_sightings == 1)
        self._hold(np.concatenate([self._table, new], axis=1))

    def keep(self, stay: Flags) -> list[int]:
        """Forgets the others, and returns their published ids."""
        if np.count_nonzero(stay) == len(stay):
            return []
        ended = [int(number) for number in self.ids[~stay].tolist() if number]
        self._hold(self._table.compress(stay, 1))
        return ended

    def update(
        self, who: Ints, time: float, elapsed: float, seen: Observations, threshold: float, noise_factors: Floats
    ) -> None:
        tuning, table, margins = self._tuning, self._table.take(who, 1), seen.scores - threshold
        noise_factors = noise_factors * (threshold / seen.scores) ** tuning.weak_noise_power
        self.filter.correct(table[:STATE_ROWS], seen.boxes, noise_factors)
        table[_LAST_SEEN], table[_SCORE] = time, seen.scores
        table[_SIGHTINGS] += 1
        offsets = (seen.boxes if tuning.flow_noise else table[BOX])[:2] - table[_FIRST_PLACE]  # the flow drags a box
        table[_MOVED][np.hypot(offsets[0], offsets[1]) > tuning.fixture_reach * self.filter.heights(table[BOX])] = 1
        strong, share = margins >= 0, 1 / table[_SIGHTINGS]
        believed = strong & (table[_SIGHTINGS] >= self.least_sightings)
        if self.least_sightings > 1:  # a flake lifts a post over the threshold now and then
            believed &= (table[_MOVED] > 0) | (table[_LIFETIME_MARGIN] >= self.caution * tuning.fixture_margin)
        table[_CONFIRMED][believed] = 1
        follow = min(elapsed / tuning.appearance_seconds, 0.5) * strong
        np.copyto(table[_APPEARANCE], seen.appearances, where=np.isnan(table[_APPEARANCE]))
        table[_APPEARANCE] += follow * (seen.appearances - table[_APPEARANCE])
        weights = np.maximum(share, min(elapsed / tuning.score_seconds, 1))
        table[_RECENT_MARGIN] += weights * (margins - table[_RECENT_MARGIN])
        table[_LIFETIME_MARGIN] += np.maximum(share, weights / 20) * (margins - table[_LIFETIME_MARGIN])
        self._table[:, who] = table

    def learn_pace(self, time: float, elapsed: float) -> None:
        """Among runners, a newcomer is looked for further from where they were first seen."""
        states = self.states.compress((self.last_seen == time) & (self.sightings >= _PACE_SIGHTINGS), 1)
        if states.size:
            paces = np.hypot(states[4], states[5]) / states[3]
            self._pace += min(elapsed / _PACE_SECONDS, 1) * (float(np.sqrt(paces @ paces / len(paces))) - self._pace)
            self.filter.hurry = min(max(self._pace / _WALKING_PACE, 1) ** 2, _MOST_HURRY)

    def forget_appearances(self) -> None:
        """Each person is matched by place alone, until they are seen again."""
        self._table[_APPEARANCE] = np.nan

    def _hold(self, table: Floats) -> None:
        self._table = table
        self.states, self.boxes, self.appearances = table[:STATE_ROWS], table[BOX], table[_APPEARANCE]
        self.first_seen, self.last_seen = table[_FIRST_SEEN], table[_LAST_SEEN]
        self.scores, self.sightings, self.ids = table[_SCORE], table[_SIGHTINGS], table[_ID]
