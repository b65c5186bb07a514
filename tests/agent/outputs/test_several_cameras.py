"""What [[cameras]] change in each output."""

import csv
import io
import json
import shutil
import urllib.error
import urllib.request

import pytest

from sceneshift.errors import BadInput
from sceneshift.web import state
from tests.support.broker import retained
from tests.support.contract import checked, heard
from tests.support.programs import ROOT, eventually, free_port, json_lines, refusal, sceneshift, succeeded
from tests.support.results import GATE, HALL, person, report, result

FRONT = {"name": "front", "source": "a.mp4", "lines": [GATE]}
BACK = {"name": "back room", "source": "b.mp4", "zones": [HALL], "lines": [GATE]}
SHOP = {"cameras": [FRONT, BACK]}


def trade(device):
    """One person goes in at the front, and two stand in the back room."""
    front, back = device.cameras
    front.frame(result(0, person(400)))
    back.frame(result(0, person(700), person(750, id=2)))
    front.frame(result(1, person(600)))
    front.status(report(1))
    back.status(report(1, fps=3.0))


def test_each_camera_has_its_own_topics_and_events_are_numbered_together(running, broker, subscriber):
    with running(SHOP, broker=broker) as device:
        trade(device)
        device.event("artifact", {"change": "flashed", "artifact": "a", "previous": None, "detail": ""})
    eventually(lambda: subscriber.payloads("availability")[-1:] == [b"offline"])
    topics = {message.topic.removeprefix("sceneshift/door/") for message in subscriber.messages}
    own = {f"cameras/{c}/{t}" for c in ("front", "back room") for t in ("tracks", "count", "status", "lines/gate")}
    assert topics == {"availability", "events", "cameras/back room/zones/hall"} | own
    assert [subscriber.payloads(f"{name}/count")[-1] for name in ("front", "back room")] == [b"1", b"2"]
    gates = [checked("line", subscriber.decoded(f"{name}/lines/gate")[-1]) for name in ("front", "back room")]
    assert [(gate["camera_name"], gate["in"]) for gate in gates] == [("front", 1), ("back room", 0)]
    assert {message["camera_name"] for message in heard(subscriber, "tracks")} == {"front", "back room"}
    events = heard(subscriber, "events")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    speakers = {(event["type"], event.get("camera_name")) for event in events}
    assert speakers >= {("cross", "front"), ("enter", "back room"), ("artifact", None)}


@pytest.mark.slow
def test_counts_are_stored_by_camera_beside_those_of_an_earlier_single_source(running, tmp_path):
    shutil.copy(ROOT / "tests/samples/counts-2.sqlite", tmp_path / "counts.sqlite")

    def rows(*options):
        printed = succeeded(sceneshift("counts", "--state-dir", tmp_path, *options)).stdout
        return list(csv.DictReader(io.StringIO(printed)))

    earlier = rows()
    assert earlier and "camera" not in earlier[0]
    for _ in range(2):
        with running(SHOP, state_dir=tmp_path) as device:
            trade(device)
    assert [row for row in rows() if not row["camera"]] == [row | {"camera": ""} for row in earlier]
    gates = {row["camera"]: row["in"] for row in rows() if row["camera"] and row["kind"] == "line"}
    assert gates == {"front": "2", "back room": "0"}
    assert {row["camera"] for row in rows("--camera", "front")} == {"front"}
    assert "the cameras are back room, front" in refusal(sceneshift("counts", "--state-dir", tmp_path, "--camera", "x"))


def test_a_cameras_buckets_go_to_its_own_topic(running, broker, subscriber):
    with running(SHOP, broker=broker) as device:
        trade(device)
        eventually(lambda: device.cameras[0].status(report(1000)) or subscriber.payloads("cameras/front/buckets"))
        buckets = heard(subscriber, "buckets")  # before the stop, which may send the open one too
    assert [(b["camera_name"], b["lines"]["gate"]["in"]) for b in buckets] == [("front", 1)]


