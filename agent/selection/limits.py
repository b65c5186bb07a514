"""How much of the time the pipeline may work, given heat and a CPU cap."""

_BACK_OFF_DEGREES = 6.0  # below the limit, where backing off begins
_DUTY_AT_LIMIT = 0.15
_LEAST_DUTY = 0.02
_MEMORY_SECONDS = 2.0


def duty_for_heat(celsius: float | None, limit: float) -> float:
    """Proportional, so the board settles at the duty that its cooling can carry."""
    if celsius is None:
        return 1.0
    room = min(max((limit - celsius) / _BACK_OFF_DEGREES, 0.0), 1.0)
    return 1.0 if room == 1 else _DUTY_AT_LIMIT + (1 - _DUTY_AT_LIMIT) * room


class _CpuRate:
    """Cores in use over the last few seconds of one kind of period."""

    def __init__(self, cores: float) -> None:
        self._cpu, self._wall = cores * 1e-6, 1e-6

    def add(self, cpu: float, wall: float) -> None:
        kept = 0.5 ** (wall / _MEMORY_SECONDS)
        self._cpu, self._wall = self._cpu * kept + cpu, self._wall * kept + wall

    @property
    def cores(self) -> float:
        return self._cpu / self._wall


class CpuCap:
    """The process burns CPU at one rate while the pipeline works and at another, decoding, while it rests."""

    def __init__(self, share: float | None) -> None:
        self._share = share
        self.working, self.resting = _CpuRate(1.0), _CpuRate(0.0)

    @property
    def duty(self) -> float:
        working, resting = self.working.cores, self.resting.cores
        if self._share is None or working <= self._share:
            return 1.0
        if resting >= self._share:
            return _LEAST_DUTY
        return max((self._share - resting) / (working - resting), _LEAST_DUTY)
