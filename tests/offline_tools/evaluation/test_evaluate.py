import json
import re
import subprocess

import pytest
from msgspec.structs import replace

from sceneshift.artifact.file import load_artifact, pack
from sceneshift.detectors.kinds import default_families
from sceneshift.values.family import Combo
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.evaluation.hota import tally
from sceneshift_design.evaluation.replay import replay_combo
from sceneshift_design.evaluation.streaming import compare
from sceneshift_design.sweep.sweep import sweep
from tests.support.programs import SHARED, design, needs_shared, refusal, require_peers, succeeded
from tests.support.scenes import Walker, write_sequence


@pytest.fixture(scope="module")
def artifact(sequence, tmp_path_factory):
    path = tmp_path_factory.mktemp("design") / "site.ssa"
    succeeded(design("compile", sequence, "-o", path, "--detectors", "stride-s", "--profile", "pi4"))
    return path


@pytest.fixture
def evaluate(workstation):
    return lambda *arguments: json.loads(succeeded(workstation("evaluate", *arguments, "--json")).stdout)


@pytest.mark.slow
def test_compares_the_default_with_its_rivals_and_owns_up_to_design_footage(workstation, evaluate, sequence, artifact):
    outcome = evaluate(sequence, "--artifact", artifact)
    policies = outcome["policies"]
    assert outcome["hota"] == policies["default"]["hota"] > 50
    assert {"nearest", "euclidean", "best fixed", "hindsight", "stride-s@224"} <= set(policies)
    assert policies["hindsight"]["hota"] >= policies["best fixed"]["hota"]
    assert outcome["seen_in_design"] == ["yard"]
    assert len(outcome["sequences"][0]["policies"]["default"]["misses_per_window"]) == 2
    assert "designed on yard" in succeeded(workstation("evaluate", sequence, "--artifact", artifact)).stdout


def test_several_artifacts_are_compared_on_the_first_s_platform_and_budget(
    workstation, evaluate, sequence, artifact, tmp_path
):
    own = load_artifact(artifact).artifact
    blind = tmp_path / "blind.ssa"
    combos = tuple(replace(combo, threshold=0.99) for combo in own.combos)
    blind.write_bytes(
        pack(replace(own, combos=combos, fallback=None, fps=1, profile=replace(own.profile, name="other")))
    )
    both = (sequence, "--artifact", artifact, "--artifact", blind)
    found, alone = evaluate(*both), evaluate(sequence, "--artifact", artifact)
    first, second = found["artifacts"]
    assert (found["best"], found["budget_fps"], second["file"]) == (str(artifact), own.fps, str(blind))
    assert first.items() >= alone.items()
    assert second["hota"] < first["hota"]
    assert second["platform"] == first["platform"]
    text = succeeded(workstation("evaluate", *both)).stdout
    assert re.findall(r"^artifact \d +(\d+\.\d) ", text, re.M) == [f"{each['hota']:.1f}" for each in (first, second)]
    assert f"Best here: {artifact}" in text
    assert "one --artifact" in refusal(workstation("evaluate", *both, "--report", tmp_path / "report.html"))


def test_under_a_schedule_the_default_keeps_more_frames_than_a_heavy_combo(evaluate, sequence, artifact):
    policies = evaluate(sequence, "--artifact", artifact, "--slowdown", "0.3,4,4,0.3", "--effort", "best")["policies"]
    assert policies["default"]["switches"] >= 1
    assert policies["default"]["holds_budget"]
    assert not policies["stride-s@800"]["holds_budget"]


@pytest.mark.slow
def test_leaving_out_designs_afresh_and_needs_two_sequences(workstation, evaluate, sequence, artifact, tmp_path):
    other = write_sequence(tmp_path / "lane", frames=20, walkers=[Walker(100, 300, 200, 50)], seed=1)
    outcome = evaluate(sequence, other, "--artifact", artifact, "--split", "leave-one-out")
    assert (outcome["seen_in_design"], [one["name"] for one in outcome["sequences"]]) == ([], ["yard", "lane"])
    assert "halves" in refusal(workstation("evaluate", sequence, "--artifact", artifact, "--split", "leave-one-out"))


@pytest.mark.parametrize("slowdown", ["0", "fast", "1,,4", "nan"])
def test_a_bad_slowdown_is_refused(workstation, sequence, slowdown):
    assert "--slowdown" in refusal(workstation("evaluate", sequence, "--slowdown", slowdown))


# The tool's command line rounds to a tenth, which would hide a box or two that are scored differently.
UNROUNDED = """
import json, pathlib, runpy, sys
print(runpy.run_path(sys.argv[1])["streaming_hota"](pathlib.Path(sys.argv[2]), json.load(sys.stdin)))
"""


@pytest.mark.slow
@needs_shared
# No message arrives at the very moment of a capture, where rounding would decide whether it was in time.
@pytest.mark.parametrize("latency", [0.01, 0.1093])
def test_streaming_hota_equals_the_independent_tools_on_footage_with_distractors(latency):
    path = SHARED / "sequences/MOT16-02-first30"
    (recording,) = sweep([open_sequence(path)], [default_families()["stride-s"]])
    deliveries = replay_combo(recording, Combo(name="stride-s@640", family="", size=640, threshold=0.3), latency)
    messages = [vars(d) | {"time": (d.frame - 1) / recording.fps, "tracks": [*map(vars, d.tracks)]} for d in deliveries]
    command = [require_peers(), "-c", UNROUNDED, SHARED / "tools/streaming.py", path]
    theirs = subprocess.check_output(command, input=json.dumps(messages), text=True)
    assert tally(compare(recording, deliveries)).hota == pytest.approx(float(theirs), abs=1e-6)
