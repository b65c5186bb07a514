"""Measures heat and CPU use on a live run, and turns them into the duty that the pipeline may work at."""

import time

from agent.health.thermal import Thermometer
from agent.selection.limits import CpuCap, duty_for_heat
from agent.selection.settings import SelectionSettings


class Pacer:
    def __init__(self, settings: SelectionSettings, thermometer: Thermometer) -> None:
        self._max_temperature = settings.max_temperature
        self._thermometer = thermometer
        self._cap = CpuCap(settings.cpu_share)
        self._mark = (time.process_time(), time.monotonic())
        self.celsius = thermometer.celsius()

    @property
    def duty(self) -> float:
        return min(self._heat_duty, self._cap.duty)

    @property
    def limited_by(self) -> str | None:
        if self.duty == 1:
            return None
        return "heat" if self._heat_duty == self.duty else "cpu_share"

    @property
    def _heat_duty(self) -> float:
        return duty_for_heat(self.celsius, self._max_temperature)

    def read_temperature(self) -> None:
        self.celsius = self._thermometer.celsius()

    def work_begins(self) -> None:
        self._cap.resting.add(*self._since_mark())

    def work_ends(self) -> None:
        self._cap.working.add(*self._since_mark())

    def _since_mark(self) -> tuple[float, float]:
        (cpu, wall), self._mark = self._mark, (time.process_time(), time.monotonic())
        return self._mark[0] - cpu, self._mark[1] - wall
