"""MQTT device discovery: tells Home Assistant which of our topics are which entities."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import msgspec

from sceneshift.counting.places import Place
from sceneshift.mqtt.link import Link
from sceneshift.outputs.settings import HomeAssistantSettings
from sceneshift.protocol.identity import Identity
from sceneshift.protocol.messages import Message
from sceneshift.release import RELEASE

_PEOPLE = {"platform": "sensor", "state_class": "measurement", "unit_of_measurement": "people"}
# `total_increasing` would take a total from a restored card for a new meter, and count all of it again.
_TOTAL = _PEOPLE | {
    "state_class": "total",
    "last_reset_value_template": "{{ value_json.since | timestamp_utc if value_json.get('since') else '' }}",
}
_OCCUPANCY = {"platform": "binary_sensor", "device_class": "occupancy"}

Places = Mapping[str | None, Iterable[Place]]  # by camera
Entities = dict[str, Message]


def announce(
    settings: HomeAssistantSettings,
    device: str,
    link: Link,
    places: Places,
    removed: Places,
    areas: Iterable[str] = (),
    removed_areas: Iterable[str] = (),
) -> None:
    """Each of the [[cameras]] is a device of its own, which can be put in a room. A single `source` is the board's.

    `removed` also has the cameras that are gone. The link repeats a retained message on every connection, and Home
    Assistant's own restart is heard here.
    """
    of_areas: dict[str | None, tuple[Entities, Entities]]
    of_areas = {None: (_area_entities(areas, link.topic), _area_entities(removed_areas, link.topic))}
    senders = [
        _discovery(
            settings,
            Identity(device, camera=name),
            link,
            places.get(name),
            removed.get(name, ()),
            *of_areas.get(name, ({}, {})),
        )
        for name in dict.fromkeys([None, *places, *removed])
    ]

    def send() -> None:
        for sender in senders:
            sender()

    link.subscribe(f"{settings.discovery_prefix}/status", lambda state: send() if state == b"online" else None)
    send()


def _discovery(
    settings: HomeAssistantSettings,
    who: Identity,
    link: Link,
    places: Iterable[Place] | None,
    removed: Iterable[Place],
    more: Entities,
    once: Entities,
) -> Callable[[], None]:
    """What sends one device's description. `places` is None where it has no camera.

    `more` are further entities, and `once` those that it may have had.
    """
    board_id = _identifier(f"{link.prefix}_{who.device}")
    device_id = _identifier(f"{link.prefix}_{who.device}" + (f"/{who.camera}" if who.camera else ""))
    topic = f"{settings.discovery_prefix}/device/{device_id}/config"
    if who.camera and places is None:
        return partial(link.publish_newest, topic, b"", qos=1, retain=True)

    def topic_of(name: str) -> str:
        return link.topic(name if name == "availability" else who.topic(name))

    entities = {} if places is None else _counting_entities(places, topic_of)
    entities |= _diagnostic_entities(topic_of("status"), of_board=who.camera is None) | more
    components = {key: entity | {"unique_id": f"{device_id}_{key}"} for key, entity in entities.items()}
    # Home Assistant keeps an entity that is merely left out. It removes one that has nothing but its platform.
    removals = {
        key: {"platform": entity["platform"]} for key, entity in (_counting_entities(removed, topic_of) | once).items()
    }
    device = {"identifiers": [device_id], "name": who.device, "model": "Sceneshift", "sw_version": RELEASE}
    if who.camera:
        device |= {"name": f"{who.device} {who.camera}", "model": "Sceneshift camera", "via_device": board_id}
    discovery = {
        "device": device,
        "origin": {"name": "Sceneshift", "sw_version": RELEASE},
        "availability": [{"topic": link.topic("availability")}],
    }

    def describe() -> None:
        link.publish_newest(topic, msgspec.json.encode(discovery | {"components": components}), qos=1, retain=True)

    def send() -> None:
        describe()
        if removals.keys() - components.keys():
            removing = msgspec.json.encode(discovery | {"components": removals | components})
            link.publish_in_order(topic, removing, delivered=describe)

    return send


def _counting_entities(places: Iterable[Place], topic_of: Callable[[str], str]) -> Entities:
    # Without the camera these are unavailable, where 0 would switch the lights off. Totals stay true.
    seen = {
        "availability": [
            {"topic": topic_of("availability")},
            {
                "topic": topic_of("status"),
                "value_template": "{{ 'online' if value_json.camera == 'ok' else 'offline' }}",
            },
        ],
        "availability_mode": "all",
    }
    count = topic_of("count")
    entities = {
        "occupancy": _OCCUPANCY | seen | _reading("Occupancy", count, _occupied("value | int(None)")),
        "count": _PEOPLE | seen | _reading("People", count, "value | int(None)", icon="mdi:account-multiple"),
    }
    for kind, name in places:
        topic = topic_of(f"{kind}/{name}")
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


def _area_entities(areas: Iterable[str], topic_of: Callable[[str], str]) -> Entities:
    entities: Entities = {}
    for name in areas:
        key, topic = f"area_{_identifier(name)}", topic_of(f"areas/{name}")
        inside = _reading(f"{name} inside", topic, "value_json.occupancy", icon="mdi:account-group")
        full = _reading(f"{name} full", topic, "'ON' if value_json.full else 'OFF'", icon="mdi:account-cancel")
        doubt = _reading(f"{name} doubt", topic, "'OFF' if value_json.trusted else 'ON'", device_class="problem")
        entities[f"{key}_doubt"] = {"platform": "binary_sensor"} | doubt | _doubts_from(topic)
        entities |= {f"{key}_inside": _PEOPLE | inside, f"{key}_full": {"platform": "binary_sensor"} | full}
    return entities


def _diagnostic_entities(status: str, *, of_board: bool) -> Entities:
    sensor = {"platform": "sensor", "entity_category": "diagnostic"}
    measured = sensor | {"state_class": "measurement"}
    problem = sensor | {"platform": "binary_sensor", "device_class": "problem"}
    celsius = {"device_class": "temperature", "unit_of_measurement": "°C"}
    entities = {
        "fps": measured
        | _reading("Frame rate", status, "value_json.fps", unit_of_measurement="fps", icon="mdi:speedometer"),
        "combo": sensor | _reading("Combo", status, "value_json.combo", icon="mdi:swap-horizontal"),
        "temperature": measured | _reading("Temperature", status, "value_json.temperature", **celsius),
        "camera": problem | _reading("Camera", status, "'OFF' if value_json.camera == 'ok' else 'ON'"),
        "counts": problem | _reading("Counts", status, "'ON' if value_json.doubts else 'OFF'") | _doubts_from(status),
        "camera_state": sensor | _reading("Camera state", status, "value_json.camera", icon="mdi:cctv"),
    }
    return {key: entity for key, entity in entities.items() if of_board or key != "temperature"}


def _doubts_from(topic: str) -> Message:
    return {"json_attributes_topic": topic, "json_attributes_template": "{{ {'doubts': value_json.doubts} | tojson }}"}


def _reading(name: str, topic: str, expression: str, **more: str) -> Message:
    return {"name": name, "state_topic": topic, "value_template": "{{ " + expression + " }}"} | more


def _occupied(people: str) -> str:
    return f"None if {people} is none else 'ON' if {people} else 'OFF'"


def _identifier(name: str) -> str:
    """Home Assistant takes only these characters. The hash keeps apart names that differ in others."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return plain if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
