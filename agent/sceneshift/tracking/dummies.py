"""Mannequins and posters: places that hold a person to the detector, and whose pixels never stir."""

from dataclasses import dataclass

import numpy as np

from sceneshift.values import Flags, Floats, Image, Size
from sceneshift.values.boxes import intersections, ious, windows

_LOOK_SECONDS = 1.0
_STILL_FROM_START = 60  # looks, for what was there in the camera's first picture
_STILL_SINCE_ARRIVAL = 3600  # for what came later, which may be somebody asleep
_STIR_COST = 100  # looks that one stir takes back; a known dummy is forgiven one, which may be a change of light
_PASSING = 5  # looks for which a known dummy may be hidden by something that the detector missed
_MOST_DEBT = 600  # looks
_FORGOTTEN_SECONDS = 600.0
_SAME_PLACE = 0.6  # IoU
_STANDING_PACE = 0.15  # of a box's longer side in a second
_CHANGED_LEVELS, _CHANGED_SHARE = 9, 0.04
_MOST_PLACES = 32


@dataclass
class _Place:
    box: Floats
    pixels: Image  # since its last stir, so that somebody who slowly slumps stirs too
    needed: int
    seen_at: float
    still: int = 0  # looks
    changed: int = 0  # looks in a row

    @property
    def known(self) -> bool:
        return self.still >= self.needed

    def look(self, pixels: Image) -> None:
        self.changed = self.changed + 1 if _differ(self.pixels, pixels) else 0
        if not self.changed:
            self.still = min(self.still + 1, self.needed + _STIR_COST)
        elif not self.known or self.changed >= _PASSING:
            self.pixels, self.changed, self.still = pixels, 0, max(self.still - _STIR_COST, -_MOST_DEBT)


class Dummies:
    """They are remembered by place, since a passer-by can carry off a dummy's track or leave their own there."""

    def __init__(self) -> None:
        self._places: list[_Place] = []
        self._first: Image | None = None
        self._looked_at = -np.inf

    def watch(self, thumbnail: Image) -> None:
        self._thumbnail = thumbnail
        if self._first is None:
            self._first = thumbnail

    def forget(self) -> None:
        """For a picture of another size, or turned another way."""
        self._first, self._places = None, []

    def attentive(self, time: float) -> bool:
        """Whether `among` has anything to do on this frame."""
        due = time - self._looked_at >= _LOOK_SECONDS
        return self._first is not None and (due or any(place.known for place in self._places))

    def among(self, time: float, boxes: Floats, speeds: Floats, size: Size) -> tuple[Flags, Flags]:
        """Which of the (n, 4) boxes of all those in view lie on a dummy, and which of those stand there.

        Speeds are in pixels a second.
        """
        assert self._first is not None
        standing = speeds < _STANDING_PACE * boxes[:, 2:].max(1)
        if time - self._looked_at >= _LOOK_SECONDS:
            self._looked_at = time
            self._look(time, boxes, standing, size, self._first)
        known = np.reshape([place.box for place in self._places if place.known], (-1, 4))
        found = np.asarray((ious(boxes, known) > _SAME_PLACE).any(1))
        return found, found & standing

    def _look(self, time: float, boxes: Floats, standing: Flags, size: Size, first: Image) -> None:
        self._places = [place for place in self._places if time - place.seen_at < _FORGOTTEN_SECONDS]
        unplaced = standing.copy()
        for place in self._places:
            there = ious(boxes, place.box[None])[:, 0] > _SAME_PLACE
            unplaced &= ~there
            if there.any() and not intersections(boxes[~there & ~standing], place.box[None]).any():
                place.seen_at = time
                place.look(_window(self._thumbnail, place.box, size))
        for box in boxes[unplaced][: _MOST_PLACES - len(self._places)]:
            if (pixels := _window(self._thumbnail, box, size)).size:
                arrived = _differ(_window(first, box, size), pixels)
                self._places.append(_Place(box, pixels, _STILL_SINCE_ARRIVAL if arrived else _STILL_FROM_START, time))


def _window(thumbnail: Image, box: Floats, size: Size) -> Image:
    return thumbnail[windows(box[None], size, thumbnail.shape)[0]].copy()


def _differ(before: Image, after: Image) -> bool:
    """Other than in brightness."""
    alike = before * ((after.mean() + 1) / (before.mean() + 1))
    return bool((np.abs(alike - after) > _CHANGED_LEVELS).mean() > _CHANGED_SHARE)
