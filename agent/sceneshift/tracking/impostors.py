"""What a street detector takes for people: snow and rain in a camera's own light, and reflections in a floor."""

import math

import numpy as np

from sceneshift.tracking.people import Observations
from sceneshift.values import Flags, Floats

_MEMORY_SECONDS = 10.0
_MANY_FLASHES = 3.0  # in that time
_FLASHES_FOR_A_PERSON = 1.5  # a crowd has flashes too, as people show between each other
_SIGHTINGS_IN_CLUTTER = 4
_MEMORY_IN_CLUTTER_SECONDS = 1.0  # the id of somebody who is hidden for longer would go to a flake

_IN_LINE = 0.12  # of a person's height
_JOINED = 0.25
_AS_SURE = 0.5


class Clutter:
    """Counts what is seen on one frame and gone on the next. While there is much, a newcomer is watched for longer."""

    def __init__(self) -> None:
        self._flashes = 0.0
        self.least_sightings, self.longest_memory = 1, math.inf

    def add(self, flashes: int, in_view: int, seconds: float) -> None:
        self._flashes = self._flashes * math.exp(-seconds / _MEMORY_SECONDS) + flashes
        cluttered = self._flashes >= _MANY_FLASHES + _FLASHES_FOR_A_PERSON * in_view
        self.least_sightings = _SIGHTINGS_IN_CLUTTER if cluttered else 1
        self.longest_memory = _MEMORY_IN_CLUTTER_SECONDS if cluttered else math.inf


def reflections(suspects: Observations, seen: Observations) -> Flags:
    """Which of the suspects hang from the feet of somebody who is seen half as surely, alone or with that person.

    Somebody whose track began on a box round both them and their reflection is no newcomer either.
    """
    alone, with_them = _hanging(suspects.boxes, seen.boxes)
    tracked = ~(seen.boxes[:, :, None] == suspects.boxes[:, None]).all(0).any(1)
    as_sure = seen.scores >= _AS_SURE * suspects.scores[:, None]
    return np.asarray((as_sure & (alone | with_them | (tracked & doubled(seen.boxes, suspects.boxes).T))).any(1))


def doubled(boxes: Floats, others: Floats) -> Flags:
    """For each pair: whether the first box fits the second together with its reflection."""
    return _hanging(boxes, others)[1]


def _hanging(mirrored: Floats, people: Floats) -> tuple[Flags, Flags]:
    """For each pair: whether the first box fits the reflection of the second, and whether it fits both together."""
    x, y, _, height = mirrored[:, :, None]
    below = (y - height / 2 - people[1]) / people[3]  # how far the box begins below their centre
    in_line, ratio = np.abs(x - people[0]) < _IN_LINE * people[3], height / people[3]
    alone = (np.abs(below - 0.5) < _JOINED) & (ratio < 1 + _JOINED)
    with_them = (np.abs(below + 0.5) < _JOINED) & (np.abs(ratio - 1.85) < 0.4)
    return in_line & alone, in_line & with_them
