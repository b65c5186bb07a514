"""Works out how a camera sees people, from the door detector's answers and from probes where something moves."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import compress

import numpy as np

from sceneshift.selection.crowd import door_lengths
from sceneshift.selection.door_turn import DoorTurn
from sceneshift.selection.orientation import Orientation
from sceneshift.selection.selector import Selector
from sceneshift.selection.street_check import StreetCheck
from sceneshift.selection.view import Aim, Movement, ViewFinder, without_groups, without_slivers
from sceneshift.selection.voters import CountedArea, Spots
from sceneshift.values import Detections, Flags, Floats, Frame, Image, Polygon, View, Viewpoint
from sceneshift.values.family import Combo, shaped_input
from sceneshift.values.jobs import JobResult
from sceneshift.values.turns import turned_size

_MOVEMENT_SECONDS = 0.09  # between the thumbnails that are compared for it
PROBE_SIZES = (224, 416)  # for near people and for far ones
_FAR_MOVEMENT, _NEAR_MOVEMENT = 0.01, 0.03  # of the picture; between them the sizes take turns
_BURST = 16.0  # probes in a row, so that the first person to pass is enough
_EAGER_SHARE, _SHARE = 0.2, 0.015  # of the time: while something moves that may be unseen people, and otherwise
_LONGEST_FRAMES = 2  # of the budget's; a size that takes longer is tried only if all do
_VOTING_SCORE = 0.5
_LEAST_PIXELS = 12  # of a probe's input; in fewer, a leaf looks like somebody
_NOBODY = np.empty((0, 4))


class Survey:
    def __init__(self, selector: Selector, *, may_turn: bool) -> None:
        """A replay cannot turn its pictures."""
        artifact = selector.artifact
        self._selector, self._door = selector, artifact.general_door_combos
        self._sizes = np.array([combo.size for combo in artifact.combos])
        self._street = artifact.runnable_in(None) & [artifact.family_of(c).kind == "stride" for c in artifact.combos]
        self._finder, self._orientation, self._aim = ViewFinder(), Orientation(), Aim()
        self._spots, self._area, self._door_turn = Spots(), CountedArea(), DoorTurn()
        self._probes = selector.explores and bool(self._door.any())
        self._street_check = StreetCheck()
        self._may_turn = may_turn and selector.explores and bool(self._street.any())
        # A specialist has learnt its camera as it is.
        self._turnable = set(compress(artifact.combos, self._door)) if may_turn and selector.explores else set()
        self._thumbnails: deque[tuple[float, Image]] = deque(maxlen=2)
        self._movement: Movement | None = None
        self._odd_frame = False
        self._next_size, self._credit, self._credited_at, self._eager = 0, _BURST, 0.0, False

    @property
    def view(self) -> View:
        seen = self._finder.view
        door = self._selector.at_door if self._selector.explores else bool(seen and seen.door)
        feet = not door or bool(seen and seen.feet and not self._door_turn.turns)
        return View(door, feet, self._orientation.turns)

    def turns_for(self, combo: Combo) -> int:
        if self._selector.artifact.family_of(combo).takes_history:
            return self._door_turn.turns if combo in self._turnable else 0
        return self._orientation.turns

    def mirrors(self, combo: Combo) -> bool:
        """Every other frame, so that a mistake seldom lasts long enough to lose or begin a track.

        Not before a door is found: one vote makes a first guess, and an animal would have two chances of it.
        """
        return self._odd_frame and self._selector.at_door and combo in self._turnable

    @property
    def allows_street(self) -> bool:
        """Walkers have shown one, or there is no door detector to say otherwise."""
        return not self._probes or bool(self._finder.view and not self._finder.view.door)

    @property
    def settled_street(self) -> bool:
        return self._finder.sure and not self._selector.at_door

    @property
    def little_moves(self) -> bool:
        return self.movement().share < _FAR_MOVEMENT

    @property
    def viewpoint(self) -> Viewpoint | None:
        """None until people have shown it."""
        crowd = self._selector.crowd.signature
        if not (self._probes and (self._finder.view or self._orientation.turns)) or crowd is None:
            return None
        return Viewpoint(self.view, math.exp(crowd[0]), self._aim.edges if self._finder.sure else b"")

    def recall(self, viewpoint: Viewpoint) -> None:
        if self._probes and (self._may_turn or not viewpoint.view.turns):
            self._finder, self._aim = ViewFinder(viewpoint.view, sure=bool(viewpoint.edges)), Aim(viewpoint.edges)
            self._orientation = Orientation(viewpoint.view.turns)
            self._selector.observe_view(viewpoint.height, door=viewpoint.view.door)

    def count_at(self, places: Sequence[Polygon], masks: Sequence[Polygon]) -> None:
        if (places, masks) != (self._area.places, self._area.masks):
            self._area = CountedArea(places, masks)
            if self._thumbnails:  # it has been watching, and other people matter now
                self._finder = ViewFinder(self._finder.view)

    def of_interest(self, boxes: Floats) -> Flags:
        """For the size of the input. A street's tracks are wanted everywhere, but a door's size suits only some."""
        if self._selector.at_door and self._area.places:
            return self._area.near(boxes, self._frame.size)
        return np.ones(len(boxes), bool)

    def watch(self, frame: Frame, thumbnail: Image) -> None:
        """Call for every frame that is taken, before anything else."""
        self._frame, self._thumbnail, self._movement = frame, thumbnail, None
        self._odd_frame = not self._odd_frame
        self._running_scores: Floats = np.empty(0)  # of the door detector's moving boxes, if it may be turned
        self._voters: Floats = _NOBODY  # the door detector's boxes that have had a say in the view
        if self._finder.sure and self._aim.has_changed(frame.captured, thumbnail):
            self._finder, self._door_turn = ViewFinder(self._finder.view), DoorTurn(self._door_turn.turns)
        if not self._thumbnails or frame.captured - self._thumbnails[-1][0] >= _MOVEMENT_SECONDS:
            self._thumbnails.append((frame.captured, thumbnail))

    def add_door_detections(self, found: Detections) -> None:
        """Of the running combo."""
        if not len(found.scores):
            return
        moving = self.movement().holds(found.boxes)
        if self._selector.combo in self._turnable:
            self._running_scores = found.scores[moving]
        if len(boxes := found.boxes[moving & (found.scores >= _VOTING_SCORE)]):
            self._add_people(boxes, None)

    def probe(self, tracked: Floats) -> tuple[Combo, int] | None:
        """A combo to try on the latest frame, and the quarter turns to give that. Pass its result to `add_probe`."""
        if not self._probes:
            return None
        if (turns := self._orientation.wanted(self._frame.captured)) is not None:
            return (self._nearest(self._street, PROBE_SIZES[-1]), turns) if self.movement() else None
        if self._takes_street_check():
            return self._nearest(self._street, PROBE_SIZES[-1]), 0
        if (turns := self._door_turn.wanted(self._frame.captured, self._running_scores)) is not None:
            return self._selector.combo, turns
        if self.settled_street:
            return None  # or a night of cars, cats and swaying trees would outvote the day's walkers
        if self._selector.at_door and self._selector.over_budget:
            return None  # no other size could run, and the gap in the frames would break tracks
        if not (self._has_credit() and (movement := self.movement())):
            return None
        near = movement.share > _NEAR_MOVEMENT
        if self._finder.view and not (near or movement.reaches(self._area.approaches)):
            return None
        untracked = movement.mostly_outside(tracked)
        others = self._door & [combo is not self._selector.combo for combo in self._selector.artifact.combos]
        if not (others.any() and (untracked or not self._selector.at_door)):
            return None
        # A camera that was tried on a desk and then mounted has a street's verdict, and a detector that sees nobody.
        blind = not self._selector.at_door and (near or not len(tracked))
        self._credit, self._eager = self._credit - 1, untracked and (self._finder.view is None or blind)
        which = 0 if near else 1 if self.little_moves else self._next_size
        combo = self._nearest(others, PROBE_SIZES[which])
        return combo, self.turns_for(combo)

    def add_probe(self, done: JobResult, tracked: Floats) -> None:
        job = done.job
        if not job.family.takes_history:
            self._add_street_probe(done)
        elif job.turns == self.turns_for(job.combo):
            self._add_door_probe(done.turned_back(), job.combo.size, tracked)
        else:
            tried, seconds = done.detections.scores[self._moving(done)], self._selector.frame_cost
            self._door_turn.add_trial(self._frame.captured, job.turns, tried, self._running_scores, seconds)

    def _add_street_probe(self, done: JobResult) -> None:
        if self._orientation.wanted(self._frame.captured) is not None:
            self._add_turned_probe(done)
        else:
            found = done.detections.boxes[done.detections.scores >= done.job.combo.threshold]
            self._street_check.add(self._frame.captured, self._voters, found, self._frame.size)

    @property
    def _needs_street_check(self) -> bool:
        """To leave its present view."""
        return self._probes and self._selector.at_door and bool(self._street.any())

    def _takes_street_check(self) -> bool:
        """Whether one is due on the latest frame. If so, it is paid for."""
        doubted = self._finder.doubts_door and self._needs_street_check
        due = doubted and len(self._voters) and self._street_check.is_due(self._frame.captured)
        if not (due and self._has_credit()):
            return False
        self._credit -= 1
        return True

    def _moving(self, done: JobResult) -> Flags:
        return self.movement().holds(done.turned_back().boxes)

    def _add_door_probe(self, found: Detections, size: int, tracked: Floats) -> None:
        zoom = shaped_input(size, self._frame.size)[0] / self._frame.size[0]
        plain = found.boxes[:, 2:].max(1) * zoom >= _LEAST_PIXELS
        boxes = self.movement().within(found.boxes[plain & (found.scores >= _VOTING_SCORE)])
        if self._selector.at_door:
            whole = without_slivers(boxes[self.of_interest(boxes)], self._frame.size)
            self._selector.crowd.add_probe(whole, tracked, self._frame.size)
        self._add_people(boxes, None if self._selector.at_door else tracked)
        self._next_size = (self._next_size + (not len(boxes))) % len(PROBE_SIZES)

    def _add_turned_probe(self, done: JobResult) -> None:
        found, threshold = done.detections, done.job.combo.threshold
        before, upright = self._orientation.turns, turned_size(self._frame.size, done.job.turns)
        sure = (found.scores >= threshold) & self._moving(done)
        self._orientation.add_trial(self._frame.captured, found.boxes[sure], found.scores[sure] - threshold, upright)
        if self._orientation.turns != before:
            self._finder = ViewFinder()
            self._selector.observe_view(None, door=False)

    def _add_people(self, boxes: Floats, street_tracks: Floats | None) -> None:
        """`street_tracks` is None while no street detector runs."""
        walkers = _NOBODY if street_tracks is None else street_tracks
        # While the door detector is surest of the picture as it is, no turn would show a street.
        if self._may_turn and (street_tracks is not None or self._door_turn.turns):
            self._orientation.add_sightings(self._frame.captured, boxes, walkers, self._frame.size)
        if self._orientation.turns:
            return  # lying on their sides, they would pass for people seen from above
        if self._area.masks:
            boxes = boxes[self._area.unmasked(boxes, self._frame.size)]
        if self._area.places and self._finder.view:  # for a first guess, anybody will do
            boxes = boxes[self._area.near(boxes, self._frame.size)]
        before, boxes = self._finder.view, without_groups(without_slivers(boxes, self._frame.size), walkers)
        self._voters = self._spots.with_votes_left(boxes)
        unproven = self._needs_street_check and not self._street_check.passed
        self._finder.add(self._frame.captured, self._voters, self._frame.size, street_tracks, keep_door=unproven)
        if (seen := self._finder.view) and seen.door != bool(before and before.door):
            lengths = door_lengths(boxes) if seen.door else boxes[:, 3]
            height = float(np.median(lengths)) / math.sqrt(math.prod(self._frame.size))
            self._selector.observe_view(height, door=seen.door)
            self._street_check = StreetCheck()

    def _has_credit(self) -> bool:
        elapsed, self._credited_at = max(self._frame.captured - self._credited_at, 0), self._frame.captured
        cost = self._selector.costs[self._door].mean()
        most = 1 if self._finder.sure or self._orientation.turns else _BURST
        self._credit = min(self._credit + elapsed * (_EAGER_SHARE if self._eager else _SHARE) / cost, most)
        return self._credit >= 1

    def _nearest(self, among: Flags, size: int) -> Combo:
        frames = self._selector.costs * self._selector.budget_fps
        able = among & (frames <= max(_LONGEST_FRAMES, frames[among].min()))
        return self._selector.artifact.combos[np.where(able, np.abs(np.log(self._sizes / size)), np.inf).argmin()]

    def movement(self) -> Movement:
        if self._movement is None:
            # Somebody near and slow would pass for a tremor, and a door would be found late.
            before, street = self._thumbnails[0][1], self.allows_street
            self._movement = Movement(before, self._thumbnail, self._frame.size, ignore_tremor=street)
        return self._movement
