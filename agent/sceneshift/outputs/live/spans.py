"""The stretches of time that the page charts and downloads, on the device's clock."""

from collections.abc import Iterator
from typing import NamedTuple

from sceneshift.messages.fields import Message
from sceneshift.outputs.history.figures import BucketReader
from sceneshift.outputs.history.local_time import By, local_text, period_end, period_start
from sceneshift.outputs.history.periods import periods


class Span(NamedTuple):
    by: By
    since: float | None = None
    until: float | None = None


def span_named(name: str, now: float) -> Span:
    midnights = [period_end(now, "day")]
    while len(midnights) <= 7:
        midnights.append(period_start(midnights[-1] - 1, "day"))
    spans = {
        "hour": Span("quarter", now - 3600, period_end(now, "quarter")),
        "today": Span("hour", midnights[1], midnights[0]),
        "yesterday": Span("hour", midnights[2], midnights[1]),
        "week": Span("day", midnights[7], midnights[0]),
        "all": Span("hour"),
    }
    if name not in spans:
        raise ValueError(f"no such span: {name}")
    return spans[name]


def chart(read: BucketReader, span: Span, now: float) -> Message:
    """With the periods that are still to come, so that a day's chart has the same axis at any hour."""
    if span.until is None:
        raise ValueError("too long to hold in memory")
    listed = list(periods(read, *span))
    ahead = _ahead(listed[-1]["start"] + listed[-1]["seconds"], span.until, span.by)
    return {"by": span.by, "now": now, "periods": [*listed, *ahead]}


def _ahead(start: int, until: float, by: By) -> Iterator[Message]:
    while start < until:
        end = period_end(start, by)
        yield {"start": start, "seconds": end - start, "local": local_text(start), "future": True}
        start = end
