"""A pushed config's probation. Unlike an artifact's, it is not paused by an outage, which may be the config's doing."""

LEAST_PATIENCE_SECONDS = 15.0  # a stream may take ten to open


class ConfigTrial:
    def __init__(self, needed: float, now: float) -> None:
        self.needed, self.seconds = needed, 0.0
        self.failure: str | None = None
        self.announced = self.heard = False  # that it is running: sent to the broker, and accepted there
        self._last, self._faulty_seconds = now, 0.0

    @property
    def passed(self) -> bool:
        return self.seconds >= self.needed

    def observe(self, fault: str | None, now: float) -> None:
        """Both kinds of time add up, so a link that comes and goes fails if it is down more than it is up."""
        elapsed, self._last = now - self._last, now
        if fault is None:
            self.seconds += elapsed
            return
        self._faulty_seconds += elapsed
        if self._faulty_seconds >= max(self.needed, LEAST_PATIENCE_SECONDS):
            self.failure = fault
