"""The dealings with one device, as far as a push and a pull are alike, and the loop that runs several side by side."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

import msgspec

from sceneshift.protocol.pieces import PIECES_IN_FLIGHT
from sceneshift_design.fleet.session import Heard, Session

UNKNOWN = "the broker does not know it; check the name"
_PRESENCE_SECONDS = 2.0  # for a retained `availability` to arrive
_REMINDER_SECONDS = 10.0  # of silence. A lost connection is noticed sooner, and this is for what a broker drops
_LONGEST_REMINDER_SECONDS = 60.0
_AT_ONCE = 8


@dataclass(frozen=True)
class Report:
    device: str
    outcome: str
    detail: str
    succeeded: bool = False
    bytes: int = 0  # of commands and pieces that travelled


class Result(msgspec.Struct, frozen=True):
    request: str | None
    artifact: str | None
    outcome: str
    detail: str
    wanted: Annotated[tuple[int, ...], msgspec.Meta(max_length=4 * PIECES_IN_FLIGHT)] = ()
    missing: int = 0
    on_trial: bool | None = None


class Exchange(ABC):
    """Asks once the device is online, and again after either side has reconnected or nothing has been heard."""

    grace_seconds = 0.0  # for a device that is offline at the start to come back

    def __init__(self, session: Session, device: str, topics: Iterable[str]) -> None:
        self.session, self.device = session, device
        # `availability` comes last, so that the other retained messages are known by then.
        self._topics = [*topics, "availability"]
        self.online: bool | None = None
        self.busy = True  # it holds subscriptions, and a share of the link
        self.report: Report | None = None
        self._met = False
        self._subscription = 0
        self._silence = _REMINDER_SECONDS
        self._subscribed_at = self._progress_at = self._heard_at = 0.0

    @abstractmethod
    def ask(self, *, reconnected: bool) -> None: ...

    @abstractmethod
    def take_result(self, result: Result) -> None: ...

    @abstractmethod
    def take(self, heard: Heard) -> None:
        """From the exchange's own topics."""

    @abstractmethod
    def on_absence(self) -> None:
        """The device was offline at the start, or has stayed so for the whole timeout."""

    @abstractmethod
    def on_timeout(self) -> None: ...

    def begin(self) -> None:
        self.note_progress()
        self.on_connection()

    def on_connection(self) -> None:
        if self.busy:
            self.online, self._subscribed_at = None, time.monotonic()
            self._subscription = self.session.subscribe(self.device, self._topics)
        else:
            self.ask(reconnected=True)

    def hear(self, heard: Heard) -> None:
        if heard.topic == "availability":
            self.online = heard.payload == b"online"
            if self.online and self.busy:
                self._met, self._heard_at = True, time.monotonic()
                self.ask(reconnected=True)
        elif heard.topic != "result":
            self.take(heard)
        elif self._met and not heard.retained and (result := read_result(heard.payload)):
            self.take_result(result)

    def tick(self, now: float) -> None:
        overdue = self.overdue(now)
        if not self.session.acknowledged(self._subscription):
            self._subscribed_at = now
        waited = 0.0 if self._met else now - self._subscribed_at
        if self.busy and self.online is False and (overdue or (not self._met and waited >= self.grace_seconds)):
            self.on_absence()
        elif self.online is None and waited > _PRESENCE_SECONDS:
            self.report = Report(self.device, "offline", UNKNOWN)
        elif overdue:
            self.on_timeout()
        elif self.online and now - self._heard_at > self._silence:
            self._heard_at, self._silence = now, min(2 * self._silence, _LONGEST_REMINDER_SECONDS)
            self.ask(reconnected=False)

    def overdue(self, now: float) -> bool:
        return now - self._progress_at > self.session.timeout

    def note_progress(self) -> None:
        self._progress_at = self._heard_at = time.monotonic()
        self._silence = _REMINDER_SECONDS

    def make_room(self) -> None:
        """Leaves its place to the next device, and goes on hearing results."""
        if self.busy:
            self.busy, self.online = False, True
            self.session.unsubscribe(self.device, self._topics)


def read_result(payload: bytes) -> Result | None:
    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.json.decode(payload, type=Result)
    return None


def run_exchanges(session: Session, exchanges: Iterable[Exchange]) -> Iterator[Report]:
    """Yields each device's report as it becomes known."""
    waiting, connections = deque(exchanges), session.connections
    going: dict[str, Exchange] = {}
    while waiting or going:
        while waiting and sum(exchange.busy for exchange in going.values()) < _AT_ONCE:
            exchange = waiting.popleft()
            going[exchange.device] = exchange
            exchange.begin()
        for heard in session.turn():
            if (addressed := going.get(heard.device)) and not addressed.report:
                addressed.hear(heard)
        reconnected, connections, now = session.connections != connections, session.connections, time.monotonic()
        for exchange in list(going.values()):
            if reconnected:
                exchange.on_connection()
            if not exchange.report:
                exchange.tick(now)
            if exchange.report:
                exchange.make_room()
                del going[exchange.device]
                yield exchange.report
