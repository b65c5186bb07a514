"""When to try another combo on one frame, and which."""

from collections.abc import Iterator

import numpy as np

from sceneshift.values import Flags, Floats, Floats32, Ints

_FIRST_RETIMING_SECONDS, _RETIMING_SECONDS = 3.0, 15.0
_SECONDS, _EAGER_SECONDS = 10.0, 1.0  # between probes; the second while people are in view and few have been checked
_SHARE, _EAGER_SHARE = 0.01, 0.08  # of the time, at most
_LONGEST_FRAMES = 2  # of the budget's; no probe takes longer
_GAIN = 1.4  # a probe's input is at least this much larger than the running combo's
_LARGEST_SIZE = 640  # or the least that is so much larger; the next size would set the agent's peak of memory


class Retimings:
    """A combo that was found slow is not run, so would never be found quick again once a burst of load had gone."""

    def __init__(self, combos: int) -> None:
        self._next_at = np.zeros(combos)

    def found_slow(self, combo: int, time: float) -> None:
        self._next_at[combo] = time + _FIRST_RETIMING_SECONDS

    def due(self, time: float) -> Iterator[int]:
        """Each that is taken waits its turn again."""
        for combo in np.flatnonzero(self._next_at <= time).tolist():
            self._next_at[combo] = time + _RETIMING_SECONDS
            yield combo


class LargerProbes:
    """A small input hides the people who call for a large one."""

    def __init__(self, sizes: Ints) -> None:
        self._sizes = sizes
        self._probed_at: float | None = None
        self._cost = 0.0

    def take_turn(self, time: float, *, eager: bool) -> bool:
        """Whether one is due. If so, the wait for the next begins."""
        seconds, share = (_EAGER_SECONDS, _EAGER_SHARE) if eager else (_SECONDS, _SHARE)
        if self._probed_at is None:
            self._probed_at = time - 0.8 * seconds
        if time - self._probed_at < max(seconds, self._cost / share):
            return False
        self._probed_at, self._cost = time, 0.0
        return True

    def choose(self, running: int, among: Flags, costs: Floats, budget_fps: float, errors: Floats32) -> int | None:
        """`errors` are the combos' on small people."""
        able = among & (self._sizes >= _GAIN * self._sizes[running]) & (costs * budget_fps <= _LONGEST_FRAMES)
        if not able.any():
            return None
        able &= self._sizes <= max(_LARGEST_SIZE, self._sizes[able].min())
        chosen = int(np.where(able, errors, np.inf).argmin())
        self._cost = costs[chosen]
        return chosen
