"""How the camera sees people, judged by the boxes of those who move. `docs/concepts/method.md` gives the reasons."""

import math

import cv2
import numpy as np

from sceneshift.values import Flags, Floats, Image, Size, View
from sceneshift.values.boxes import areas, hold_more_than, intersections, ious, windows

_UPRIGHT_WIDTH = 0.58  # of the height; a walker seen from the side is narrower
_FLATTEST = 1.7  # of the height; a car or a dog is wider, and few people are, unless the picture cuts them
_NEAR_HEIGHT = 0.55  # of the root of the frame's area
_LARGE_HEIGHT, _TRACKED_IOU = 0.3, 0.4  # somebody so tall is near too, if a street detector misses them
_LEAST_SIDE = 0.05  # of the same; a probe cannot make out the shape of somebody smaller
_EDGE = 0.015  # of the frame; a box so close to its edge is cut by it
_LARGE_AREA = 0.05  # of the frame; a smaller box that is cut says nothing of its person's shape
_HELD_SHARE = 0.7
_RECALLED, _SURE = 10.0, 20.0
_DOOR_SECONDS, _SURE_SECONDS = 2.0, 5.0  # with sightings: before a door may become a street, and for a settled view
_DISSENT = 0.3  # the share of votes for a door at which a street is not settled
_REMEMBERED = 150.0
_TO_DOOR, _FROM_DOOR = 0.6, 0.3  # the shares of votes at which a verdict changes

_AIM_SECONDS, _AIM_MISSES = 1.0, 3
_SAME_AIM = 0.35  # a correlation

_CHANGED_LEVELS = 10
_TREMOR_SHARE, _TREMOR_SPREAD, _TREMOR_REST = 0.03, 0.6, 0.3  # of the picture, of its tiles, and of what changed
_MOVING_SHARE = 0.05  # of a box; only the edges change of somebody far and slow
_LEAST_MOTION = 4  # pixels of a thumbnail
_UNEXPLAINED_SHARE = 0.6


def without_slivers(boxes: Floats, size: Size) -> Floats:
    """A foot at the picture's edge says nothing of its owner's shape or size."""
    cut = (boxes[:, :2] / size < _EDGE) | ((boxes[:, :2] + boxes[:, 2:]) / size > 1 - _EDGE)
    return boxes.compress(~cut.any(1) | (areas(boxes) > _LARGE_AREA * size[0] * size[1]), 0)


def missed_by(street_boxes: Floats, boxes: Floats) -> Flags:
    return np.asarray(ious(boxes, street_boxes).max(1, initial=0) < _TRACKED_IOU)


def votes(boxes: Floats, size: Size, street_tracks: Floats | None = None) -> Flags:
    """(n, 2) for the telling boxes: whether each calls for the door detector, and whether it hides its feet."""
    boxes, side = without_slivers(boxes, size), (size[0] * size[1]) ** 0.5
    _, tops, widths, heights = boxes.T
    flat = (widths >= _FLATTEST * heights) & (tops > _EDGE * size[1]) & (tops + heights < (1 - _EDGE) * size[1])
    telling = (np.maximum(widths, heights) > _LEAST_SIDE * side) & ~flat
    wide, near = widths > _UPRIGHT_WIDTH * heights, heights > _NEAR_HEIGHT * side
    if street_tracks is not None:
        near |= (heights > _LARGE_HEIGHT * side) & missed_by(street_tracks, boxes)
    return np.asarray(np.column_stack([wide | near, wide | (near & (tops + heights > (1 - _EDGE) * size[1]))])[telling])


def share_kept(new_votes: int) -> float:
    """Of the weight of the earlier ones."""
    return (1 - 1 / _REMEMBERED) ** new_votes


def without_groups(boxes: Floats, street_tracks: Floats) -> Floats:
    """A box round several walkers is as wide as one round somebody who is seen from above."""
    held = intersections(boxes, street_tracks) > _HELD_SHARE * areas(street_tracks)
    return boxes.compress(held.sum(1) < 2, 0)


def is_door_view(boxes: Floats, size: Size) -> bool:
    """For labelled footage."""
    return len(cast := votes(boxes, size)) > 0 and bool(cast[:, 0].mean() > 0.5)


