"""Messages that wait for the broker, within fixed bounds."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MOST_QUEUED = 10_000
MOST_QUEUED_BYTES = 4_000_000


@dataclass(frozen=True, slots=True)
class Letter:
    topic: str
    payload: bytes
    qos: int = 1
    retain: bool = False
    in_order: bool = False
    delivered: Callable[[], None] | None = None


class Outbox:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._newest: dict[str, Letter] = {}
        self._retained: dict[str, Letter] = {}
        self._queue: deque[Letter] = deque()
        self._queued_bytes = 0
        self.overflowed = 0  # lost from the queue
        self.superseded = 0  # passing values, such as tracks, that went stale unsent

    @property
    def queued(self) -> int:
        return len(self._queue)

    @property
    def empty(self) -> bool:
        return not (self._newest or self._queue)

    def put(self, letter: Letter) -> None:
        with self._lock:
            if letter.in_order:
                self._queue.append(letter)
                self._queued_bytes += len(letter.payload)
                self._trim()
                return
            self.superseded += letter.topic in self._newest and not letter.retain
            self._newest[letter.topic] = letter
            if letter.retain and letter.payload:
                self._retained[letter.topic] = letter
            else:
                self._retained.pop(letter.topic, None)

    def take(self, allowed_qos: set[int]) -> Letter | None:
        with self._lock:
            for letter in self._newest.values():
                if letter.qos in allowed_qos:
                    return self._newest.pop(letter.topic)
            if self._queue and 1 in allowed_qos:
                self._queued_bytes -= len(self._queue[0].payload)
                return self._queue.popleft()
            return None

    def give_back(self, unacknowledged: Sequence[Letter]) -> None:
        """A connection has ended. What it may not have delivered goes first on the next."""
        with self._lock:
            for letter in reversed(unacknowledged):
                if letter.in_order:
                    self._queue.appendleft(letter)
                    self._queued_bytes += len(letter.payload)
                else:
                    self._newest.setdefault(letter.topic, letter)
            self._trim()

    def refresh(self) -> None:
        """A connection has begun. The broker may have forgotten what it retained, and waiting tracks are old."""
        with self._lock:
            lasting = {topic: letter for topic, letter in self._newest.items() if letter.qos or letter.retain}
            self.superseded += len(self._newest) - len(lasting)
            self._newest = lasting | self._retained

    def _trim(self) -> None:
        while len(self._queue) > MOST_QUEUED or self._queued_bytes > MOST_QUEUED_BYTES:
            self._queued_bytes -= len(self._queue.popleft().payload)
            self.overflowed += 1
