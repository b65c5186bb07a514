"""Follows movers over one line, or over one zone's outline, and says of each passage whether a track went with it."""

import math
import statistics
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from sceneshift.camera_health.movers import Mover
from sceneshift.camera_health.trails import Trails
from sceneshift.values import Flags, Floats, Floats32, Polygon, Size, Track
from sceneshift.values.thumbnails import THUMBNAIL_SIZE, filled

_REACH = 9  # pixels of the thumbnail on each side, within which motion is followed
_BRISK_PIXELS = 4.0  # a point that goes further between two looks has no more say
_OVER_SECONDS = 0.7  # without motion
_PERSON_SECONDS = 1.5  # in a stream of people, one has passed after at least so long
_LEAST_PROGRESS = 0.5
_LEAST_PURPOSE = 0.5  # progress over all motion, to and fro
_LEAST_WALK = 0.3  # heights
_PADDING = 0.2  # of a box's size, for swinging arms and for a box that lags
_TRACKED_SHARE = 0.4  # of the motion; the rest may be a shadow, a pram or a reflection
_TRACKED_SHARE_OF_THRONG = 0.6  # there the rest is other people

# Shapes are widths over heights, and paces are heights a second.
_NARROWEST, _UPRIGHT, _WIDEST = 0.33, 0.95, 1.8  # a door's edge is narrower; the widest is a walker seen from above
_FASTEST, _FASTEST_FROM_ABOVE, _FASTEST_NEAR = 1.8, 1.2, 2.4
_NEAR_PIXELS = 400  # of the thumbnail; somebody so near shows limbs that move apart
_THRONG_PIXELS = 2000  # a quarter of the picture
_LEAST_FROM_ABOVE = 40  # pixels; less may be a bird or a twig
_SUPPLE = 0.15  # the spread of a mover's steps, over their median
_LEAST_SECONDS = 0.35  # a flake or a moth is gone sooner
_SMALLEST, _LARGEST = 0.5, 3.0  # times the height of the smallest and the largest of those who were tracked here
_AS_TALL = 0.75
_KNOWN = 3  # tracked passages, before they say what people look like
_LEAF = 0.6  # a door that swings is narrower than this
_DOOR_SECONDS = 10.0
_TRAIL_SECONDS = 2.0  # before and after a passage, in which a walker goes further than their height and a door does not


@dataclass(eq=False)
class _Motion:
    """Its sums are in passages. Progress is signed, so that what sways to and fro makes none."""

    centre: Floats
    scale: Floats  # from the thumbnail's pixels to the frame's
    began: float
    seen_at: float
    progress: float = 0.0
    effort: float = 0.0  # without signs
    way: complex = 0j  # in the frame's pixels, as x + iy
    tracked: float = 0.0  # of the effort
    looks: Floats = field(default_factory=lambda: np.zeros(5))  # the fields of `_Looks`, each summed by effort
    followers: Counter[int] = field(default_factory=Counter)  # the looks in which each track went with it
    confined: bool = False  # it is known to have stayed near the line


class _Looks(NamedTuple):
    width: float  # in the frame's pixels
    height: float
    speed: float
    area: float  # in the thumbnail's
    suppleness: float


class Passage(NamedTuple):
    followers: frozenset[int]  # none if it was untracked
    plain: bool = True  # it went right over the line, and looked like a person
    outnumbered: bool = False  # it was a throng, of which the tracks explain too little


class Followers:
    """The tracks of one frame, in the thumbnail's coordinates."""

    def __init__(self, tracks: Sequence[Track], size: Size, seconds: float) -> None:
        self.scale, self.seconds = np.divide(size, THUMBNAIL_SIZE), seconds
        rows = np.array([(*track.box, *track.velocity) for track in tracks]).reshape(-1, 3, 2) / self.scale
        self.ids = np.array([track.id for track in tracks], int)
        self._steps = rows[:, 2] * seconds
        self._centres = rows[:, 0] + rows[:, 1] / 2 - self._steps / 2 - 0.5  # a point is at its pixel's centre
        self._radii = (0.5 + _PADDING) * rows[:, 1] + np.abs(self._steps) / 2 + 1.5

    def follow(self, points: Floats32, step: Floats32) -> Flags:
        """(points, tracks): who lies on each and goes its way. A box that stands explains nothing that passes it."""
        along = self._steps @ step > 0.2 * step @ step
        return np.asarray((np.abs(points[:, None] - self._centres) <= self._radii).all(2) & along)


