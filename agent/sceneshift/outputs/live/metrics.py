"""The status and the counts in Prometheus's text format."""

from collections.abc import Iterable

from sceneshift.counting.counter import Counts
from sceneshift.messages.fields import Message

_Sample = tuple[dict[str, str], float | None]

# name: the status field, a factor to the base unit, and the help text
_FROM_STATUS = {
    "fps": ("fps", 1, "Frames a second through a detector."),
    "budget_fps": ("budget_fps", 1, "The rate that must be held."),
    "over_budget": ("over_budget", 1, "1 when no combo holds the budget."),
    "idle": ("idle", 1, "1 while an empty, still scene spares the detector."),
    "detections_capped": ("detections_capped", 1, "1 while the limit on detections in a frame leaves people out."),
    "scenario": ("scenario", 1, "The scenario that the scene is most like."),
    "latency_seconds": ("latency_ms", 1e-3, "From capture to publication."),
    "cpu_cores": ("cpu", 1, "CPU time a second."),
    "memory_bytes": ("memory_mb", 1e6, "Resident memory."),
    "temperature_celsius": ("temperature", 1, "Of the processor."),
    "uptime_seconds": ("uptime", 1, "Since this run began."),
    "frames_total": ("frames", 1, "Source frames, dropped ones included."),
    "dropped_frames_total": ("drops", 1, "Frames that were not processed."),
    "camera_outages_total": ("camera_outages", 1, "Times that the camera was lost."),
}


def exposition(device: str, status: Message, counts: Counts, healthy: bool) -> str:
    """A figure that is unknown has no sample."""
    info = {"device": device} | {key: str(status.get(key, "")) for key in ("combo", "artifact", "release")}
    broker = status.get("mqtt") or {}
    zones, lines = counts.zones.items(), counts.lines.items()
    crossings: list[_Sample] = [
        ({"line": name, "direction": way}, total)
        for name, totals in lines
        for way, total in zip(("in", "out"), totals, strict=True)
    ]
    families = [
        _family("info", "What is running.", [(info, 1)]),
        _family("camera_up", "1 while frames are being processed.", [({}, healthy)]),
        _family("people", "People in view.", [({}, counts.people)]),
        _family("zone_people", "People in a zone.", [({"zone": name}, people) for name, (people, _) in zones]),
        _family("zone_entries_total", "Entries into a zone.", [({"zone": name}, total) for name, (_, total) in zones]),
        _family("line_crossings_total", "Crossings of a line.", crossings),
        _family("mqtt_connected", "1 while the broker is connected.", [({}, broker.get("connected"))]),
        _family("mqtt_lost_events_total", "Events lost to a full queue.", [({}, broker.get("overflowed"))]),
    ]
    for name, (field, factor, text) in _FROM_STATUS.items():
        value = status.get(field)
        families.append(_family(name, text, [({}, None if value is None else value * factor)]))
    return "".join(families)


def _family(name: str, text: str, samples: Iterable[_Sample]) -> str:
    name = f"sceneshift_{name}"
    rows = [f"{name}{_labels(labels)} {value:.12g}\n" for labels, value in samples if value is not None]
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP {name} {text}\n# TYPE {name} {kind}\n{''.join(rows)}" if rows else ""


def _labels(labels: dict[str, str]) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = ",".join(f'{key}="{value.translate(escapes)}"' for key, value in labels.items())
    return f"{{{pairs}}}" if pairs else ""
