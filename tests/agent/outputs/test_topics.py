import dataclasses
import json
import re
import subprocess

import msgpack
import pytest
from jsonschema import Draft202012Validator, ValidationError

from sceneshift.outputs.topics import RateLimiter
from sceneshift.protocol.encoding import to_msgpack
from sceneshift.values import Switch
from tests.support.broker import retained
from tests.support.contract import SCHEMAS, checked, heard, schema
from tests.support.programs import AGENT, ROOT, eventually, json_lines, sceneshift, succeeded
from tests.support.results import GATE, HALL, NOON, person, report, result

NAMES = sorted(path.stem for path in SCHEMAS.glob("*.json"))
MANUAL = "".join((ROOT / "docs/reference" / page).read_text("utf-8") for page in ("mqtt.md", "messages.md"))


def until_offline(subscriber):
    eventually(lambda: b"offline" in subscriber.payloads("availability"))


def test_a_run_publishes_the_contract(broker, subscriber, clip, tmp_path):
    (tmp_path / "site.toml").write_text(
        '[[lines]]\nname = "gate"\npoints = [[0.33, 1], [0.33, 0]]\n'
        '[[zones]]\nname = "Süd 1"\npoints = [[0, 0], [0.3, 0], [0.3, 1], [0, 1]]\n'
    )
    flags = ("--mqtt", broker.url, "--device", "door", "--output", tmp_path / "all.jsonl")
    succeeded(sceneshift("run", clip, "--config", tmp_path / "site.toml", *flags))
    until_offline(subscriber)

    assert heard(subscriber, "availability") == ["online", "offline"]
    everything, tracks = json_lines((tmp_path / "all.jsonl").read_text()), heard(subscriber, "tracks")
    assert tracks == [message for message in everything if message in tracks]  # the newest wins, so some may be missing
    assert tracks[-1] == everything[-1]
    assert heard(subscriber, "status")[-1]["frames"] == 60
    events = heard(subscriber, "events")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {event["type"] for event in events} == {"switch", "new", "enter", "exit", "cross", "end"}
    assert heard(subscriber, "count")[-1] == 2
    assert heard(subscriber, "lines/gate")[-1].items() >= {"in": 1, "out": 0}.items()
    assert heard(subscriber, "zones/Süd 1")[-1].items() >= {"count": 0, "entries": 1}.items()

    qos = {message.topic.removeprefix("sceneshift/door/"): message.qos for message in subscriber.messages}
    assert qos == {"tracks": 0, "status": 0} | dict.fromkeys(
        ("availability", "events", "count", "lines/gate", "zones/Süd 1"), 1
    )
    assert set(retained(broker)) == set(qos) - {"tracks", "events"}


def test_a_killed_agent_goes_offline(broker, subscriber, clip):
    with subprocess.Popen([AGENT, "run", clip, "--realtime", "--mqtt", broker.url, "--device", "door"]) as agent:
        eventually(lambda: subscriber.payloads("tracks"))
        agent.kill()
    until_offline(subscriber)
    assert retained(broker)["availability"].payload == b"offline"


def test_a_lost_camera_ends_every_track_and_reads_as_unknown_not_empty(running, broker, subscriber):
    with running({"zones": [HALL]}, broker=broker) as outputs:
        outputs.frame(result(0, person(700)))
        eventually(lambda: heard(subscriber, "count"))
        outputs.camera_lost()
        eventually(lambda: len(heard(subscriber, "events")) == 4)
        endings = [(event["type"], event["reason"]) for event in heard(subscriber, "events")[2:]]
        assert endings == [("exit", "camera"), ("end", "camera")]
        # These follow the events, on topics of their own.
        eventually(lambda: heard(subscriber, "count") == [1, None])
        eventually(lambda: heard(subscriber, "zones/hall")[-1]["count"] is None)
        assert "count" not in retained(broker)
        outputs.frame(result(5))
        eventually(lambda: heard(subscriber, "count") == [1, None, 0])


def test_a_switch_on_an_idle_frame_is_published_though_the_frame_is_not(running, broker, subscriber):
    switch = Switch(previous="stride-s@256", combo="stride-s@416", reason="speed", detail="there is time")
    with running(broker=broker) as outputs:
        outputs.frame(dataclasses.replace(result(0), detected=False, switches=[switch]))
    until_offline(subscriber)
    assert [(event["type"], event["combo"]) for event in heard(subscriber, "events")] == [("switch", "stride-s@416")]
    assert subscriber.payloads("tracks") == []


