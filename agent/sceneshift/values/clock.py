"""One pipeline, two clocks: real time on a device, and a platform's stored latencies everywhere else."""

import time
from collections.abc import Callable
from typing import Protocol

from sceneshift.values.profile import Profile, Stage


def unix_time() -> float:
    """For stamps only. A Pi has no battery, so this steps when the network appears."""
    return time.time()  # noqa: TID251


class Clock(Protocol):
    def now(self) -> float: ...

    def charge(self, stage: Stage) -> None:
        """The pipeline has just done this work."""

    def charge_detection(self, combo: str, measured: float) -> float:
        """This combo has just run for `measured` real seconds. Returns how long that was on this clock."""


class LiveClock:
    """Work takes the time it takes, so there is nothing to charge."""

    def now(self) -> float:
        return time.monotonic()

    def charge(self, stage: Stage) -> None:
        pass

    def charge_detection(self, combo: str, measured: float) -> float:
        return measured


class VirtualClock:
    """Moves only when work is charged, by the profile's latency times the slowdown at that moment."""

    def __init__(self, profile: Profile, slowdown: Callable[[float], float] = lambda _: 1.0) -> None:
        self._profile = profile
        self._slowdown = slowdown
        self._now = 0.0
        self.busy = 0.0

    def now(self) -> float:
        return self._now

    def restart(self) -> None:
        self._now = self.busy = 0.0

    def wait_until(self, moment: float) -> None:
        self._now = max(self._now, moment)

    def charge(self, stage: Stage) -> None:
        self._work(getattr(self._profile, stage))

    def charge_detection(self, combo: str, measured: float) -> float:
        began = self._now
        self._work(self._profile.latencies[combo])
        return self._now - began

    def _work(self, seconds: float) -> None:
        seconds *= self._slowdown(self._now)
        self._now += seconds
        self.busy += seconds
