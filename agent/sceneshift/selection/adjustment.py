"""A combo's parameters, fitted to a scene that the artifact knows."""

import math
from dataclasses import dataclass

from sceneshift.values import Track
from sceneshift.values.family import Combo

_LEAST_THRESHOLD = 0.05


@dataclass(frozen=True)
class Adjustment:
    """All zero in a scene that is far from every scenario."""

    threshold: float = 0.0  # added to the combo's: more where clutter looks like people
    down: float = 0.0  # moves a box's centre, in its heights
    wider: float = 0.0  # the logarithm of a factor on its width
    taller: float = 0.0

    def threshold_for(self, combo: Combo) -> float:
        return max(combo.threshold + self.threshold, _LEAST_THRESHOLD)

    def reshaped(self, tracks: list[Track]) -> list[Track]:
        if not (self.down or self.wider or self.taller):
            return tracks
        across, along = math.exp(self.wider), math.exp(self.taller)
        reshaped = []
        for track in tracks:
            left, top, width, height = track.box
            corner = (left + width * (1 - across) / 2, top + height * (self.down + (1 - along) / 2))
            box = (*corner, width * across, height * along)
            reshaped.append(Track(track.id, box, track.velocity, track.score, track.predicted))
        return reshaped
