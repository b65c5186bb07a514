"""Every output says when counts are not trusted."""

import csv
import urllib.request

from sceneshift.commands.doctor_checks import _camera_of_agent
from sceneshift.values import Condition, Doubt
from tests.agent.outputs.test_home_assistant import states
from tests.support.contract import checked, heard
from tests.support.programs import eventually, free_port, sceneshift, succeeded
from tests.support.results import GATE, HALL, report, result

SITE = {"lines": [GATE], "zones": [HALL], "areas": [{"name": "shop", "lines": ["gate"]}]}
AT_THE_GATE = Condition(doubts=(Doubt("missing_people", "unpin the combo", ("lines", "gate")),))


def metrics(port):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        return set(answer.read().decode().splitlines())


def test_a_doubt_about_one_place_reaches_every_output(running, broker, subscriber, tmp_path):
    port = free_port()
    settings = SITE | {"live_view": {"enabled": True, "port": port}, "home_assistant": {"enabled": True}}
    with running(settings, broker=broker, state_dir=tmp_path) as outputs:
        outputs.frame(result(0))
        eventually(lambda: heard(subscriber, "lines/gate") and heard(subscriber, "areas/shop")[-1]["trusted"])
        outputs.frame(result(1), AT_THE_GATE)
        outputs.status(status := report(1, **outputs.about_counting("ok", None)))
        eventually(lambda: not heard(subscriber, "lines/gate")[-1]["trusted"])
        eventually(lambda: not heard(subscriber, "areas/shop")[-1]["trusted"])
        eventually(lambda: states(subscriber).get("Counts") == "ON")
        assert heard(subscriber, "zones/hall")[-1]["trusted"]
        assert heard(subscriber, "status")[-1]["doubts"] == [
            {"kind": "missing_people", "detail": "unpin the combo", "place": "lines/gate"}
        ]
        assert metrics(port) >= {
            "sceneshift_counts_trusted 0",
            'sceneshift_line_trusted{line="gate"} 0',
            'sceneshift_zone_trusted{zone="hall"} 1',
            'sceneshift_doubt{kind="missing_people",place="lines/gate"} 1',
        }
        outputs.frame(result(2))
        eventually(lambda: outputs.status(report(901)) or subscriber.payloads("buckets"))
        (bucket,) = heard(subscriber, "buckets")  # before the stop, which may send the open one too
    assert [part["trusted"] for part in (bucket, bucket["lines"]["gate"], bucket["zones"]["hall"])] == [0, 0, 1]
    rows = csv.DictReader(succeeded(sceneshift("counts", "--state-dir", tmp_path)).stdout.splitlines())
    assert [row["trusted"] for row in rows] == [*"010111"]
    findings = [(each.verdict, each.text) for each in _camera_of_agent(status, lambda _: iter(()))]
    assert ("FAIL", "lines/gate: unpin the combo") in findings


def test_a_lost_camera_is_never_trusted(running, broker, subscriber, tmp_path):
    port = free_port()
    with running(SITE | {"live_view": {"enabled": True, "port": port}}, broker=broker, state_dir=tmp_path) as outputs:
        assert "sceneshift_counts_trusted 0" in metrics(port)
        outputs.frame(result(0))
        assert "sceneshift_counts_trusted 1" in metrics(port)
        outputs.camera_lost()
        assert "sceneshift_counts_trusted 0" in metrics(port)
        about = outputs.about_counting("lost", "it does not answer")
        checked("status", {"schema": 1, "device": "d", "run": "0" * 8} | report(**about))
        assert about["doubts"] == [{"kind": "camera_fault", "detail": "camera lost: it does not answer"}]
        eventually(lambda: outputs.status(report(901)) or subscriber.payloads("buckets"))
        (bucket,) = heard(subscriber, "buckets")  # before the stop, which may send the open one too
    assert [heard(subscriber, name)[-1]["trusted"] for name in ("lines/gate", "zones/hall")] == [False] * 2
    assert bucket["trusted"] is False
