"""Finds which way is up for a street camera on its side or upside down, which would miss four people in five."""

import numpy as np

from sceneshift.selection.view import share_kept, votes
from sceneshift.values import Floats, Size
from sceneshift.values.boxes import areas, centres, intersections
from sceneshift.values.turns import turned_boxes, turned_size

_SLENDER = 1.7  # a walker's length over their width, at least, when they are seen from the side
_SUSPECTS = 6  # sightings that call for a trial, if they are most of those since the last
_SUSPECT_SHARE = 0.6
_ROUNDS = 3  # of the four turns, in a trial
_LEAD = 2.0  # of the winner over the next
# Above the threshold, on average. A street detector that barely sees a door's people must not take over there.
_LEAST_MARGIN = 0.15
_LEAST_FOUND, _PLACES_KEPT = 6, 60
# Under a fisheye, people in one part of the picture also lie one way. They do not all across it.
_LEAST_SPREAD = 0.3
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 5.0, 3600.0


class Orientation:
    """The door detector sees people any way up, and raises the suspicion. A street detector then tries each turn."""

    def __init__(self, turns: int = 0) -> None:
        self.turns = turns  # quarter turns that set the picture upright
        self._sightings = self._suspects = 0
        self._door_leads = [0.0, 0.0]  # votes for a door less those for a street, after an even and an odd turn
        self._probes: int | None = None  # of the trial under way
        self._found: list[list[tuple[float, float]]] = []  # for each turn: scores above the threshold, and places
        self._leader: tuple[int, list[float]] = turns, []  # the turn that has lately won, and its places
        self._served = True  # walkers have been found this way up since the last unclear trial
        self._pause, self._paused_until = _FIRST_PAUSE_SECONDS, 0.0

    def wanted(self, time: float) -> int | None:
        """The turn to try next, during a trial. One that has won and is not yet proven needs no new suspicion."""
        if self._probes is None and self._leader[0] != self.turns and time >= self._paused_until:
            self._probes, self._found = 0, [[], [], [], []]
        return None if self._probes is None else self._probes % 4

    def add_sightings(self, time: float, boxes: Floats, upright_tracks: Floats, size: Size) -> None:
        """The door detector's moving people, and the boxes of those whom a street detector is tracking."""
        self._served |= len(upright_tracks) > 0
        for turns, lead in enumerate(self._door_leads):
            cast = votes(turned_boxes(boxes, size, turns), turned_size(size, turns))[:, 0]
            self._door_leads[turns] = lead * share_kept(len(cast)) + 2 * np.count_nonzero(cast) - len(cast)
        if self._probes is not None or time < self._paused_until:
            return
        slender = boxes[:, 2:].max(1) > _SLENDER * boxes[:, 2:].min(1)
        untracked = intersections(boxes, upright_tracks).max(1, initial=0) < 0.5 * areas(boxes)
        self._sightings += len(boxes)
        self._suspects += int(np.count_nonzero(slender & untracked))
        if self._suspects >= max(_SUSPECTS, _SUSPECT_SHARE * self._sightings):
            self._probes, self._found = 0, [[], [], [], []]
        if self._suspects >= _SUSPECTS or self._sightings >= 2 * _SUSPECTS:
            self._sightings = self._suspects = 0

    def add_trial(self, time: float, boxes: Floats, margins: Floats, size: Size) -> None:
        """What was found with the `wanted` turn, in the turned picture of this size."""
        assert self._probes is not None
        upright = boxes[:, 3] > _SLENDER * boxes[:, 2]
        self._found[self._probes % 4] += zip(margins[upright], centres(boxes[upright])[:, 0] / size[0], strict=True)
        self._probes += 1
        if self._probes == 4 * _ROUNDS:
            self.turns, self._probes = self._winner(), None
            self._paused_until, self._pause = time + self._pause, min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

    def _winner(self) -> int:
        merits = np.array([sum(margin for margin, _ in found) for found in self._found])
        best = int(merits.argmax())
        leader, earlier = self._leader
        weak = merits[best] < _LEAST_MARGIN * max(len(self._found[best]), _ROUNDS)
        # A street detector also finds some of a slanting door's people, once they are upright, but misses most.
        door = self._door_leads[best % 2] > 0
        if weak or (best != self.turns and (door or merits[best] < _LEAD * np.sort(merits)[-2])):
            if self.turns and self._served:  # one unclear trial does not undo a turn, but the next may come soon
                self._served, self._pause = False, _FIRST_PAUSE_SECONDS
                return self.turns
            if self.turns or self._found[best]:
                self._leader = 0, []
            return 0
        # A quiet camera shows one walker in a trial, so the trials that a turn wins in a row are taken together.
        places = [place for _, place in self._found[best]] + (earlier if leader == best else [])
        self._leader, self._served = (best, places[:_PLACES_KEPT]), True
        return best if best == self.turns or (len(places) >= _LEAST_FOUND and np.ptp(places) >= _LEAST_SPREAD) else 0
