"""Buckets, grids and running totals on disk, in one SQLite file that a power cut cannot leave half written."""

import math
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from sceneshift.counting.counter import Key
from sceneshift.counting.places import Place
from sceneshift.errors import BadInput
from sceneshift.outputs.history.figures import Figures, merged
from sceneshift.outputs.history.heat import Grid
from sceneshift.outputs.history.totals import FILE_NAME as FILE_NAME
from sceneshift.outputs.history.totals import History

KEPT_BUCKETS = 400 * 96  # by number, not by age, so that a wrong clock erases nothing
KEPT_GRID_BYTES = 40_000_000
_FORMAT_1 = """
CREATE TABLE buckets (start INTEGER PRIMARY KEY, delivered INTEGER NOT NULL);
CREATE TABLE figures (
    start INTEGER, kind TEXT, place TEXT, measure TEXT, value REAL NOT NULL, PRIMARY KEY (start, kind, place, measure)
) WITHOUT ROWID;
CREATE TABLE totals (
    kind TEXT, place TEXT, measure TEXT, value REAL NOT NULL, PRIMARY KEY (kind, place, measure)
) WITHOUT ROWID;
"""
# Format 1 kept no shapes, so its places have none until `adopt` gives them the config's.
_FORMAT_2 = """
CREATE TABLE places (kind TEXT, place TEXT, shape TEXT, since REAL, PRIMARY KEY (kind, place)) WITHOUT ROWID;
INSERT INTO places SELECT DISTINCT kind, place, NULL, NULL FROM totals;
"""
# `written` is the bytes of all grids so far, which orders them and finds those past the limit without a scan.
_FORMAT_3 = """
CREATE TABLE grids (written INTEGER PRIMARY KEY, start INTEGER, width INTEGER, height INTEGER, seen REAL, cells BLOB);
CREATE INDEX grids_by_start ON grids (start);
"""
_MIGRATIONS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
_VERSION = len(_MIGRATIONS)


class Store:
    """For one thread at a time. Without a path it lives in memory."""

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        address = f"{path.resolve().as_uri()}?mode={'ro' if read_only else 'rwc'}" if path else ":memory:"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            raise BadInput(f"{path}: a later release of Sceneshift wrote this file (format {version})")
        if version < _VERSION and not read_only:
            steps = "".join(_MIGRATIONS[version:])
            self._database.executescript(f"BEGIN; {steps} PRAGMA user_version = {_VERSION}; COMMIT;")
        self._has_grids = version >= 3 or not read_only
        self._database.execute("PRAGMA cache_size = -256")  # KiB

    def adopt(self, shapes: Mapping[Place, str], now: float | None) -> History:
        """Starts from zero, at `now`, the totals of each place that is new or has another shape than before."""
        with self._database as database:
            known = self.shapes()
            for place in [place for place, shape in known.items() if shape is None]:
                known[place] = shapes.get(place, "")
                database.execute("UPDATE places SET shape = ? WHERE kind = ? AND place = ?", (known[place], *place))
            for place, shape in shapes.items():
                if known.get(place) != shape:
                    database.execute("DELETE FROM totals WHERE kind = ? AND place = ?", place)
                    database.execute("REPLACE INTO places VALUES (?, ?, ?, ?)", (*place, shape, now))
        return History(self.totals(), self.beginnings(), [place for place in known if place not in shapes])

    def shapes(self) -> dict[Place, str | None]:
        rows = self._database.execute("SELECT kind, place, shape FROM places")
        return {(kind, name): shape for kind, name, shape in rows}

    def beginnings(self) -> dict[Place, float | None]:
        rows = self._database.execute("SELECT kind, place, since FROM places")
        return {(kind, name): since for kind, name, since in rows}

    def totals(self) -> Figures:
        rows = self._database.execute("SELECT kind, place, measure, value FROM totals")
        return {(kind, place, measure): value for kind, place, measure, value in rows}

    def figures(self, start: int) -> Figures:
        rows = self._database.execute("SELECT kind, place, measure, value FROM figures WHERE start = ?", (start,))
        return {(kind, place, measure): value for kind, place, measure, value in rows}

    def grids(self, start: int) -> list[Grid]:
        query = "SELECT width, height, seen, cells FROM grids WHERE start = ? ORDER BY written"
        rows = self._database.execute(query, (start,)) if self._has_grids else ()
        return [Grid(start, (width, height), seen, cells) for width, height, seen, cells in rows]

    def starts(self, since: float = -math.inf, until: float = math.inf) -> list[int]:
        query = "SELECT start FROM buckets WHERE start >= ? AND start < ? ORDER BY start"
        return [start for (start,) in self._database.execute(query, (since, until))]

    def undelivered(self) -> Iterator[int]:
        rows = self._database.execute("SELECT start FROM buckets WHERE NOT delivered ORDER BY start")
        return (start for (start,) in rows)

    def save(
        self,
        additions: Mapping[int, Figures],
        totals: Mapping[Key, float],
        delivered: Collection[int],
        grids: Iterable[Grid] = (),
    ) -> None:
        """One transaction. A bucket that is added to, as after a restart, is to be delivered again."""
        with self._database as database:
            for start, addition in additions.items():
                rows = [(start, *key, value) for key, value in merged(self.figures(start), addition).items()]
                database.executemany("REPLACE INTO figures VALUES (?, ?, ?, ?, ?)", rows)
                database.execute("REPLACE INTO buckets VALUES (?, 0)", (start,))
            database.executemany("REPLACE INTO totals VALUES (?, ?, ?, ?)", [(*k, v) for k, v in totals.items()])
            database.executemany("UPDATE buckets SET delivered = 1 WHERE start = ?", [(start,) for start in delivered])
            for grid in grids:
                self._append(grid)
            query = "SELECT start FROM buckets ORDER BY start DESC LIMIT 1 OFFSET ?"
            if expired := database.execute(query, (KEPT_BUCKETS,)).fetchone():
                for table in ("figures", "grids", "buckets"):
                    database.execute(f"DELETE FROM {table} WHERE start <= ?", expired)

    def close(self) -> None:
        self._database.close()

    def _append(self, grid: Grid) -> None:
        (before,) = self._database.execute("SELECT coalesce(max(written), 0) FROM grids").fetchone()
        written = before + len(grid.packed)
        row = (written, grid.start, *grid.size, grid.seen, grid.packed)
        self._database.execute("INSERT INTO grids VALUES (?, ?, ?, ?, ?, ?)", row)
        self._database.execute("DELETE FROM grids WHERE written <= ?", (written - KEPT_GRID_BYTES,))
