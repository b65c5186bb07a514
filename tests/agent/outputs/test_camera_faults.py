"""What the outputs make of a camera's condition."""

import csv
import urllib.request

import pytest

from sceneshift.values import Condition
from tests.support.contract import checked, heard
from tests.support.programs import eventually, free_port, json_lines, sceneshift, succeeded
from tests.support.results import GATE, HALL, NOON, person, report, result

PLACES = {"lines": [GATE], "zones": [HALL]}
COVERED, MOVED = Condition("covered", 15, blind=True), Condition("moved", 15)
STEADY, JOLTED, SHIFTED = (Condition(steadiness=word) for word in ("steady", "jolted", "shifted"))


def events_of(running, tmp_path, *steps):
    """Somebody is at each x in turn, with the camera in that condition."""
    with running(PLACES | {"events_file": str(tmp_path / "events.jsonl")}, live=False) as outputs:
        for number, (x, condition) in enumerate(steps):
            outputs.frame(result(number / 10, person(x)), condition)
    events = [checked("events", event) for event in json_lines((tmp_path / "events.jsonl").read_text())]
    return [event for event in events if event["type"] in ("cross", "enter")]


def test_a_jolt_that_springs_back_makes_no_crossing(running, tmp_path):
    assert events_of(running, tmp_path, (480, STEADY), (620, JOLTED), (470, JOLTED), (480, STEADY)) == []


def test_a_shifted_picture_carries_nobody_over_a_line_and_their_next_crossing_counts(running, tmp_path):
    steps = (480, STEADY), (540, JOLTED), (540, SHIFTED), (545, STEADY), (450, STEADY)
    assert [event["direction"] for event in events_of(running, tmp_path, *steps)] == ["out"]


def test_who_really_crosses_during_a_jolt_is_counted_after_it(running, tmp_path):
    steps = (480, STEADY), (520, JOLTED), (540, STEADY)
    assert [event["direction"] for event in events_of(running, tmp_path, *steps)] == ["in"]


@pytest.mark.parametrize(("shift", "directions"), [(3, ["in"]), (8, [])])
def test_a_tremor_that_is_small_beside_a_person_loses_no_crossing(running, tmp_path, shift, directions):
    jolted, shifted = (Condition(steadiness=word, shift=shift) for word in ("jolted", "shifted"))
    steps = (450, jolted), (495, jolted), (505, shifted), (550, STEADY)
    assert [event["direction"] for event in events_of(running, tmp_path, *steps)] == directions


def test_a_moved_camera_s_crossings_are_marked(running, tmp_path):
    steps = (450, STEADY), (550, STEADY), (450, MOVED)
    assert [event.get("trusted") for event in events_of(running, tmp_path, *steps)] == [None, False]


def test_a_blind_camera_s_count_is_unknown_and_it_claims_no_empty_scene(running, broker, subscriber):
    with running(PLACES, broker=broker) as outputs:
        outputs.frame(result(0, person(700)))
        eventually(lambda: heard(subscriber, "tracks"))
        outputs.frame(result(20, ended=[1]), COVERED)
        eventually(lambda: [message["trusted"] for message in heard(subscriber, "lines/gate")] == [True, False])
        eventually(lambda: heard(subscriber, "zones/hall")[-1]["count"] is None)
        eventually(lambda: heard(subscriber, "count") == [1, None])
        outputs.frame(result(30))
        eventually(lambda: heard(subscriber, "count") == [1, None, 0] and len(heard(subscriber, "tracks")) > 1)
        eventually(lambda: sum(event["type"] == "camera" for event in heard(subscriber, "events")) == 2)
    assert [message["frame"] for message in heard(subscriber, "tracks")] == [1, 301]
    told = [(e["previous"], e["camera"], e["since"]) for e in heard(subscriber, "events") if e["type"] == "camera"]
    assert told == [("ok", "covered", NOON + 5), ("covered", "ok", NOON + 30)]


def test_every_bucket_that_a_fault_touches_is_marked_even_before_it_was_noticed(running, tmp_path):
    with running(PLACES, state_dir=tmp_path) as outputs:
        for time, condition in (
            (0, STEADY),
            (1795, STEADY),
            (1805, MOVED),
            (2800, MOVED),
            (3650, STEADY),
            (4600, STEADY),
        ):
            outputs.frame(result(time), condition)
    rows = csv.DictReader(succeeded(sceneshift("counts", "--state-dir", tmp_path)).stdout.splitlines())
    assert [row["trusted"] for row in rows if row["kind"] == "line"] == [*"100001"]


def test_prometheus_is_told_and_the_live_view_still_shows_the_picture(running):
    def page(route):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/{route}") as answer:
            return answer.read().decode()

    port = free_port()
    with running({"live_view": {"enabled": True, "port": port}}) as outputs:
        outputs.frame(result(0), COVERED)
        outputs.status(report(camera="covered"))
        metrics = page("metrics").splitlines()
        assert '"picture":"' in page("view?shown=0")
    assert [line for line in metrics if "camera_state{" in line and line.endswith(" 1")] == [
        'sceneshift_camera_state{state="covered"} 1'
    ]
    assert "sceneshift_counts_trusted 0" in metrics
    assert not any(line.startswith("sceneshift_people") for line in metrics)
