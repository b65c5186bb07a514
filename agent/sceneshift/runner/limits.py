"""How much of the time the workers may work, given heat and a CPU cap."""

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
        self._cpu, self._wall = self._cpu + cpu, self._wall + wall

    def forget(self, seconds: float) -> None:
        """Never quite all, so that the rate stays known while no such period comes."""
        kept = max(0.5 ** (seconds / _MEMORY_SECONDS), 1e-6 / self._wall)
        self._cpu, self._wall = self._cpu * kept, self._wall * kept

    @property
    def cores(self) -> float:
        return self._cpu / self._wall


class CpuCap:
    """The process burns CPU at one rate while pipelines work and at another, decoding, while they rest."""

    def __init__(self, share: float | None, workers: int = 1) -> None:
        self._share, self._workers = share, workers
        self._working, self._resting = _CpuRate(1.0), _CpuRate(0.0)
        self.child_cores = 0.0

    def observe(self, cpu: float, wall: float, *, working: int) -> None:
        """`working` counts the turns that were going on. The rate that is kept is that of one."""
        if working > 1:
            resting = min(self._resting.cores * wall, cpu)
            cpu = resting + (cpu - resting) / working
        for rate in (self._working, self._resting):
            rate.forget(wall)
        (self._working if working else self._resting).add(cpu, wall)

    @property
    def duty(self) -> float:
        resting = self._resting.cores + self.child_cores
        working = resting + self._workers * (self._working.cores - self._resting.cores)
        if self._share is None or working <= self._share:
            return 1.0
        if resting >= self._share:
            return _LEAST_DUTY
        return max((self._share - resting) / (working - resting), _LEAST_DUTY)
