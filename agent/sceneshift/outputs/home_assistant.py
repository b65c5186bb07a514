"""MQTT device discovery: tells Home Assistant which of our topics are which entities."""

import hashlib
import re
from collections.abc import Iterable
from importlib.metadata import version

import msgspec

from sceneshift.counting.places import Place
from sceneshift.messages.fields import Message
from sceneshift.mqtt.link import Link
from sceneshift.outputs.settings import HomeAssistantSettings

_PEOPLE = {"platform": "sensor", "state_class": "measurement", "unit_of_measurement": "people"}
# `total_increasing` would take a total that falls back after a crash for a new meter, and count all of it again.
_TOTAL = _PEOPLE | {
    "state_class": "total",
    "last_reset_value_template": "{{ value_json.since | timestamp_utc if value_json.get('since') else '' }}",
}
_OCCUPANCY = {"platform": "binary_sensor", "device_class": "occupancy"}


def announce(
    settings: HomeAssistantSettings, device: str, link: Link, places: Iterable[Place], removed: Iterable[Place]
) -> None:
    """The link repeats a retained message on every connection. Home Assistant's own restart is heard here."""
    prefix = settings.discovery_prefix
    device_id = _identifier(f"{link.prefix}_{device}")
    release = version("sceneshift")
    topic = f"{prefix}/device/{device_id}/config"
    entities = _counting_entities(places, link) | _diagnostic_entities(link)
    components = {key: entity | {"unique_id": f"{device_id}_{key}"} for key, entity in entities.items()}
    # Home Assistant keeps an entity that is merely left out. It removes one that has nothing but its platform.
    removals = {key: {"platform": entity["platform"]} for key, entity in _counting_entities(removed, link).items()}
    discovery = {
        "device": {"identifiers": [device_id], "name": device, "model": "Sceneshift", "sw_version": release},
        "origin": {"name": "Sceneshift", "sw_version": release},
        "availability": [{"topic": link.topic("availability")}],
    }

    def describe() -> None:
        link.publish_newest(topic, msgspec.json.encode(discovery | {"components": components}), qos=1, retain=True)

    def send() -> None:
        describe()
        if removals.keys() - components.keys():
            removing = msgspec.json.encode(discovery | {"components": removals | components})
            link.publish_in_order(topic, removing, delivered=describe)

    link.subscribe(f"{prefix}/status", lambda state: send() if state == b"online" else None)
    send()


def _counting_entities(places: Iterable[Place], link: Link) -> dict[str, Message]:
    # Without the camera these are unavailable, where 0 would switch the lights off. Totals stay true.
    seen = {
        "availability": [
            {"topic": link.topic("availability")},
            {
                "topic": link.topic("status"),
                "value_template": "{{ 'online' if value_json.camera == 'ok' else 'offline' }}",
            },
        ],
        "availability_mode": "all",
    }
    count = link.topic("count")
    entities = {
        "occupancy": _OCCUPANCY | seen | _reading("Occupancy", count, _occupied("value | int(None)")),
        "count": _PEOPLE | seen | _reading("People", count, "value | int(None)", icon="mdi:account-multiple"),
    }
    for kind, name in places:
        topic = link.topic(f"{kind}/{name}")
        if kind == "zones":
            key = f"zone_{_identifier(name)}"
            people = _reading(f"{name} people", topic, "value_json.count", icon="mdi:account-multiple")
            entities |= {
                f"{key}_occupancy": _OCCUPANCY
                | seen
                | _reading(f"{name} occupancy", topic, _occupied("value_json.count")),
                f"{key}_count": _PEOPLE | seen | people,
                f"{key}_entries": _TOTAL | _reading(f"{name} entries", topic, "value_json.entries", icon="mdi:counter"),
            }
        else:
            for way, icon in (("in", "mdi:login"), ("out", "mdi:logout")):
                reading = _reading(f"{name} {way}", topic, f"value_json['{way}']", icon=icon)
                entities[f"line_{_identifier(name)}_{way}"] = _TOTAL | reading
    return entities


def _diagnostic_entities(link: Link) -> dict[str, Message]:
    status = link.topic("status")
    sensor = {"platform": "sensor", "entity_category": "diagnostic"}
    measured = sensor | {"state_class": "measurement"}
    problem = sensor | {"platform": "binary_sensor", "device_class": "problem"}
    celsius = {"device_class": "temperature", "unit_of_measurement": "°C"}
    return {
        "fps": measured
        | _reading("Frame rate", status, "value_json.fps", unit_of_measurement="fps", icon="mdi:speedometer"),
        "combo": sensor | _reading("Combo", status, "value_json.combo", icon="mdi:swap-horizontal"),
        "temperature": measured | _reading("Temperature", status, "value_json.temperature", **celsius),
        "camera": problem | _reading("Camera", status, "'OFF' if value_json.camera == 'ok' else 'ON'"),
    }


def _reading(name: str, topic: str, expression: str, **more: str) -> Message:
    return {"name": name, "state_topic": topic, "value_template": "{{ " + expression + " }}"} | more


def _occupied(people: str) -> str:
    return f"None if {people} is none else 'ON' if {people} else 'OFF'"


def _identifier(name: str) -> str:
    """Home Assistant takes only these characters. The hash keeps apart names that differ in others."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
