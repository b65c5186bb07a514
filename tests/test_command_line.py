import json
import os
import signal
import subprocess
from importlib.metadata import version

import numpy as np
import pytest

from sceneshift.artifact.file import bundled_artifact
from sceneshift.values.boxes import ious
from tests.support.programs import AGENT, json_lines, refusal, sceneshift, succeeded
from tests.support.scenes import TWO_WALKERS, write_video


def without_run(messages):
    return [message | {"run": None} for message in messages]


def test_a_clip_is_tracked_with_no_config_and_the_same_on_every_run(clip):
    first, second = (json_lines(succeeded(sceneshift("run", clip)).stdout) for _ in range(2))
    assert without_run(first) == without_run(second)
    assert [(message["frame"], message["time"]) for message in first] == [(n + 1, round(n / 15, 4)) for n in range(60)]
    found = np.array([track["box"] for track in first[20]["tracks"]])
    assert (ious(np.array([walker.box(20 / 15) for walker in TWO_WALKERS]), found).max(1) > 0.6).all()


def test_the_version_is_the_installed_one():
    assert succeeded(sceneshift("--version")).stdout == f"sceneshift {version('sceneshift')}\n"


def test_a_higher_budget_picks_a_cheaper_combo(tmp_path):
    quick = write_video(tmp_path / "quick.mp4", frames=3, fps=500)
    latencies = {
        c["name"]: c["latency_ms"] for c in json.loads(succeeded(sceneshift("inspect", "--json")).stdout)["combos"]
    }
    relaxed, hurried = (json_lines(sceneshift("run", quick, "--fps", fps).stdout)[-1]["combo"] for fps in (5, 400))
    assert latencies[hurried] <= 1000 / 400 < latencies[relaxed]


@pytest.mark.parametrize("name", ["absent.mp4", "noise.mp4", "notes.txt", "empty"])
def test_a_missing_or_undecodable_source_is_named(tmp_path, name):
    (tmp_path / "noise.mp4").write_bytes(np.random.default_rng(0).bytes(5000))
    (tmp_path / "notes.txt").write_text("not a video\n" * 500)
    (tmp_path / "empty").mkdir()
    (kept := tmp_path / "kept.jsonl").write_text("earlier results")
    assert name in refusal(sceneshift("run", tmp_path / name, "--output", kept))
    assert kept.read_text() == "earlier results"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[:-100], "damaged"),
        (lambda content: content[:5000] + bytes([content[5000] ^ 1]) + content[5001:], "checksum"),
        (lambda content: content[:8] + b"\x63" + content[9:], "format 99 is newer"),
        (lambda _: b"", "not a Sceneshift artifact"),
    ],
)
def test_a_bad_artifact_is_refused_with_the_cause(tmp_path, clip, spoil, cause):
    (path := tmp_path / "site.ssa").write_bytes(spoil(bundled_artifact().read_bytes()))
    assert cause in refusal(sceneshift("run", clip, "--artifact", path))


@pytest.mark.parametrize(
    ("flag", "value"), [("--fps", "0"), ("--fps", "nan"), ("--fps", "ten"), ("--combo", "combo@1")]
)
def test_a_bad_flag_is_named(clip, flag, value):
    assert flag.lstrip("-") in refusal(sceneshift("run", clip, flag, value))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_a_clean_stop(clip, number):
    with subprocess.Popen([AGENT, "run", clip, "--realtime"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as agent:
        assert json.loads(agent.stdout.readline())["time"] > 1e9
        agent.send_signal(number)
        assert b"Traceback" not in agent.communicate()[1]
    assert agent.returncode == 0


def test_a_users_own_agent_module_does_not_replace_the_product(tmp_path):
    for name in ("agent", "offline_tools"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    assert "stride-s@416" in succeeded(sceneshift("inspect", env=os.environ | {"PYTHONPATH": str(tmp_path)})).stdout
