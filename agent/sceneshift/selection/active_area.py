"""The part of a fixed camera's picture that can hold anybody: where something moves, or somebody is tracked."""

import math

import numpy as np

from sceneshift.selection.view import Movement
from sceneshift.values import Flags, Floats

_WHOLE_FRAME_SECONDS = 0.9  # somebody too small or too slow to change a thumbnail waits no longer


class ActiveArea:
    def __init__(self) -> None:
        self._whole_at = -math.inf
        self._people = self._still = np.empty((0, 4))

    def whole_is_due(self, time: float) -> bool:
        return time - self._whole_at >= _WHOLE_FRAME_SECONDS

    def wanted(self, movement: Movement) -> Flags:
        """As a thumbnail's pixels."""
        return np.asarray(movement.changed | movement.covered_by(self._people))

    def moving(self, movement: Movement) -> Flags:
        """The same without those who are still, for a probe in which only movers count."""
        return np.asarray(movement.changed | movement.covered_by(movement.within(self._people)))

    def add(self, time: float, sought: Floats, sighted: Floats, movement: Movement, *, whole: bool) -> Floats:
        """Returns the sightings and the still ones of the last whole frame, who must stay blurred when left out."""
        moves = movement.holds(sighted)
        self._people = np.vstack([sought, sighted[moves]])
        if not whole:
            return np.vstack([sighted, self._still])
        self._whole_at, self._still = time, sighted[~moves]
        return sighted
