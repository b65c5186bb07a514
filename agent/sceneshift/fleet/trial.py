"""A new artifact's probation. Only time spent on real frames counts, so a camera outage pauses it."""

from sceneshift.values import Result

_LEAST_DETECTIONS = 5
_LONGEST_GAP_SECONDS = 2.0
_TOO_SLOW_SHARE = 0.9


class Trial:
    def __init__(self, needed: float, *, must_hold_budget: bool) -> None:
        """The budget is demanded only of an artifact that replaces one that held it."""
        self.needed, self.seconds = needed, 0.0
        self._must_hold_budget = must_hold_budget
        self._last: float | None = None
        self._detections = self._over_budget = 0

    @property
    def over(self) -> bool:
        return self.seconds >= self.needed and self._detections >= _LEAST_DETECTIONS

    @property
    def too_slow(self) -> bool:
        return self._must_hold_budget and self._over_budget > _TOO_SLOW_SHARE * self._detections

    def count(self, result: Result, *, over_budget: bool) -> None:
        """Takes every camera's results, whose frames need not come in the order of their capture."""
        last = result.frame.captured if self._last is None else self._last
        self._last = max(last, result.frame.captured)
        self.seconds += min(self._last - last, _LONGEST_GAP_SECONDS)
        self._detections += result.detected
        self._over_budget += result.detected and over_budget

    def pause(self) -> None:
        self._last = None
