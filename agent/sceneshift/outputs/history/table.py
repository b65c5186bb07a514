"""Buckets and periods as CSV, with a row for the whole picture, each zone and each line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from sceneshift.messages.fields import Message
from sceneshift.outputs.history.local_time import local_text

_FIGURES = ("entries", "peak", "mean", "in", "out")
_BUCKET_COLUMNS = ("start", "seen", "clock_trusted", "kind", "name", *_FIGURES, "finished", "trusted")
_PERIOD_COLUMNS = (*_BUCKET_COLUMNS, "seconds", "waits", "wait_mean", "wait_p90")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# No name can begin a formula, but a spreadsheet takes these for numbers, dates, times and truth values.
_NOT_TEXT = re.compile(rf"(?![1-9]\d{{0,10}}$|0$)(?=.*\d)([\d .-]|(?<=\d)e|{_MONTH}|[ap]m$)+|true|false", re.I)


def period_csv(periods: Iterable[Message], *, cameras: bool = False) -> Iterator[str]:
    """The heading, then one piece for each period. With `cameras`, a last column has each one's `camera_name`."""
    rows = ([_for_spreadsheets(row) for row in _rows(period)] for period in periods)
    return _csv(rows, (*_PERIOD_COLUMNS, *["camera"] * cameras))


def bucket_csv(buckets: Iterable[Message], *, cameras: bool) -> Iterator[str]:
    """Programs read these columns by position, so they never change."""
    return _csv(map(_rows, buckets), (*_BUCKET_COLUMNS, *["camera"] * cameras))


def _csv(groups: Iterable[Iterable[Message]], columns: Sequence[str]) -> Iterator[str]:
    yield ",".join(columns) + "\n"
    for rows in groups:
        text = io.StringIO()
        csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n").writerows(rows)
        yield text.getvalue()


def _rows(period: Message) -> Iterator[Message]:
    shared = {"start": local_text(period["start"]), "seconds": period["seconds"], "seen": period["seen"]}
    shared |= {flag: int(period[flag]) for flag in ("clock_trusted", "finished", "trusted")}
    shared["camera"] = period.get("camera_name", "")
    yield shared | {"kind": "view", "name": ""} | period["view"]
    for kind in ("zone", "line"):
        for name, figures in period[f"{kind}s"].items():
            yield shared | {"kind": kind, "name": name} | figures


def _for_spreadsheets(row: Message) -> Message:
    return row | {column: f"'{row[column]}" for column in ("name", "camera") if _NOT_TEXT.fullmatch(row[column])}
