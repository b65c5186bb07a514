"""Measures heat and CPU use on a live run, and turns them into rests between frames."""

import time
from collections.abc import Callable

from sceneshift.runner.limits import CpuCap, duty_for_heat
from sceneshift.runner.settings import BudgetSettings

_LONGEST_REST_SECONDS = 10.0  # a frame that took a minute was stalled, and has earned no ten minutes of rest


def _cpu_and_wall_time() -> tuple[float, float]:
    return time.process_time(), time.monotonic()


class Pacer:
    def __init__(
        self, settings: BudgetSettings, clocks: Callable[[], tuple[float, float]] = _cpu_and_wall_time, workers: int = 1
    ) -> None:
        self.workers, self._working = workers, 0
        self._max_temperature = settings.max_temperature
        self._cap = CpuCap(settings.cpu_share, workers)
        self._clocks, self._mark = clocks, clocks()
        self._heat_duty = 1.0

    @property
    def duty(self) -> float:
        """The share of the time that may be spent on frames."""
        return min(self._heat_duty, self._cap.duty)

    @property
    def capacity(self) -> float:
        """In workers."""
        return self.duty * self.workers

    @property
    def limited_by(self) -> str | None:
        if self.duty == 1:
            return None
        return "heat" if self._heat_duty == self.duty else "cpu_share"

    def observe_board(self, celsius: float | None, child_cores: float) -> None:
        """`child_cores` is what the camera's program uses, which counts against `cpu_share`."""
        self._heat_duty = duty_for_heat(celsius, self._max_temperature)
        self._cap.child_cores = child_cores

    def work_begins(self) -> float:
        """Returns the time, for `work_ends`."""
        return self._count_working(+1)

    def work_ends(self, began: float) -> float:
        """Returns the time until which that worker must rest."""
        now = self._count_working(-1)
        return now + min((now - began) * (1 / self.duty - 1), _LONGEST_REST_SECONDS)

    def _count_working(self, change: int) -> float:
        (cpu, wall), self._mark = self._mark, self._clocks()
        self._cap.observe(self._mark[0] - cpu, self._mark[1] - wall, working=self._working)
        self._working += change
        return self._mark[1]