def test_a_camera_that_leaves_the_config_leaves_nothing_on_the_broker(running, broker, tmp_path):
    discovered = {"home_assistant": {"enabled": True}}
    with running(discovered | {"lines": [GATE]}, broker=broker, state_dir=tmp_path) as single:
        single.frame(result(0, person(400)))
    with running(discovered | SHOP, broker=broker, state_dir=tmp_path) as device:
        trade(device)
    assert sum("back" in topic for topic in retained(broker)) == 5
    with running(discovered | {"cameras": [FRONT]}, broker=broker, state_dir=tmp_path):
        pass
    left = {topic for topic in retained(broker) if not topic.startswith("homeassistant/") or "back" in topic}
    assert left == {"availability", "cameras/front/count", "cameras/front/status", "cameras/front/lines/gate"}


def test_home_assistant_gets_a_device_for_each_camera_which_reads_its_topics(running, broker):
    with running(SHOP | {"home_assistant": {"enabled": True}}, broker=broker) as device:
        trade(device)
        device.status(report())
    kept = retained(broker)
    configs = [json.loads(message.payload) for topic, message in kept.items() if topic.endswith("/config")]
    board, back, front = sorted(configs, key=lambda config: config["device"]["name"])
    assert [config["device"]["name"] for config in (board, back, front)] == ["door", "door back room", "door front"]
    assert [front["device"]["via_device"]] == board["device"]["identifiers"]
    assert ("temperature" in board["components"], "count" in board["components"]) == (True, False)
    assert back["components"]["zone_hall_count"]["state_topic"] == "sceneshift/door/cameras/back room/zones/hall"
    assert back["components"]["count"]["availability"][1]["topic"] == "sceneshift/door/cameras/back room/status"
    entities = [entity for config in configs for entity in config["components"].values()]
    assert all(entity["state_topic"].removeprefix("sceneshift/door/") in kept for entity in entities)
    assert len({entity["unique_id"] for entity in entities}) == len(entities)


def test_metrics_and_health_tell_the_cameras_apart(running, monkeypatch):
    monkeypatch.setattr(state, "_STALE_SECONDS", 600)
    port = free_port()

    def get(path):
        try:
            answer = urllib.request.urlopen(f"http://127.0.0.1:{port}{path}")
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.status, answer.read().decode()

    with running(SHOP | {"live_view": {"enabled": True, "port": port}}) as device:
        trade(device)
        assert get("/healthz") == (200, "ok\n")
        assert len(json.loads(get("/view?camera=back+room")[1])["frame"]["tracks"]) == 2
        device.cameras[1].camera_lost()
        assert get("/healthz") == (503, "no frames from back room\n")
        assert [get(f"/healthz?camera={name}")[0] for name in ("front", "back+room", "attic")] == [200, 503, 404]
        lines = get("/metrics")[1].splitlines()
    assert {
        'sceneshift_people{camera="front"} 1',
        'sceneshift_fps{camera="back room"} 3',
        'sceneshift_camera_up{camera="back room"} 0',
        'sceneshift_line_crossings_total{camera="front",line="gate",direction="in"} 1',
        "sceneshift_cpu_cores 0.25",
    } <= set(lines)
    assert len(lines) == len(set(lines))


def test_json_files_are_shared_and_other_files_become_one_for_each_camera(running, tmp_path):
    outputs = [str(tmp_path / name) for name in ("all.jsonl", "mot.txt")]
    with running(SHOP | {"outputs": outputs}, live=False) as device:
        trade(device)
    speakers = [message["camera_name"] for message in json_lines((tmp_path / "all.jsonl").read_text())]
    assert speakers == ["front", "back room", "front"]
    ids = {path.name: [row.split(",")[1] for row in path.read_text().split()] for path in tmp_path.glob("*.txt")}
    assert ids == {"mot-front.txt": ["1", "1"], "mot-back room.txt": ["1", "2"]}


def test_no_camera_may_write_over_anothers_source(running, tmp_path):
    (clip := tmp_path / "b.mp4").write_text("footage")
    cameras = [FRONT | {"outputs": [str(clip)]}, BACK | {"source": str(clip)}]
    with pytest.raises(BadInput, match="overwrite the source"), running({"cameras": cameras}):
        pass
    assert clip.read_text() == "footage"
