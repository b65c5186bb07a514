"""What is counted in one bucket, in a form that can be added to later, and the message that it becomes."""

from sceneshift.counting.counter import Key
from sceneshift.messages.fields import Message

BUCKET_SECONDS = 900

Figures = dict[Key, float]

SEEN: Key = ("view", "", "seen_seconds")
UNSYNCHRONISED: Key = ("view", "", "unsynchronised")
FAULTY: Key = ("view", "", "faulty")
_GREATEST = ("peak", "unsynchronised", "faulty")  # every other measure is a sum


def add(figures: Figures, key: Key, value: float) -> None:
    before = figures.get(key, 0)
    figures[key] = max(before, value) if key[2] in _GREATEST else before + value


def merged(first: Figures, second: Figures) -> Figures:
    figures = dict(first)
    for key, value in second.items():
        add(figures, key, value)
    return figures


def bucket_fields(start: int, figures: Figures) -> Message:
    seen = figures.get(SEEN, 0)

    def whole(kind: str, place: str, measure: str) -> int:
        return round(figures.get((kind, place, measure), 0))

    def occupancy(kind: str, place: str) -> Message:
        mean = round(figures.get((kind, place, "person_seconds"), 0) / seen, 3) if seen else None
        return {"entries": whole(kind, place, "entries"), "peak": whole(kind, place, "peak"), "mean": mean}

    def names(wanted: str) -> list[str]:
        return sorted({place for kind, place, _ in figures if kind == wanted})

    return {
        "start": start,
        "seconds": BUCKET_SECONDS,
        "seen": round(min(seen / BUCKET_SECONDS, 1.0), 3),
        "clock_trusted": not figures.get(UNSYNCHRONISED),
        "trusted": not figures.get(FAULTY),
        "view": occupancy("view", ""),
        "zones": {name: occupancy("zones", name) for name in names("zones")},
        "lines": {name: {way: whole("lines", name, way) for way in ("in", "out")} for name in names("lines")},
    }
