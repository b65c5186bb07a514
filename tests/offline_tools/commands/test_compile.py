import json
import os
import re
import shutil
import signal
import subprocess

import cv2
import numpy as np
import psutil
import pytest

from sceneshift.artifact.file import load_artifact
from sceneshift.detectors.kinds import STRIDE_SIZES, bundled_families
from tests.support.programs import DESIGN, design, eventually, refusal, sceneshift, succeeded
from tests.support.scenes import SIZE, TWO_WALKERS, Walker, picture, write_sequence
from tests.support.workstation import CHEAP, PROFILE, stride_at


@pytest.mark.slow
def test_the_same_footage_and_profile_give_the_same_bytes(workstation, short, tmp_path):
    """In other processes, from an empty cache, at another path and in another order."""
    other = write_sequence(tmp_path / "other", frames=4, seed=1)
    succeeded(workstation("compile", short, other, *CHEAP, "-o", tmp_path / "a.ssa"))
    moved, fresh = shutil.copytree(short, tmp_path / "moved"), os.environ | {"SCENESHIFT_CACHE": str(tmp_path / "c")}
    fresh["LOKY_MAX_CPU_COUNT"] = "2"
    succeeded(design("compile", other, moved, *CHEAP, "-o", tmp_path / "b.ssa", env=fresh))
    assert (tmp_path / "a.ssa").read_bytes() == (tmp_path / "b.ssa").read_bytes()


@pytest.mark.slow
def test_a_least_threshold_raises_only_those_that_lie_below_it(workstation, short, tmp_path):
    def thresholds(*flags):
        succeeded(workstation("compile", short, *CHEAP, *flags, "-o", tmp_path / "a.ssa"))
        return np.array([combo.threshold for combo in load_artifact(tmp_path / "a.ssa").artifact.combos])

    fitted = thresholds()
    least = round(fitted.min() + 0.02, 2)
    assert thresholds("--least-threshold", least) == pytest.approx(np.maximum(fitted, least))


@pytest.mark.slow
def test_long_footage_is_designed_on_stretches_and_the_artifact_says_so(workstation, tmp_path, monkeypatch):
    monkeypatch.setattr("sceneshift_design.commands.compile.choose_families", lambda _: [stride_at(224)])
    footage = write_sequence(tmp_path / "long", frames=620, size=(160, 120), walkers=[Walker(60, 115, 90)])
    outputs = ("-o", tmp_path / "a.ssa", "--report", tmp_path / "a.html")
    succeeded(workstation("compile", footage, "--profile", "pi4", "--frames", 300, "--scenarios", 1, *outputs))
    provenance = load_artifact(tmp_path / "a.ssa").artifact.provenance
    assert [(each.name, each.frames) for each in provenance.footage] == [("long from frame 301", 300)]
    assert any("300 of the 620 frames" in note for note in provenance.notes)
    assert 300 < int(re.search(r"long, frame (\d+)", (tmp_path / "a.html").read_text())[1]) <= 600


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_compile_leaves_the_old_output_and_no_worker(tmp_path, stop):
    footage = write_sequence(tmp_path / "long", frames=160, size=(240, 180), walkers=[Walker(90, 170, 90)])
    (output := tmp_path / "site.ssa").write_bytes(b"the old one")
    environment = os.environ | {"SCENESHIFT_CACHE": str(tmp_path / "cache")}
    command = [DESIGN, "compile", footage, *CHEAP, "-o", output]
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as compiling:
        eventually(lambda: len(list(tmp_path.glob("cache/*.npz"))) > 1, seconds=300)
        compiling.send_signal(stop)
        # The pipe closes only when the workers, which share it, have gone too.
        assert "Traceback" not in compiling.communicate(timeout=120)[1]
    assert output.read_bytes() == b"the old one"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "long", "site.ssa"]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("gt/gt.txt", "1,1,1500,900,80,200,1,1,1\n", "outside the 480×360 frames"),
        ("gt/gt.txt", "1,1,0.5,0.5,0.1,0.3,1,1,1\n", "must be in pixels"),
        ("gt/gt.txt", "1,1,5,5,20,50,1,1,1\n99,1,5,5,20,50,1,1,1\n", "gt.txt:2: the labels reach frame 99"),
        ("gt/gt.txt", "", "no pedestrians"),
        ("video.mp4", "not a video", "cannot be decoded"),
    ],
)
def test_labels_that_do_not_fit_and_bad_footage_get_one_line(workstation, short, tmp_path, file, content, cause):
    (shutil.copytree(short, tmp_path / "bad") / file).write_text(content)
    assert cause in refusal(workstation("compile", tmp_path / "bad", *CHEAP, "-o", tmp_path / "a.ssa"))
    assert not (tmp_path / "a.ssa").exists()