class Figures:
    """The shapes of a camera's latest tracked passages, at any of its places."""

    def __init__(self) -> None:
        self.shapes: deque[float] = deque(maxlen=8)

    @property
    def upright(self) -> bool:
        return len(self.shapes) >= _KNOWN and statistics.median(self.shapes) <= _UPRIGHT


class Gate:
    def __init__(self, outline: Polygon, unmasked: Flags, figures: Figures, trails: Trails) -> None:
        self._figures, self._trails = figures, trails
        offsets, beside = _line_offsets(outline) if len(outline) == 2 else _zone_offsets(outline)
        self.watched: Flags = (np.abs(offsets) <= _REACH) & beside & unmasked
        # For each pixel: its distance, the way in which that grows, and whether it is watched.
        self._field = np.dstack([offsets, *np.gradient(offsets)[::-1], self.watched])
        self._open: list[_Motion] = []
        self._ended: deque[_Motion] = deque(maxlen=16)
        self._people: deque[_Looks] = deque(maxlen=8)  # passages that were tracked
        self._waiting: list[_Motion] = []  # untracked, and perhaps a door or a branch that will swing back

    def add(self, time: float, mover: Mover, followers: Followers) -> None:
        columns, rows = mover.points.astype(int).T
        field_at = self._field[rows, columns]
        across = (field_at[:, 1:3] * mover.steps).sum(1)
        # In a crowd at the lens, those who wait would otherwise hide the progress of those who pass.
        shares = field_at[:, 3] * np.minimum(np.abs(across), _BRISK_PIXELS)
        if not (total := shares.sum()):
            return
        # A point gains one passage from `reach` on one side to `reach` on the other, so a rail on the line is no bar.
        reach = min(max(0.5 * math.sqrt(mover.area), 3), _REACH)
        before = field_at[:, 0]
        after = before + across
        gains = np.maximum(np.minimum(after, reach), -reach) - np.maximum(np.minimum(before, reach), -reach)
        gains *= shares / (2 * reach * total)
        if not (gain := float(gains.sum())):
            return
        effort, weights = abs(gain), np.maximum(gains * gain, 0)
        weights /= weights.sum()
        centre, step, stride = weights @ mover.points, mover.step, mover.stride
        motion = min(self._open, key=lambda each: math.dist(each.centre, centre), default=None)
        if motion is None or math.dist(motion.centre, centre) > 2 * reach + 2 + stride:
            self._open.append(motion := _Motion(centre, followers.scale, time, time))
        onward = weights @ mover.steps
        motion.centre, motion.seen_at = centre, time
        motion.progress += gain
        motion.way += complex(*step * followers.scale)
        followed = followers.follow(mover.points, onward)
        motion.tracked += effort * (weights @ followed.any(1))
        motion.followers.update(followers.ids[weights @ followed > 0].tolist())
        motion.effort += effort
        spread = np.sort(np.abs(mover.steps - step).max(1))[len(mover.steps) // 2]
        speed = math.hypot(*step * followers.scale) / followers.seconds
        motion.looks += effort * np.array([*followers.scale * mover.extent, speed, mover.area, spread / stride])

    def passages(self, time: float) -> Iterator[Passage]:
        """Those that have become certain since the last call, and may be a person's."""
        for motion in [each for each in self._open if _is_over(each, time)]:
            self._open.remove(motion)
            self._ended.append(motion)
            looks, tracked = _Looks(*motion.looks / motion.effort), motion.tracked / motion.effort >= _TRACKED_SHARE
            if abs(motion.progress) < max(_LEAST_PROGRESS, _LEAST_PURPOSE * motion.effort):
                if self._is_a_walk(motion, looks) or self._is_a_throng(motion, looks):
                    yield Passage(frozenset(motion.followers if tracked else ()), plain=False)
            elif tracked:
                few = looks.area >= _THRONG_PIXELS and motion.tracked < _TRACKED_SHARE_OF_THRONG * motion.effort
                yield Passage(frozenset(motion.followers), plain=self._may_be_a_person(looks), outnumbered=few)
                self._people.append(looks)
                self._figures.shapes.append(looks.width / looks.height)
            elif motion.seen_at - motion.began < _LEAST_SECONDS or not self._may_be_a_person(looks):
                continue
            elif looks.width < _LEAF * looks.height or looks.area < _NEAR_PIXELS:
                self._waiting.append(motion)
            else:
                yield Passage(frozenset())
        for motion in [each for each in self._waiting if time - each.seen_at >= _TRAIL_SECONDS]:
            motion.confined = motion.confined or not self._roamed(motion)
            if motion.confined and self._went_back(motion):
                self._waiting.remove(motion)
            elif not motion.confined or time - motion.seen_at > _DOOR_SECONDS:
                self._waiting.remove(motion)
                yield Passage(frozenset())

    def _is_a_walk(self, motion: _Motion, looks: _Looks) -> bool:
        """Somebody upright went some steps. Where only feet cross a line, the bodies above make no passage."""
        upright, lasted = looks.width <= _UPRIGHT * looks.height, motion.seen_at - motion.began >= _PERSON_SECONDS
        return upright and lasted and abs(motion.way) >= _LEAST_WALK * looks.height and self._may_be_a_person(looks)

    def _is_a_throng(self, motion: _Motion, looks: _Looks) -> bool:
        """At the lens, those who wait and the doors that open are one mover with those who pass, and hide their way."""
        onward = abs(motion.progress) >= max(_LEAST_PROGRESS / 2, _LEAST_PURPOSE * motion.effort)
        return onward and looks.area >= _THRONG_PIXELS and self._may_be_a_person(looks)

    def _roamed(self, motion: _Motion) -> bool:
        own = motion.looks[:2] / motion.effort
        trail = motion.scale * self._trails.extent(motion.centre, motion.began - _TRAIL_SECONDS)
        return bool((trail - own).max() >= own.max())

    def _may_be_a_person(self, looks: _Looks) -> bool:
        shape, pace = looks.width / looks.height, looks.speed / looks.height
        heights = [each.height for each in self._people]
        if len(heights) >= _KNOWN and not _SMALLEST * min(heights) <= looks.height <= _LARGEST * max(heights):
            return False
        if not _NARROWEST <= shape <= _WIDEST:
            return False
        if looks.area >= _NEAR_PIXELS and looks.suppleness >= _SUPPLE:
            return pace * max(shape, 1) <= _FASTEST_NEAR  # what is both wide and fast is a vehicle
        if shape <= _UPRIGHT:
            return pace <= _FASTEST
        # Where people stand upright, it is an animal unless it is as tall as they are, like two who walk together.
        tall = len(heights) >= _KNOWN and looks.height >= _AS_TALL * statistics.median(heights)
        return pace <= _FASTEST_FROM_ABOVE and looks.area >= _LEAST_FROM_ABOVE and (tall or not self._figures.upright)

    def _went_back(self, motion: _Motion) -> bool:
        """Something of its height went the other way at the same spot, shortly before or after."""
        height = motion.looks[1] / motion.effort
        return any(
            other.progress * math.copysign(1, motion.progress) < -_LEAST_PROGRESS / 2
            and abs(other.seen_at - motion.seen_at) <= _DOOR_SECONDS
            and math.dist(other.centre, motion.centre) <= 2 * _REACH
            and 0.7 < other.looks[1] / other.effort / height < 1.4
            for other in self._ended
        )


def _is_over(motion: _Motion, time: float) -> bool:
    whole = abs(motion.progress) >= 1 and time - motion.began >= _PERSON_SECONDS
    return whole or time - motion.seen_at > _OVER_SECONDS


def _line_offsets(ends: Polygon) -> tuple[Floats, Flags]:
    """Each pixel's signed distance, and whether it lies between the ends."""
    (x1, y1), (x2, y2) = np.multiply(ends, THUMBNAIL_SIZE)
    ys, xs = np.mgrid[: THUMBNAIL_SIZE[1], : THUMBNAIL_SIZE[0]] + 0.5
    length = math.hypot(x2 - x1, y2 - y1)
    along = ((x2 - x1) * (xs - x1) + (y2 - y1) * (ys - y1)) / length
    return ((x2 - x1) * (ys - y1) - (y2 - y1) * (xs - x1)) / length, (along >= 0) & (along <= length)


def _zone_offsets(corners: Polygon) -> tuple[Floats, Flags]:
    """Where a zone reaches the picture's edge, people come in over that."""
    inside = np.pad(filled([corners]), 1).view(np.uint8)
    depth, distance = (cv2.distanceTransform(side, cv2.DIST_L2, 0).astype(float) for side in (inside, 1 - inside))
    offsets = np.where(inside, depth - 0.5, 0.5 - distance)[1:-1, 1:-1]
    return offsets, np.ones(offsets.shape, bool)
