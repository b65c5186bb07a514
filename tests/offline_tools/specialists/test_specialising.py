import json
import signal
import subprocess

import pytest
from distributed import LocalCluster

from sceneshift.artifact.file import load_artifact
from sceneshift.detectors.kinds import bundled_families
from sceneshift_design.specialists import specialiser
from tests.support.programs import DESIGN, design, json_lines, needs_torch, refusal, sceneshift, succeeded
from tests.support.sites import by_day, elsewhere, in_infrared, write_doorway, write_shots
from tests.support.workstation import in_process

pytestmark = needs_torch

CHEAP = ("--detectors", "stride-s", "--profile", "pi-zero-2w", "--fps", 5)
STEPS = 70


@pytest.fixture(scope="module")
def slabs(tmp_path_factory):
    return write_shots(tmp_path_factory.mktemp("footage") / "slabs", elsewhere)


@pytest.fixture
def by_steps(monkeypatch):
    """Training ends after so many steps however busy the machine is, and in this process."""
    monkeypatch.setattr(specialiser, "run_jobs", lambda work, jobs, _: ((job, work(job)) for job in jobs))
    monkeypatch.setattr(specialiser, "worker_count", lambda _: 1)
    ticks = iter(range(10**6))
    monkeypatch.setattr("sceneshift_design.training.loop.train.__defaults__", (lambda: next(ticks) * 60 / STEPS,))


@pytest.mark.slow
def test_a_specialist_learns_a_camera_runs_only_there_and_is_reported_on(
    slabs, by_steps, tmp_path, capsys, caplog, monkeypatch
):
    # What int8 costs is in its measured accuracy, so it must not stop the command.
    monkeypatch.setattr("sceneshift_design.training.export.WORST_BOX_ERROR", 0)
    path, page = tmp_path / "site.ssa", tmp_path / "site.html"
    arguments = ("compile", slabs, *CHEAP, "--specialize", 1, "-o", path, "--report", page)
    assert "a specialist for slabs:" in succeeded(in_process(capsys, caplog, *arguments)).stderr
    assert "specialist-1@" in page.read_text()
    content = path.read_bytes()
    assert "trained already" in succeeded(in_process(capsys, caplog, *arguments[:-2])).stderr
    assert path.read_bytes() == content
    assert json.loads(succeeded(sceneshift("inspect", path, "--json")).stdout)["format"] == 3

    spliced = write_shots(tmp_path / "spliced", elsewhere, by_day, elsewhere, frames=50)
    messages = json_lines(succeeded(sceneshift("run", spliced, "--artifact", path)).stdout)
    families = [message["combo"].partition("@")[0] for message in messages]
    assert {*families[:50], *families[104:]} == {"specialist-1"}
    assert set(families[54:100]) == {"stride-s"}
    assert [len(messages[frame]["tracks"]) for frame in (30, 95, 145)] == [2, 2, 2]

    evaluated = in_process(capsys, caplog, "evaluate", slabs, "--artifact", path, "--against", "bundled", "--json")
    assert json.loads(succeeded(evaluated).stdout)["best"] == str(path)
    assert "may have learnt" in refusal(design("evaluate", slabs, "--artifact", path, "--split", "halves"))


@pytest.mark.slow
def test_a_doors_specialist_is_a_door_detector_and_runs_there(by_steps, tmp_path, capsys, caplog):
    door, path = write_doorway(tmp_path / "door"), tmp_path / "door.ssa"
    flags = ("--detectors", "stride-s", "--profile", "pi4", "--specialise", 1, "-o", path)
    succeeded(in_process(capsys, caplog, "compile", door, *flags))
    assert load_artifact(path).artifact.families[-1].takes_history
    messages = json_lines(succeeded(sceneshift("run", door, "--artifact", path)).stdout)
    assert {message["combo"].partition("@")[0] for message in messages} == {"specialist-1"}
    assert [len(messages[frame]["tracks"]) for frame in range(20, 150, 15)] == [1, 0] * 4 + [1]


@pytest.mark.slow
def test_one_that_gains_nothing_is_left_out_and_any_release_can_read_the_artifact(
    monkeypatch, tmp_path, capsys, caplog
):
    untrained = bundled_families()["stride-s"].weights
    monkeypatch.setattr(specialiser, "run_jobs", lambda _, jobs, __: ((job, untrained) for job in jobs))
    site, path = write_shots(tmp_path / "site", by_day, in_infrared, frames=40), tmp_path / "site.ssa"
    flags = ("--specialise", 1, "--no-fallback", "-o", path)
    finished = succeeded(in_process(capsys, caplog, "compile", site, *CHEAP, *flags))
    assert finished.stderr.count("since it gained nothing") == 2
    assert load_artifact(path).artifact.format == 1


@pytest.mark.slow
def test_an_interrupted_training_resumes(slabs, tmp_path):
    program = "import sys; from sceneshift_design.training import loop; loop.SECONDS_BETWEEN_CHECKPOINTS = 0.5"
    program += "; from sceneshift_design.cli import main; sys.exit(main())"
    command = [DESIGN.with_name("python"), "-c", program, "compile", slabs, *map(str, CHEAP), "--specialise", "9"]
    seen = []
    for _ in range(2):
        with subprocess.Popen([*command, "-o", tmp_path / "site.ssa"], stderr=subprocess.PIPE, text=True) as running:
            seen.append(next(line for line in running.stderr if ": minute" in line or "resuming" in line))
            running.send_signal(signal.SIGINT)
            assert "Traceback" not in running.communicate()[1]
    assert ["resuming" in line for line in seen] == [False, True]
    assert not (tmp_path / "site.ssa").exists()


@pytest.mark.parametrize("minutes", ["0", "-1", "nan", "soon"])
def test_minutes_must_be_a_length_of_time(workstation, slabs, tmp_path, minutes):
    assert "--specialise" in refusal(workstation("compile", slabs, "--specialise", minutes, "-o", tmp_path / "a.ssa"))


@pytest.mark.slow
def test_dask_workers_train_the_groups_side_by_side(tmp_path, capsys, caplog):
    site = write_shots(tmp_path / "site", by_day, in_infrared, frames=40)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        flags = ("--specialise", 0.01, "--scheduler", cluster.scheduler_address, "-o", tmp_path / "site.ssa")
        said = succeeded(in_process(capsys, caplog, "compile", site, *CHEAP, *flags)).stderr
        trained = cluster.scheduler.task_prefixes["fine_tune"].state_counts["memory"]
    assert trained == said.count("training for 0.01 minutes") == 2
