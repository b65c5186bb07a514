"""What every combo would cost right now, from the timings of the one that is running."""

import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from sceneshift.values import Floats
from sceneshift.values.profile import Profile
from sceneshift.values.thumbnails import SAMPLE_EVERY

_SMOOTHING_SECONDS = 1.5  # of detection
_LONGEST_SMOOTHING_SECONDS = 4.0  # on the clock, however few frames come in that time
_JUMP = 1.4  # timings this far from the estimate, in a row, are a new load rather than noise
_SLOW_IN_A_ROW = 2
_SETTLED_AFTER = 5  # timings, before a drop in load or a combo's correction is believed
_MOST_CORRECTION = 8.0
_CORRECTION_SECONDS = 900.0  # of detection, over which a correction fades


class Governor:
    """Detector time is stored latency × the load on this device × a correction for that combo.

    The load carries one combo's timings over to all the others. A correction marks a combo that is slower here than
    its stored proportion to them. A burst of load can pass for one, so a correction never makes a combo look quicker,
    which would hide a fall in the load, and `observe_probe` takes it back.
    """

    def __init__(self, profile: Profile, combos: Sequence[str]) -> None:
        self._stored = np.array([profile.latencies[name] for name in combos])
        self._corrections = np.ones(len(combos))
        self._load = 1.0
        self._recent: deque[float] = deque(maxlen=_SETTLED_AFTER)
        self._learning = False
        self._suspect: tuple[int, float] | None = None
        # All else that a frame costs, relative to the load, so that it follows a jump at once.
        self._overhead = profile.tracking + profile.thumbnail + profile.features / SAMPLE_EVERY
        self.frame_interval = 0.0  # seconds between the last two frames
        self._untimed = 0.0  # seconds for which only parts of frames have come

    @property
    def load(self) -> float:
        """How many times slower than its profile the device is now."""
        return self._load

    @property
    def costs(self) -> Floats:
        """Seconds from one frame to the next, for each combo."""
        return np.asarray((self._stored * self._corrections + self._overhead) * self._load)

    @property
    def uncorrected_costs(self) -> Floats:
        return np.asarray((self._stored + self._overhead) * self._load)

    @property
    def in_doubt(self) -> bool:
        """A switch or the latest timing has left the load unknown."""
        return not self._settled or not 1 / _JUMP < self._recent[-1] / self._load < _JUMP

    def calibrate(self, combo: int, seconds: float) -> None:
        self._load = self._load_shown_by(combo, seconds)

    def switched(self, *, calm: bool) -> None:
        """After a calm switch the load is known, so the next timings show the new combo's correction."""
        self._recent.clear()
        self._learning = calm

    def observe_detection(self, combo: int, seconds: float) -> None:
        load, untimed, self._untimed = self._load_shown_by(combo, seconds), self._untimed, 0.0
        self._recent.append(load)
        last = list(self._recent)[-_SLOW_IN_A_ROW:]
        if len(last) == _SLOW_IN_A_ROW and min(last) > _JUMP * self._load:
            # Just after a calm switch this may be the new combo's own doing; the next one's timings will tell.
            self._suspect = (combo, min(last)) if self._learning else None
            self._load, self._learning = min(last), False
        elif self._learning:
            if self._settled:
                typical = statistics.median(self._recent)
                self._load = typical / self._correct(combo, typical / self._load)
                self.switched(calm=False)
        elif self._settled and max(self._recent) < self._load / _JUMP:
            self._load = statistics.fmean(self._recent)
        else:
            weight = self._weight(max(seconds / _SMOOTHING_SECONDS, 0.05, untimed / _LONGEST_SMOOTHING_SECONDS))
            self._load += weight * (min(load, 3 * self._load) - self._load)
        if self._settled and self._suspect:
            (suspect, its_load), self._suspect = self._suspect, None
            if suspect != combo:
                self._correct(suspect, its_load / statistics.median(self._recent))
        self._corrections **= 1 - min(seconds / _CORRECTION_SECONDS, 1)

    def observe_part(self, combo: int, seconds: float) -> None:
        """A part of a frame tells of the load only if it alone took longer than the whole should."""
        if self._load_shown_by(combo, seconds) > _JUMP * self._load:
            self.observe_detection(combo, seconds)
        else:
            self._untimed += self.frame_interval

    def observe_probe(self, combo: int, seconds: float) -> None:
        """One timing of a combo that is not running. Noise only ever adds time, so it can only lower a correction."""
        self._correct(combo, min(self._load_shown_by(combo, seconds) / self._load, 1))

    def observe_overhead(self, seconds: float) -> None:
        """Everything but detection and waiting: tracking, scene analysis, outputs, and decoding done in line."""
        self._overhead += self._weight(0.04) * (min(seconds / self._load, 20 * self._overhead) - self._overhead)

    @property
    def _settled(self) -> bool:
        return len(self._recent) == _SETTLED_AFTER

    def _load_shown_by(self, combo: int, seconds: float) -> float:
        return float(max(seconds, 1e-6) / (self._stored[combo] * self._corrections[combo]))

    def _weight(self, usual: float) -> float:
        """Of the newest timing in a running mean. An idle scene gives one a second, and must not be slow to learn."""
        return min(max(usual, self.frame_interval / _LONGEST_SMOOTHING_SECONDS), 0.3)

    def _correct(self, combo: int, factor: float) -> float:
        """Returns the part of `factor` that the limits let through."""
        before = float(self._corrections[combo])
        self._corrections[combo] = after = min(max(before * factor, 1), _MOST_CORRECTION)
        return after / before
