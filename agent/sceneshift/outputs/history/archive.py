"""Keeps finished buckets until the broker has them. All its disk work is on a thread of its own."""

import logging
import sqlite3
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import msgspec

from sceneshift.counting.places import Place
from sceneshift.errors import BadInput
from sceneshift.messages.fields import heading
from sceneshift.messages.identity import Identity
from sceneshift.mqtt.link import Link
from sceneshift.outputs.history.figures import Figures, bucket_fields, merged
from sceneshift.outputs.history.store import Store
from sceneshift.outputs.history.totals import FILE_NAME, History
from sceneshift.outputs.writers import BackgroundWriter
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)

_UNSAVED_BUCKETS = 31 * 96  # held in memory while the disk refuses them
_RESEND_SECONDS = 120.0  # the link's queue may have overflowed and lost it


class Archive:
    def __init__(self, folder: Path | None, shapes: Mapping[Place, str], identity: Identity, link: Link | None) -> None:
        self._identity, self._link = identity, link
        self._store, self.history, self._owed = _open(folder / FILE_NAME if folder else None, shapes)
        self._writer = BackgroundWriter(FILE_NAME, backlog=1000)
        self._unsaved: dict[int, Figures] = {}
        self._delivered: set[int] = set()  # noted with the next bucket, which spares the card a write
        self._open_start: int | None = None
        self._sending: tuple[int, float] | None = None  # which, and since when

    def keep(self, start: int, addition: Figures, totals: Figures) -> None:
        self._writer.submit(partial(self._keep, start, addition, totals))

    def deliver(self, open_start: int) -> None:
        """Call every second or so. Sends all but the bucket that is still being counted, oldest first."""
        if self._owed and self._link and self._link.connected:
            self._writer.submit(partial(self._deliver, open_start))

    def close(self) -> None:
        self._writer.close(self._store.close)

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
            self._store.save(self._unsaved, totals, self._delivered)
        except sqlite3.Error as error:
            log.warning("%s: %s; the counts wait in memory", FILE_NAME, error)
        else:
            self._unsaved, self._delivered = {}, set()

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
            figures = merged(self._store.figures(start), self._unsaved.get(start, {}))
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