class ViewFinder:
    """It forgets by sightings and not by time, so an empty night changes nothing."""

    def __init__(self, view: View | None = None, *, sure: bool = False) -> None:
        """A `view` from an earlier run counts for a few sightings, unless the camera is known to be aimed as it was."""
        self._sightings = (_SURE if sure else _RECALLED) if view else 0.0
        self._ayes = self._sightings * np.array((view.door, not view.feet) if view else (0, 0))
        # One walker on twenty frames in a row is still one walker, so a verdict also needs time.
        self._seconds, self._seen_at = _SURE_SECONDS if sure else _DOOR_SECONDS if view else 0.0, math.inf
        self.view = view

    @property
    def sure(self) -> bool:
        contested = self.view and not self.view.door and self._ayes[0] > _DISSENT * self._sightings
        return self._sightings >= _SURE and self._seconds >= _SURE_SECONDS and not contested

    @property
    def doubts_door(self) -> bool:
        return bool(self.view and self.view.door and self._ayes[0] < self._sightings / 2)

    def add(
        self, time: float, boxes: Floats, size: Size, street_tracks: Floats | None = None, *, keep_door: bool = False
    ) -> None:
        if not len(cast := votes(boxes, size, street_tracks)):
            return
        kept = share_kept(len(cast))
        self._sightings, self._ayes = kept * self._sightings + len(cast), kept * self._ayes + cast.sum(0)
        self._seconds, self._seen_at = self._seconds + min(max(time - self._seen_at, 0), 1), time
        # One box may be a mistake, but a visitor is soon gone, and a street detector that tracks nobody is no loss.
        if self._sightings > 1 or (cast[0, 0] and street_tracks is not None and not len(street_tracks)):
            needed = np.where((self.view.door, not self.view.feet), _FROM_DOOR, _TO_DOOR) if self.view else 0.5
            door, footless = (self._ayes / self._sightings > needed).tolist()
            # The door detector is fair on a street, but a street detector is blind at a door.
            door |= bool(self.view and self.view.door and (keep_door or self._seconds < _DOOR_SECONDS))
            self.view = View(door, feet=not (door and footless))


class Aim:
    """Notices that a camera has been pointed elsewhere, by its picture's edges, which outlast a change of light."""

    def __init__(self, edges: bytes = b"") -> None:
        self.edges = edges
        self._checked_at, self._misses = -math.inf, 0

    def has_changed(self, time: float, thumbnail: Image) -> bool:
        if time - self._checked_at < _AIM_SECONDS:
            return False
        slopes = cv2.magnitude(cv2.Sobel(thumbnail, cv2.CV_32F, 1, 0), cv2.Sobel(thumbnail, cv2.CV_32F, 0, 1))
        # By the root, so that a passing car's few strong ones do not decide.
        edges, known = cv2.convertScaleAbs(np.sqrt(slopes), alpha=6).reshape(1, -1), np.frombuffer(self.edges, np.uint8)
        same = (
            known.size != edges.size or cv2.matchTemplate(edges, known[None], cv2.TM_CCOEFF_NORMED).item() > _SAME_AIM
        )
        self._checked_at, self._misses = time, 0 if same else (self._misses + 1) % _AIM_MISSES
        if not self._misses:
            self.edges = edges.tobytes()
        return not (same or self._misses)


def _without_tremor(changed: Flags, before: Image, now: Image) -> Flags:
    """A trembling camera changes every edge, but only to levels that a neighbouring pixel had."""
    if np.mean(cv2.resize(changed.astype(np.float32), (8, 4), interpolation=cv2.INTER_AREA) > 0) < _TREMOR_SPREAD:
        return changed
    near = np.ones((3, 3), np.uint8)
    beyond = cv2.max(cv2.subtract(now, cv2.dilate(before, near)), cv2.subtract(cv2.erode(before, near), now))
    rest = np.asarray(beyond > _CHANGED_LEVELS)
    return rest if np.count_nonzero(rest) < _TREMOR_REST * np.count_nonzero(changed) else changed


class Movement:
    """Where the picture has changed between two thumbnails. A coat on a hook says nothing of the view."""

    def __init__(self, before: Image, now: Image, size: Size, *, ignore_tremor: bool = False) -> None:
        self.changed = cv2.absdiff(before, now) > _CHANGED_LEVELS
        if ignore_tremor and np.count_nonzero(self.changed) > _TREMOR_SHARE * now.size:
            self.changed = _without_tremor(self.changed, before, now)
        self._size = size
        self._pixels = int(np.count_nonzero(self.changed))

    def __bool__(self) -> bool:
        return self._pixels >= _LEAST_MOTION

    @property
    def share(self) -> float:
        return self._pixels / self.changed.size

    def centre(self, reach: float) -> Floats:
        """Of the part with the most, among those whose sides are the share `reach` of the picture's."""
        sigmas = np.multiply(self.changed.shape[::-1], reach / 5)
        density = cv2.GaussianBlur(self.changed.astype(np.float32), (0, 0), sigmas[0], sigmaY=sigmas[1])
        return np.asarray(np.add(cv2.minMaxLoc(density)[3], 0.5) * self._size / self.changed.shape[::-1])

    def within(self, boxes: Floats) -> Floats:
        return boxes[self.holds(boxes)]

    def holds(self, boxes: Floats) -> Flags:
        """Whether each box has some."""
        return hold_more_than(_MOVING_SHARE, self.changed, boxes, self._size)

    def reaches(self, area: Flags) -> bool:
        return bool(np.count_nonzero(self.changed & area) >= _LEAST_MOTION)

    def mostly_outside(self, boxes: Floats) -> bool:
        return bool(np.count_nonzero(self.changed & ~self.covered_by(boxes)) > _UNEXPLAINED_SHARE * self._pixels)

    def covered_by(self, boxes: Floats) -> Flags:
        """The thumbnail's pixels that lie in any."""
        covered = np.zeros_like(self.changed)
        for window in windows(boxes, self._size, self.changed.shape):
            covered[window] = True
        return covered
