"""Decides which of the people remembered each observation shows."""

import numpy as np

from sceneshift.tracking import nearby
from sceneshift.tracking.appearance import APPEARANCE_LENGTH
from sceneshift.tracking.kalman import VELOCITY
from sceneshift.tracking.people import Observations, People
from sceneshift.tracking.tuning import Tuning
from sceneshift.values import Flags, Floats, Ints

Matches = dict[int, int]  # a person's index by the observation's

_CLEAR_SHARE = 0.5  # of the gate; most true matches cost less
_SHUFFLING_PACE = 0.3  # lengths a second, at which the way that somebody goes is half believed


def associate(people: People, seen: Observations, threshold: float, tuning: Tuning) -> Matches:
    """Strong observations first, then weak ones for the people left over, the cheapest pair first."""
    matches: Matches = {}
    weak, confirmed = seen.scores < threshold, people.confirmed

    def match(who: Ints, which: Ints, most: float) -> None:
        states, boxes = people.states.take(who, 1), seen.boxes.take(which, 1)
        ones, others, costs = people.filter.match_costs(states, boxes, tuning.uncertainty_weight, most)
        who, which = who[ones], which[others]
        looks = _appearance_distances(people.appearances.take(who, 1), seen.appearances.take(which, 1))
        costs += tuning.appearance_weight * np.fmax(looks, 0)  # a forgotten appearance, which is NaN, costs nothing
        if tuning.backward_weight:
            costs += tuning.backward_weight * _lengths_behind(states.take(ones, 1), boxes.take(others, 1))
        faint = weak[which]
        allowed = (costs < np.where(faint, min(tuning.weak_gate, most), most)).nonzero()[0]
        ranks = costs + most * (2 * faint + ~confirmed[who])
        _take_in_order(matches, who[allowed], which[allowed], ranks[allowed])

    if len(people) * len(weak) <= nearby.FEW_PAIRS:
        match(np.arange(len(people)), np.arange(len(weak)), tuning.gate)
        return matches
    # The result is the same, since each round's pairs come before the next's in the order. But somebody long unseen
    # could be anywhere nearby, and in this way is compared only with the few observations that nobody clearly owns.
    for able, wanted, most in (
        (confirmed, ~weak, _CLEAR_SHARE * tuning.gate),
        (np.ones_like(confirmed), ~weak, tuning.gate),
        (np.ones_like(confirmed), weak, min(tuning.weak_gate, tuning.gate)),
    ):
        if len(which := without(wanted, list(matches))):
            match(without(able, list(matches.values())), which, most)
    return matches


def reclaim(people: People, missed: Ints, seen: Observations, spare: Ints, least_iou: float) -> Matches:
    """Gives each spare observation to whoever it overlaps most, of the people just missed.

    A pole or a neighbour can spoil a person's appearance or box for a few frames. They are nobody new.
    """
    matches: Matches = {}
    if len(missed):
        ones, others, ious = nearby.overlapping(seen.boxes.take(spare, 1), people.boxes.take(missed, 1), least_iou)
        _take_in_order(matches, missed[others], spare[ones], ones - ious / 2)
    return matches


def without(wanted: Flags, taken: list[int]) -> Ints:
    """The indices of what is wanted and not taken."""
    left = wanted.copy()
    left[taken] = False
    return left.nonzero()[0]


def _lengths_behind(states: Floats, boxes: Floats) -> Floats:
    """Column by column. The next in a queue is as near as a box's own jumps, but is always where somebody came from."""
    velocities, lengths = states[VELOCITY], states[2:4].max(0)
    ways = velocities / (np.hypot(*velocities) + _SHUFFLING_PACE * lengths)
    return np.asarray(np.maximum(((states[:2] - boxes[:2]) * ways).sum(0), 0) / lengths)


def _appearance_distances(first: Floats, second: Floats) -> Floats:
    """`appearance_distance`, column by column."""
    return np.asarray(abs(first - second).sum(0) / ((first + second).sum(0) / 2 + 30 * APPEARANCE_LENGTH))


def _take_in_order(matches: Matches, who: Ints, which: Ints, ranks: Floats) -> None:
    order, taken = ranks.argsort(kind="stable"), set()
    for person, observation in zip(who[order].tolist(), which[order].tolist(), strict=True):
        if person not in taken and observation not in matches:
            matches[observation] = person
            taken.add(person)
