"""Hands the newest frame from a capture thread to the pipeline."""

import threading
import time
from collections import deque

from sceneshift.values import Demand, Frame

_SURE_SHARE = 0.8  # of the pipeline's quickest recent turn


class NewestFrame:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._frame: Frame | None = None
        self._closed = False
        self._taken_at: float | None = None
        self._turns: deque[float] = deque([0.0], maxlen=4)
        self.demand = Demand()

    @property
    def drained(self) -> bool:
        return self._closed and self._frame is None

    def wanted(self, captured: float, replaced_at: float) -> bool:
        """False for a frame that the pipeline would pass over, or that is sure to be replaced before it returns."""
        if captured < self.demand.not_before:
            return False
        with self._changed:
            return self._taken_at is None or replaced_at > self._taken_at + _SURE_SHARE * min(self._turns)

    def put(self, frame: Frame) -> None:
        with self._changed:
            self._frame = frame
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def take(self, timeout: float) -> Frame | None:
        with self._changed:
            if self._taken_at is not None:
                self._turns.append(time.monotonic() - self._taken_at)
                self._taken_at = None
            self._changed.wait_for(lambda: self._frame is not None or self._closed, timeout)
            frame, self._frame = self._frame, None
            if frame is not None:
                self._taken_at = time.monotonic()
            return frame
