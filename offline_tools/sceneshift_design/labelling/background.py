"""What a fixed camera sees when nobody is there, and what stands out from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneshift.values import Flags, Floats, Floats32, Image

LEAST_SHARE = 0.1  # of a box, for it to stand out or to stir

_WIDTH = 480
_LEAST_CHANGE = 16  # grey levels
_NOISE_MARGIN = 4.5  # times the median change
_SPREAD_MARGIN = 3  # times the usual difference between plates
_SHADOW = 0.15  # the share of its light that a pixel may lose to a shadow
_MOST_FOREGROUND = 0.4  # of the frame; more is a change of light, or a knock
_LEAST_AREA = 25  # pixels
_LEAST_SOLIDITY = 0.13  # of the square on a blob's longer side
_RELIT = 0.3  # the share of the ring around a blob that has changed
_NUDGE = 0.2  # of a box's longer side
_SAME_THING = 0.8  # correlation
_GHOST = 0.8  # a blob's outline in the frame, as a share of the same outline in the background


def shrunk(image: Image) -> Image:
    scale = min(_WIDTH / max(image.shape[:2]), 1)
    size = (max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1))
    return np.asarray(cv2.GaussianBlur(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (3, 3), 0), np.uint8)


def exposed_like(image: Image, reference: Image) -> Image:
    """Undoes a camera's automatic exposure and white balance."""
    gains = np.median((reference[::6, ::6] + 1.0) / (image[::6, ::6] + 1.0), axis=(0, 1))
    return np.asarray(cv2.transform(image, np.diag(gains)), np.uint8)


def median_of(images: Sequence[Image]) -> Image:
    """Each is first given the exposure of the middle one."""
    alike = np.stack([exposed_like(image, images[len(images) // 2]) for image in images], -1)
    return np.ascontiguousarray(np.sort(alike, kind="stable")[..., len(images) // 2])


def difference(first: Image, second: Image) -> Floats32:
    blue, green, red = cv2.split(cv2.absdiff(first, second))
    return np.asarray(cv2.max(cv2.max(blue, green), red), np.float32)


@dataclass(frozen=True)
class Foreground:
    mask: Image  # 1 where a shrunk frame differs from the background
    moving: Image  # and where it also differs from the seconds around it
    settled: Image  # 1 where those seconds as a whole differ from the background, even by a shadow
    greys: tuple[Image, Image]  # the shrunk frame and the background
    scale: float  # their pixels to a source pixel

    def blobs(self) -> Floats:
        """(n, 4) boxes, the most solid first. Streaks, such as the edge of the sunlight leaves, are not among them."""
        stats = cv2.connectedComponentsWithStats(self.mask)[2][1:].astype(np.float64)
        solidity = stats[:, 4] / stats[:, 2:4].max(1) ** 2
        kept = (stats[:, 4] >= _LEAST_AREA) & (solidity >= _LEAST_SOLIDITY)
        order = np.argsort(-(stats[:, 4] * solidity)[kept], kind="stable")
        return np.asarray(stats[kept][order, :4] / self.scale)

    def without(self, boxes: Floats) -> "Foreground":
        """With a margin, for the hands and feet that a box leaves out."""
        mask = self.mask.copy()
        for box in boxes:
            mask[window(_widened(box, 0.1), self.scale)] = 0
        return replace(self, mask=mask)

    def shares(self, boxes: Floats) -> Floats:
        return means_in(self.mask, boxes, self.scale)

    def standing_out(self, boxes: Floats) -> Flags:
        """A pixel speaks for only the fullest box, or the furniture beside a person would stand out too."""
        rest, shares = self.mask.copy(), np.zeros(len(boxes))
        for index in np.argsort(-self.shares(boxes), kind="stable"):
            shares[index] = means_in(rest, boxes[index, None], self.scale)[0]
            rest[window(boxes[index], self.scale)] = 0
        nudged = [not stirs and self._nudged(box) for box, stirs in zip(boxes, self.stirring(boxes), strict=True)]
        return np.asarray((shares >= LEAST_SHARE) & ~np.array(nudged, bool))

    def _nudged(self, box: Floats) -> bool:
        """The background has the same thing, in another light or a little to one side."""
        now = self.greys[0][window(box, self.scale)]
        before = self.greys[1][window(_widened(box, _NUDGE), self.scale)]
        return now.size > 0 and bool(cv2.matchTemplate(before, now, cv2.TM_CCOEFF_NORMED).max() >= _SAME_THING)

    def stirring(self, boxes: Floats) -> Flags:
        return means_in(self.moving, boxes, self.scale) >= LEAST_SHARE

    def relit(self, boxes: Floats) -> Flags:
        """Nothing stirs there, and what lies around has changed too, as when the sunlight has moved."""
        around = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, 2 * boxes[:, 2:]])
        ring = (4 * means_in(self.settled, around, self.scale) - means_in(self.settled, boxes, self.scale)) / 3
        return np.asarray((ring >= _RELIT) & ~self.stirring(boxes))


@dataclass(frozen=True)
class Background:
    """For a few seconds of footage. A plate is the median of such a few seconds."""

    own: Image  # their plate, which has their light, and also whoever stood still through them
    shared: Image  # the median of the view's plates, which has neither
    spread: Floats32  # how far the view's plates usually are from `shared`, as where the sun falls

    def foreground(self, image: Image) -> Foreground:
        small, own = exposed_like(shrunk(image), self.shared), exposed_like(self.own, self.shared)
        moved = difference(small, own)
        least = max(_LEAST_CHANGE, _NOISE_MARGIN * float(np.median(moved[::4, ::4])))
        shaded = np.clip(small, cv2.convertScaleAbs(self.shared, alpha=1 - _SHADOW), self.shared)
        changed = difference(small, self.shared) * (difference(small, shaded) > least / 2)
        mask = ((changed > least + _SPREAD_MARGIN * self.spread) | (np.minimum(changed, moved) > least)).view(np.uint8)
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        closed = np.asarray(cv2.morphologyEx(opened, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)), np.uint8)
        greys = _grey(small), _grey(self.shared)
        kept = np.zeros_like(closed) if closed.mean() > _MOST_FOREGROUND else _without_ghosts(closed, greys)
        settled = (difference(own, self.shared) > least).view(np.uint8)
        return Foreground(kept, kept * (moved > least), settled, greys, small.shape[1] / image.shape[1])


def window(box: Floats, scale: float) -> tuple[slice, slice]:
    left, top, right, bottom = np.maximum(np.r_[box[:2], box[:2] + box[2:]] * scale, 0).round().astype(int)
    return slice(top, bottom), slice(left, right)


def _widened(box: Floats, share: float) -> Floats:
    return np.asarray(box + share * box[2:].max() * np.array([-1, -1, 2, 2]))


def means_in(values: Image | Floats32, boxes: Floats, scale: float) -> Floats:
    return np.array([part.mean() if (part := values[window(box, scale)]).size else 0 for box in boxes], np.float64)


def _grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def _without_ghosts(mask: Image, greys: tuple[Image, Image]) -> Image:
    """A ghost is the place that something has left, so its outline is in the background and not in the frame."""
    square = np.ones((3, 3), np.uint8)
    count, blobs = cv2.connectedComponents(mask)
    outline = cv2.erode(mask, square) < mask
    now, before = (
        np.bincount(blobs[outline], cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square)[outline], count)
        for grey in greys
    )
    return np.asarray(mask * np.take(now >= _GHOST * before, np.asarray(blobs, np.int32)), np.uint8)
