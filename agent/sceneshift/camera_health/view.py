"""The view that a fixed camera should have, as a map of its edges, which a change of light leaves in place."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sceneshift.camera_health.measures import LEAST_TILES, TEXTURED, TILE, Measures, by_tile
from sceneshift.values import Floats32

_REACH = 7  # pixels of the thumbnail, within which a tile is looked for
_IN_PLACE = (slice(_REACH - 1, _REACH + 2), slice(_REACH - 2, _REACH + 3))  # about 2% of the height and of the width
_ALIKE = 0.6  # correlation
_PLAINLY_ALIKE = 0.85
_BETTER = 0.04
_FADED = 0.3  # of the edge strength that a tile had


class Comparison(NamedTuple):
    """Shares of a view's textured tiles."""

    found: float  # look the same where they were
    stayed: float  # fit better there than anywhere near
    shifted: float  # fit better somewhere near

    @property
    def displaced(self) -> bool:
        return self.shifted >= 0.2 and self.shifted > 1.5 * self.stayed

    @property
    def lost(self) -> bool:
        """Some tiles are alike by chance, and a long straight edge fits anywhere along itself."""
        return (self.found < 0.2 and self.stayed < 0.1) or (self.found < 0.4 and self.stayed < 0.04)

    @property
    def confirmed(self) -> bool:
        return self.stayed >= 0.12 and self.stayed > self.shifted


@dataclass
class View:
    accepted: Floats32  # it never changes, so that a bracket which sags by a hair each day is noticed too
    recent: Floats32  # follows the light and the furniture
    seconds: float = 0.0  # for which the camera has been seen to hold it

    def learn(self, now: Measures, seconds: float, weight: float) -> None:
        self.seconds += seconds
        self.recent = self.recent + np.float32(weight) * now.clear * (now.edges - self.recent)


def has_texture(edges: Floats32) -> bool:
    return int(np.count_nonzero(by_tile(edges) >= TEXTURED)) >= LEAST_TILES


def faded_share(known: Floats32, edges: Floats32) -> float:
    """Of the tiles that had texture, those that have lost it."""
    before = by_tile(known)
    textured = before >= TEXTURED
    return float(np.mean(by_tile(edges)[textured] < _FADED * before[textured]))


def compare(known: Floats32, edges: Floats32) -> Comparison:
    """`known` must have texture. The roots keep one bright edge from speaking for its whole tile."""
    textured = by_tile(known) >= TEXTURED
    before, after = np.sqrt(known), np.sqrt(edges)
    if (same := float(np.mean(_correlations(before, after)[textured] > _PLAINLY_ALIKE))) >= 0.5:
        return Comparison(same, same, 0.0)  # nearly always, which spares the search
    padded = cv2.copyMakeBorder(after, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REPLICATE)
    fits = []
    for top, left in np.argwhere(textured) * TILE:
        around = padded[top : top + TILE + 2 * _REACH, left : left + TILE + 2 * _REACH]
        scores = cv2.matchTemplate(around, before[top : top + TILE, left : left + TILE], cv2.TM_CCOEFF_NORMED)
        in_place = scores[_IN_PLACE].max()
        scores[_IN_PLACE] = -1
        fits.append((in_place, scores.max()))
    here, near = np.transpose(fits)
    found = (here > _ALIKE) & (here > near - _BETTER)
    stayed, shifted = found & (here > near + _BETTER), (near > _PLAINLY_ALIKE - 0.1) & (near > here + _BETTER)
    return Comparison(float(found.mean()), float(stayed.mean()), float(shifted.mean()))


def _correlations(first: Floats32, second: Floats32) -> Floats32:
    means = by_tile(first), by_tile(second)
    spreads = (by_tile(first**2) - means[0] ** 2) * (by_tile(second**2) - means[1] ** 2)
    return np.asarray((by_tile(first * second) - means[0] * means[1]) / np.sqrt(np.maximum(spreads, 1e-8)))
