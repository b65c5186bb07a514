"""Keeps finished buckets until the broker has them. All its disk work is on a thread of its own."""

import dataclasses
import logging
import queue
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from sceneshift.counting.places import Place
from sceneshift.errors import BadInput
from sceneshift.messages.fields import heading
from sceneshift.messages.identity import Identity
from sceneshift.mqtt.link import Link
from sceneshift.outputs.history.figures import Figures, bucket_fields, merged
from sceneshift.outputs.history.heat import Grid, Heat
from sceneshift.outputs.history.store import Store
from sceneshift.outputs.history.totals import FILE_NAME, History
from sceneshift.outputs.writers import BackgroundWriter
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)

_UNSAVED_BUCKETS = 31 * 96  # held in memory while the disk refuses them
_UNSAVED_GRIDS = 96  # each is many times larger
_RESEND_SECONDS = 120.0  # the link's queue may have overflowed and lost it
_READ_AT_ONCE = 16  # buckets, so that a long download never keeps a save waiting
_ANSWER_SECONDS = 10.0

T = TypeVar("T")
_InMemory = Mapping[int, Figures]


class Archive:
    def __init__(self, folder: Path | None, shapes: Mapping[Place, str], identity: Identity, link: Link | None) -> None:
        self._identity, self._link = identity, link
        self._store, history, self._owed = _open(folder / FILE_NAME if folder else None, shapes)
        self.history = dataclasses.replace(history, buckets=self._buckets if shapes else None)
        self._writer = BackgroundWriter(FILE_NAME, backlog=1000)
        self._unsaved: dict[int, Figures] = {}
        self._unsaved_grids: deque[Grid] = deque(maxlen=_UNSAVED_GRIDS)
        self._delivered: set[int] = set()  # noted with the next bucket, which spares the card a write
        self._open_start: int | None = None
        self._sending: tuple[int, float] | None = None  # which, and since when
        self._counting: dict[int, Figures] = {}  # the camera's thread is still adding to it
        self._closed = False
        self._order = threading.Lock()  # so that a reader finds a bucket being counted or kept, never both or neither

    def begin(self, start: int, figures: Figures) -> None:
        """Readers see these figures as they grow, until they are given to `keep`."""
        self._counting = {start: figures}

    def keep(self, start: int, addition: Figures, totals: Figures) -> None:
        with self._order:
            if self._counting.get(start) is addition:
                self._counting = {}
            self._writer.submit(partial(self._keep, start, addition, totals))

    def keep_heat(self, start: int, heat: Heat) -> None:
        """It is saved with the next bucket."""
        self._writer.submit(lambda: self._unsaved_grids.append(heat.grid(start)))

    def deliver(self, open_start: int) -> None:
        """Call every second or so. Sends all but the bucket that is still being counted, oldest first."""
        if self._owed and self._link and self._link.connected:
            self._writer.submit(partial(self._deliver, open_start))

    def close(self) -> None:
        with self._order:
            self._closed = True
        self._writer.close(self._store.close)

    def _buckets(self, since: int, until: int) -> Iterator[tuple[int, Figures]]:
        starts = self._ask(partial(self._starts, since, until))
        for first in range(0, len(starts), _READ_AT_ONCE):
            yield from self._ask(partial(self._read, starts[first : first + _READ_AT_ONCE]))

    def _ask(self, question: Callable[[_InMemory], T]) -> T:
        """Has it answered on the archive's thread, after all that was kept before, and with what is being counted."""
        answers: queue.SimpleQueue[T | sqlite3.Error] = queue.SimpleQueue()

        def answer(counting: _InMemory) -> None:
            try:
                answers.put(question(counting))
            except sqlite3.Error as error:
                answers.put(error)

        with self._order:
            if self._closed:
                raise OSError("the counts were closed by a reload or a stop")
            self._writer.submit(partial(answer, {start: figures.copy() for start, figures in self._counting.items()}))
        try:
            result = answers.get(timeout=_ANSWER_SECONDS)
        except queue.Empty:
            raise OSError(f"{FILE_NAME}: the disk does not answer") from None
        if isinstance(result, sqlite3.Error):
            raise OSError(f"{FILE_NAME}: {result}") from result
        return result

    def _starts(self, since: int, until: int, counting: _InMemory) -> list[int]:
        in_memory = [start for start in (*self._unsaved, *counting) if since <= start < until]
        return sorted({*self._store.starts(since, until), *in_memory})

    def _read(self, starts: Sequence[int], counting: _InMemory) -> list[tuple[int, Figures]]:
        return [(start, merged(self._kept(start), counting.get(start, {}))) for start in starts]

    def _kept(self, start: int) -> Figures:
        return merged(self._store.figures(start), self._unsaved.get(start, {}))

    def _keep(self, start: int, addition: Figures, totals: Figures) -> None:
        self._unsaved[start] = merged(self._unsaved.get(start, {}), addition)
        if len(self._unsaved) > _UNSAVED_BUCKETS:
            self._owed.discard(lost := next(iter(self._unsaved)))
            del self._unsaved[lost]
        if self._link:
            self._owed.add(start)
        self._delivered.discard(start)
        if self._sending and self._sending[0] == start:
            self._sending = None
        try:
            self._store.save(self._unsaved, totals, self._delivered, self._unsaved_grids)
        except sqlite3.Error as error:
            log.warning("%s: %s; the counts wait in memory", FILE_NAME, error)
        else:
            self._unsaved, self._delivered = {}, set()
            self._unsaved_grids.clear()

    def _deliver(self, open_start: int) -> None:
        self._open_start = open_start  # on this thread, so that a bucket is whole before it counts as finished
        self._send_next()

    def _send_next(self) -> None:
        if self._sending and time.monotonic() - self._sending[1] < _RESEND_SECONDS:
            return
        start = min(self._owed - {self._open_start}, default=None)
        if start is None or self._link is None:
            return
        try:
            figures = self._kept(start)
        except sqlite3.Error as error:
            log.warning("%s: %s; the bucket that began at %d is not sent", FILE_NAME, error, start)
            self._owed.discard(start)
            return
        self._sending = (start, time.monotonic())
        self._link.publish_in_order(
            self._link.topic(self._identity.topic("buckets")),
            msgspec.json.encode(heading(self._identity) | bucket_fields(start, figures)),
            partial(self._writer.submit, partial(self._acknowledged, self._sending)),
        )

    def _acknowledged(self, sent: tuple[int, float]) -> None:
        if sent == self._sending:
            self._sending = None
            self._owed.discard(sent[0])
            self._delivered.add(sent[0])
            self._send_next()


def _open(path: Path | None, shapes: Mapping[Place, str]) -> tuple[Store, History, set[int]]:
    """The store, its totals and what it has yet to deliver. No state of the file may keep the agent from tracking."""
    # Totals that are not stored claim no beginning: if the stored ones came back, they would be taken for new counts.
    now = round(unix_time(), 3) if path else None
    try:
        try:
            store = Store(path)
            return store, store.adopt(shapes, now), set(store.undelivered())
        except sqlite3.DatabaseError as error:
            if path is None or isinstance(error, sqlite3.OperationalError):  # full, locked or forbidden, but whole
                raise
            aside = path.replace(path.with_suffix(".damaged"))
            log.warning("%s: %s; it is kept as %s, and counting starts afresh", path, error, aside.name)
            store = Store(path)
            return store, store.adopt(shapes, now), set()
    except (sqlite3.Error, OSError, BadInput) as error:
        log.warning("%s cannot be used (%s), so this run's counts will not survive a restart", FILE_NAME, error)
        return Store(None), History(), set()