def test_counts_are_published_only_when_they_change(running, broker, subscriber):
    with running({"zones": [HALL], "lines": [GATE]}, broker=broker) as outputs:
        for step in range(5):
            outputs.frame(result(step, person(700)))
            eventually(lambda step=step: len(subscriber.payloads("tracks")) > step)
    until_offline(subscriber)
    assert [len(subscriber.payloads(name)) for name in ("count", "zones/hall", "lines/gate")] == [1, 1, 1]


def test_tracks_can_be_turned_off_while_events_and_counts_go_on(running, broker, subscriber):
    with running({"publish": {"tracks": False}, "lines": [GATE]}, broker=broker) as outputs:
        outputs.frame(result(0, person(400)))
        outputs.frame(result(1, person(600)))
    until_offline(subscriber)
    assert subscriber.payloads("tracks") == []
    assert heard(subscriber, "lines/gate")[-1]["in"] == 1


def test_thinning_spares_the_broker_and_not_the_files(running, broker, subscriber, tmp_path):
    settings = {"publish": {"tracks_fps": 0.5}, "outputs": [str(tmp_path / "all.jsonl")]}
    with running(settings, broker=broker, live=False) as outputs:
        for step in range(50):
            outputs.frame(result(step / 10))
            eventually(lambda step=step: len(subscriber.payloads("tracks")) > step // 20)
    until_offline(subscriber)
    assert [message["frame"] for message in heard(subscriber, "tracks")] == [1, 21, 41]
    assert (tmp_path / "all.jsonl").read_text().count("\n") == 50


def test_thinning_holds_its_rate_whatever_the_source_s():
    thinner = RateLimiter(1 / 5)
    assert sum(thinner.admits(frame / 7) for frame in range(700)) == 500


def test_thinned_status_still_tells_of_the_camera_at_once(running, broker, subscriber):
    with running({"publish": {"status_seconds": 86400}}, broker=broker) as outputs:
        outputs.status(report(0))
        eventually(lambda: subscriber.payloads("status"))
        outputs.status(report(1, camera="lost"))
        outputs.status(report(2, camera="lost"))
    until_offline(subscriber)
    assert [status["uptime"] for status in heard(subscriber, "status")] == [0, 1]


def test_msgpack_carries_the_same_message_in_fewer_bytes(running, broker, subscriber, tmp_path):
    settings = {"publish": {"encoding": "msgpack"}, "outputs": [str(tmp_path / "all.jsonl")]}
    with running(settings, broker=broker) as outputs:
        outputs.frame(result(0.1234, person(300.1), person(500.7, id=2)))
        outputs.status(report())
    until_offline(subscriber)
    (packed,), text = subscriber.payloads("tracks"), (tmp_path / "all.jsonl").read_text()
    message, expected = checked("tracks", msgpack.unpackb(packed)), json.loads(text)
    assert message["time"] == NOON + 0.1234
    assert message | {"tracks": []} == expected | {"tracks": []}
    assert message["tracks"][1]["box"] == pytest.approx(expected["tracks"][1]["box"])
    assert len(packed) < len(text)
    assert subscriber.payloads("events") == [to_msgpack(event) for event in heard(subscriber, "events")] != []
    assert subscriber.decoded("status")  # stays JSON


@pytest.mark.parametrize("name", NAMES)
def test_each_schema_is_valid_and_the_manual_names_its_every_field(name):
    Draft202012Validator.check_schema(schema(name))
    fields = set(re.findall(r'"(\w+)": \{\s*"description"', json.dumps(schema(name)))) - {
        "then",
        "items",
        "additionalProperties",
    }
    assert {field for field in fields if not re.search(rf"[`.]{field}`", MANUAL)} == set()


def test_the_manual_s_examples_meet_their_schemas():
    examples = re.findall(r"<!-- schema: (\w+) -->\n```json\n(.*?)```", MANUAL, re.DOTALL)
    assert len(examples) >= 5
    for name, text in examples:
        checked(name, json.loads(text))


def test_consumers_accept_later_additions_which_these_tests_catch():
    event = {"schema": 1, "device": "d", "run": "0123abcd", "time": 1, "seq": 1, "id": "x", "type": "enter"}
    whole = checked("events", event | {"track": 1, "zone": "hall"})
    consumer = Draft202012Validator(schema("events"))
    assert not consumer.is_valid(event)
    for later in (whole | {"colour": "red"}, event | {"type": "wave"}):
        assert consumer.is_valid(later)
        with pytest.raises(ValidationError):
            checked("events", later)


def test_the_schema_command():
    assert json.loads(succeeded(sceneshift("schema", "tracks")).stdout) == schema("tracks")
