import json
import re

import jinja2
import pytest

from tests.support.programs import eventually
from tests.support.results import GATE, HALL, person, report, result

SITE = {"home_assistant": {"enabled": True}, "zones": [HALL], "lines": [GATE]}


def discovery(subscriber):
    return json.loads(eventually(lambda: subscriber.payloads("config"))[-1])


def states(subscriber):
    """What Home Assistant would show for each entity, by name."""
    latest = {message.topic: message.payload.decode() for message in list(subscriber.messages)}
    config = discovery(subscriber)

    def render(topic, template):
        if topic not in latest:
            return "unheard"
        value = latest[topic]
        parsed = json.loads(value) if value.startswith("{") else None
        return jinja2.Template(template, undefined=jinja2.StrictUndefined).render(value=value, value_json=parsed)

    def state(entity):
        conditions = entity.get("availability", config["availability"])
        if any(render(c["topic"], c.get("value_template", "{{ value }}")) != "online" for c in conditions):
            return "unavailable"
        return render(entity["state_topic"], entity["value_template"])

    return {entity["name"]: state(entity) for entity in config["components"].values()}


def test_the_entities_read_the_real_topics_and_a_lost_camera_is_unavailable(running, broker, subscriber):
    counts = {"Occupancy": "ON", "People": "1", "hall occupancy": "ON", "hall people": "1"}
    lasting = {"hall entries": "1", "gate in": "1", "gate out": "0", "Frame rate": "12.5", "Combo": "stride-s@416"}
    with running(SITE, broker=broker) as outputs:
        outputs.frame(result(0, person(400)))
        outputs.frame(result(1, person(700)))
        outputs.status(report(temperature=51.5))
        eventually(lambda: states(subscriber) == counts | lasting | {"Temperature": "51.5", "Camera": "OFF"})
        outputs.frame(result(3, ended=[1]))
        eventually(lambda: [states(subscriber)[name] for name in counts] == ["OFF", "0", "OFF", "0"])
        outputs.camera_lost()
        eventually(lambda: [states(subscriber)[name] for name in counts] == ["None"] * 4)
        outputs.status(report(camera="lost"))
        blind = dict.fromkeys(counts, "unavailable") | lasting | {"Temperature": "None", "Camera": "ON"}
        eventually(lambda: states(subscriber) == blind)
    eventually(lambda: set(states(subscriber).values()) == {"unavailable"})


@pytest.mark.parametrize("prefix", ["homeassistant", "site/ha"])
def test_discovery_is_sent_again_on_the_birth_message(running, broker, subscriber, prefix):
    with running({"home_assistant": {"enabled": True, "discovery_prefix": prefix}}, broker=broker):
        discovery(subscriber)
        subscriber.client.publish(f"{prefix}/status", "online")
        topic = f"{prefix}/device/sceneshift_door/config"
        eventually(lambda: [message.topic for message in subscriber.messages].count(topic) == 2)


def test_ids_are_valid_and_distinct_whatever_the_names(running, broker, subscriber):
    zones = [HALL | {"name": name} for name in ("a b", "a_b", "入口", "出口")]
    with running(SITE | {"zones": zones}, broker=broker, device="tür.local"):
        config = discovery(subscriber)
    (topic,) = {message.topic for message in subscriber.messages if message.topic.endswith("/config")}
    assert re.fullmatch(r"homeassistant/device/[\w-]+/config", topic, re.ASCII)
    assert config["device"]["name"] == "tür.local"
    assert all(re.fullmatch(r"[\w-]+", key, re.ASCII) for key in config["components"])
    assert len({entity["unique_id"] for entity in config["components"].values()}) == 6 + 3 * 4 + 2


def test_nothing_is_announced_unless_enabled(running, broker, subscriber):
    with running(broker=broker):
        pass
    eventually(lambda: b"offline" in subscriber.payloads("availability"))
    assert subscriber.payloads("config") == []