def write_frames(folder, images):
    write_sequence(folder, frames=len(images))
    (folder / "video.mp4").unlink()
    (folder / "img1").mkdir()
    for number, image in enumerate(images, 1):
        cv2.imwrite(str(folder / f"img1/{number}.jpg"), image)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("images", "note"),
    [([picture()], "1 frame"), ([picture()] * 4, "frozen"), ([np.zeros((*SIZE[::-1], 3), np.uint8)] * 4, "black")],
)
def test_every_command_works_on_poor_footage_with_a_note(workstation, tmp_path, images, note):
    footage, artifact = write_frames(tmp_path / "poor", images), tmp_path / "a.ssa"
    report = ("--report", tmp_path / "a.html")
    compiled = workstation("compile", footage, *CHEAP, "--scenarios", "auto", "-o", artifact, *report)
    assert note in succeeded(compiled).stderr
    assert note in succeeded(workstation("evaluate", footage, "--artifact", artifact)).stderr
    assert note in succeeded(workstation("platforms", footage, *CHEAP)).stdout
    assert len(load_artifact(artifact).artifact.scene.scenarios) == 1


@pytest.mark.slow
def test_stills_are_designed_in_windows_of_ten_and_held_to_the_budget(workstation, tmp_path):
    for index in range(20):
        cv2.imwrite(str(tmp_path / f"{index}.jpg"), picture(index % 4, seed=index))
        boxes = [np.divide(walker.box(index % 4), SIZE * 2) for walker in TWO_WALKERS]
        (tmp_path / f"{index}.txt").write_text("".join(f"0 {x + w / 2} {y + h / 2} {w} {h}\n" for x, y, w, h in boxes))
    succeeded(workstation("compile", tmp_path, *CHEAP, "-o", tmp_path / "a.ssa"))
    scene = load_artifact(tmp_path / "a.ssa").artifact.scene
    assert (scene.window, len(scene.scenarios)) == (10, 2)
    scores = json.loads(succeeded(workstation("evaluate", tmp_path, "--artifact", tmp_path / "a.ssa", "--json")).stdout)
    assert scores["hota"] > 50
    assert scores["policies"]["best fixed"]["fps"] == pytest.approx(10, rel=0.05)


@pytest.mark.slow
def test_auto_chooses_by_cross_validation_and_says_what_to_expect(workstation, short, tmp_path):
    auto = ("--scenarios", "auto", "--rank", "auto")
    said = succeeded(workstation("compile", short, *CHEAP, *auto, "-o", tmp_path / "a.ssa")).stderr
    # One scene: nothing larger than the smallest model can win.
    assert "chosen by cross-validation: scenarios 1, rank 2" in said
    assert "over the best fixed combo" in said
    artifact = load_artifact(tmp_path / "a.ssa").artifact
    assert (artifact.scene.rank, tuple(combo.size for combo in artifact.combos)) == (2, STRIDE_SIZES)


@pytest.mark.slow
def test_families_that_are_not_named_are_pruned_and_the_rest_runs(workstation, tmp_path):
    footage, artifact = write_sequence(tmp_path / "brief", frames=2), tmp_path / "a.ssa"
    assert "dropped" in succeeded(workstation("compile", footage, "--profile", "pi4", "-o", artifact)).stderr
    names = [combo.name for combo in load_artifact(artifact).artifact.combos]
    assert "stride-s@224" in names
    assert "hog@640" not in names
    assert succeeded(sceneshift("run", footage, "--artifact", artifact)).stdout.count("\n") == 2


def test_a_fine_tuned_model_has_its_twins_latency(workstation, short, tmp_path):
    (tmp_path / "mine.tflite").write_bytes(bundled_families()["stride-s"].weights + bytes(16))
    succeeded(
        workstation(
            "compile", short, "--detectors", tmp_path / "mine.tflite", "--profile", PROFILE, "-o", tmp_path / "a"
        )
    )
    profile = load_artifact(tmp_path / "a").artifact.profile
    assert (profile.latencies["mine@416"], profile.inferred) == (profile.latencies["stride-s@416"], ())
