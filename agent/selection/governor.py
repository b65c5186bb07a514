"""What every combo would cost right now, from the timings of the one that is running."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from agent.profile import Profile
from agent.scene.analyser import SAMPLE_EVERY
from agent.values import Floats

_SMOOTHING_SECONDS = 1.5
_JUMP = 1.4  # timings this far from the estimate, in a row, are a new load rather than noise
_SLOW_IN_A_ROW = 2
_FAST_IN_A_ROW = 5
_SAMPLES_TO_LEARN_A_COMBO = 5
_MOST_CORRECTION = 4.0


class Governor:
    """Detector time is stored latency × the load on this device × a correction for that combo.

    The load carries one combo's timings over to all the others. The corrections cover hardware on which the combos
    do not keep their stored proportions; each is learnt just after a calm switch, when the load is known.
    """

    def __init__(self, profile: Profile, combos: Sequence[str]) -> None:
        self._stored = np.array([profile.latencies[name] for name in combos])
        self._corrections = np.ones(len(combos))
        self._load = 1.0
        self._recent: deque[float] = deque(maxlen=_FAST_IN_A_ROW)
        self._learning: list[float] | None = None
        # All else that a frame costs, relative to the load, so that it follows a jump at once.
        self._overhead = profile.tracking + profile.glance + profile.features / SAMPLE_EVERY

    @property
    def load(self) -> float:
        """How many times slower than its profile the device is now."""
        return self._load

    @property
    def costs(self) -> Floats:
        """Seconds from one frame to the next, for each combo."""
        return np.asarray((self._stored * self._corrections + self._overhead) * self._load)

    def calibrate(self, combo: int, seconds: float) -> None:
        self._load = seconds / (self._stored[combo] * self._corrections[combo])

    def switched(self, *, calm: bool) -> None:
        self._recent.clear()
        self._learning = [] if calm else None

    def observe_detection(self, combo: int, seconds: float) -> None:
        load = max(seconds, 1e-6) / (self._stored[combo] * self._corrections[combo])
        self._recent.append(load)
        last = list(self._recent)[-_SLOW_IN_A_ROW:]
        if len(last) == _SLOW_IN_A_ROW and min(last) > _JUMP * self._load:
            self._load, self._learning = min(last), None
        elif self._learning is not None:
            self._learning.append(load)
            if len(self._learning) == _SAMPLES_TO_LEARN_A_COMBO:
                corrected = self._corrections[combo] * float(np.median(self._learning)) / self._load
                self._corrections[combo] = min(max(corrected, 1 / _MOST_CORRECTION), _MOST_CORRECTION)
                self.switched(calm=False)
        elif len(self._recent) == _FAST_IN_A_ROW and max(self._recent) < self._load / _JUMP:
            self._load = sum(self._recent) / _FAST_IN_A_ROW
        else:
            weight = min(max(seconds / _SMOOTHING_SECONDS, 0.05), 0.3)
            self._load += weight * (min(load, 3 * self._load) - self._load)

    def observe_overhead(self, seconds: float) -> None:
        """Everything but detection and waiting: tracking, scene analysis, outputs, and decoding done in line."""
        self._overhead += 0.04 * (min(seconds / self._load, 20 * self._overhead) - self._overhead)
