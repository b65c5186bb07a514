"""What a subscriber knows of a fleet, in words and as a table."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from sceneshift.messages.encoding import decode
from sceneshift.messages.fields import Message

TOPICS = ("availability", "status", "count", "zones/+", "lines/+", "events", "buckets", "result")
_REMEMBERED_IDS = 256  # more than a link has in flight, which is what it may send twice
_HEADINGS = ("DEVICE", "STATE", "PEOPLE", "FPS", "COMBO", "CPU", "TEMP", "ZONES AND LINES")
_EVENTS = {
    "new": "track {track} appeared",
    "end": "track {track} ended after {duration:.1f} s ({reason})",
    "enter": "track {track} entered {zone}",
    "exit": "track {track} left {zone} after {dwell:.1f} s",
    "cross": "track {track} crossed {line}: {direction}",
    "switch": "runs {combo} ({reason}): {detail}",
    "artifact": "artifact {artifact}, {change}: {detail}",
}


def read_payload(topic: str, payload: bytes) -> Any:
    """`topic` is the part after the device's name. Raises ValueError for what no agent sends."""
    if not payload:
        return None
    if topic == "availability":
        return payload.decode()
    return int(payload) if topic == "count" else decode(payload)


@dataclass
class _Device:
    availability: str = "unknown"
    camera: str = "ok"
    over_budget: bool = False
    people: int | None = None
    figures: tuple[str, ...] = ("-",) * 4
    places: dict[str, str] = field(default_factory=dict)
    run: str = ""
    seq: int = 0
    ids: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_IDS))

    @property
    def state(self) -> str:
        if self.availability != "online":
            return self.availability
        if self.camera != "ok":
            return f"camera {self.camera}"
        return "over budget" if self.over_budget else "online"

    def row(self) -> tuple[str, ...]:
        """What an absent device left on the broker is not shown as if it were current."""
        if self.availability != "online":
            return (self.state, *"-" * 5, "")
        people = "?" if self.people is None else str(self.people)
        return (self.state, people, *self.figures, "; ".join(text for _, text in sorted(self.places.items()) if text))


class Fleet:
    def __init__(self) -> None:
        self._devices: dict[str, _Device] = {}

    def hear(self, name: str, topic: str, message: Any) -> list[str]:
        """The news in a message, as lines. Raises KeyError, TypeError or ValueError if it is malformed."""
        if message is None and name not in self._devices:
            return []
        device = self._devices.setdefault(name, _Device())
        state, news = device.state, list[str]()
        if topic == "availability":
            device.availability = message or "unknown"
        elif topic == "count":
            device.people = message
            news = [f"{'?' if message is None else message} in view"] * (device.availability == "online")
        elif topic.startswith(("zones/", "lines/")):
            device.places[topic] = _place(message) if message else ""
        elif message is None:
            pass
        elif topic == "status":
            device.figures = _figures(message)
            device.camera, device.over_budget = message["camera"], message["over_budget"]
        elif topic == "events":
            news = _event(device, message)
        elif topic == "result":
            news = ["command {outcome}: {detail}".format_map(message)]
        elif topic == "tracks":
            news = [f"frame {message['frame']}: tracks {[track['id'] for track in message['tracks']]}"]
        news += [device.state] * (device.state != state)
        return [printable(f"{time.strftime('%H:%M:%S')}  {name}  {line}") for line in news]

    def table(self) -> list[str]:
        rows = [_HEADINGS, *((name, *device.row()) for name, device in sorted(self._devices.items()))]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [printable("  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def printable(text: str) -> str:
    """Anybody on the broker can send anything, and a terminal obeys control characters."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _event(device: _Device, event: Message) -> list[str]:
    if event["id"] in device.ids:
        return []
    lost = event["seq"] - device.seq - 1 if event["run"] == device.run else 0
    device.ids.append(event["id"])
    device.run, device.seq = event["run"], event["seq"]
    return [f"{lost} events were lost"] * (lost > 0) + [_EVENTS.get(event["type"], "{type}").format_map(event)]


def _figures(status: Message) -> tuple[str, ...]:
    celsius = "-" if status["temperature"] is None else f"{status['temperature']:.0f} °C"
    return f"{status['fps']:.1f}/{status['budget_fps']:g}", str(status["combo"]), f"{status['cpu']:.0%}", celsius


def _place(message: Message) -> str:
    if "line" in message:
        return "{line} {in} in, {out} out".format_map(message)
    return f"{message['zone']} {'?' if message['count'] is None else message['count']}"
