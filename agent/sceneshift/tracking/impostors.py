"""What a street detector takes for people: snow and rain in a camera's own light, and reflections in a floor."""

import math

import numpy as np

from sceneshift.tracking.people import Observations
from sceneshift.values import Flags
from sceneshift.values.reflections import hanging

_MEMORY_SECONDS = 10.0
_MANY_FLASHES = 3.0  # in that time
_FLASHES_FOR_A_PERSON = 1.5  # a crowd has flashes too, as people show between each other
_SIGHTINGS_IN_CLUTTER = 4
_MEMORY_IN_CLUTTER_SECONDS = 1.0  # the id of somebody who is hidden for longer would go to a flake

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

    def suspect(self) -> None:
        self.add(max(round(2 * _MANY_FLASHES - self._flashes), 0), 0, 0.0)


def reflections(suspects: Observations, seen: Observations) -> Flags:
    """Which of the suspects hang from the feet of somebody who is seen half as surely, alone or with that person.

    Somebody whose track began on a box round both them and their reflection is no newcomer either.
    """
    alone, with_them = hanging(suspects.boxes, seen.boxes)
    tracked = ~(seen.boxes[:, :, None] == suspects.boxes[:, None]).all(0).any(1)
    as_sure = seen.scores >= _AS_SURE * suspects.scores[:, None]
    return np.asarray((as_sure & (alone | with_them | (tracked & hanging(seen.boxes, suspects.boxes)[1].T))).any(1))
