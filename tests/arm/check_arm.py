"""The agent on aarch64 under qemu-user, against this machine. Run by `make test-arm`, which lays out the root."""

import itertools
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from sceneshift.capture.footage import open_footage
from sceneshift.values.boxes import areas, intersections
from tests.support.programs import ROOT, json_lines, sceneshift, succeeded

ARM = Path(os.environ["SCENESHIFT_ARM_ROOT"]).resolve()
FRAMES = 40  # more than a window, so that the scene is analysed and a combo chosen


def on_arm(program, *arguments):
    libraries = f"{ARM}/lib/aarch64-linux-gnu:{ARM}/usr/lib/aarch64-linux-gnu"
    guest = [f"LD_LIBRARY_PATH={libraries}", f"PYTHONHOME={ARM}/usr", f"PYTHONPATH={ARM}/wheels"]
    command = [ARM / "qemu", "-cpu", "cortex-a72", "-L", ARM, *(part for item in guest for part in ("-E", item))]
    command += [ARM / "usr/bin/python3", "-s", "-c", program, *arguments]
    return succeeded(subprocess.run(command, capture_output=True, text=True, cwd=ARM)).stdout


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """Lossless, so that both machines see the same pixels."""
    folder = tmp_path_factory.mktemp("frames")
    for number, image in enumerate(itertools.islice(open_footage(ROOT / "out/vtest.avi").images(), FRAMES)):
        cv2.imwrite(str(folder / f"{number}.bmp"), image)
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\n")
    return folder


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.13"])
def test_the_dependencies_resolve_to_wheels(version):
    resolved = dict(line.split("==") for line in (ARM / f"resolved-{version}.txt").read_text().split())
    print(f"\nPython {version}:", *(f"{name} {resolved[name]}" for name in ("ai-edge-litert", "numpy")))
    assert resolved["opencv-python-headless"].startswith("4.")


def test_every_command_imports_on_arm():
    program = "import platform, sceneshift.commands.cli as c; [__import__(m) for m, _ in c.COMMANDS.values()]"
    program += "; print(platform.machine())"
    assert on_arm(program) == "aarch64\n"


def test_tracks_on_arm_match_this_machine(frames):
    arguments = ["run", frames]
    here = json_lines(succeeded(sceneshift(*arguments)).stdout)
    there = json_lines(
        on_arm("import sys, sceneshift.commands.cli; sys.exit(sceneshift.commands.cli.main())", *arguments)
    )
    assert len(here) == len(there) == FRAMES
    assert [(m["combo"], m["scenario"]) for m in here] == [(m["combo"], m["scenario"]) for m in there]
    overlaps, pairs = [], set()
    for ours, theirs in ((a["tracks"], b["tracks"]) for a, b in zip(here, there, strict=True)):
        a, b = (np.reshape([track["box"] for track in tracks], (-1, 4)) for tracks in (ours, theirs))
        shared = intersections(a, b)
        iou = shared / (areas(a)[:, None] + areas(b) - shared)
        overlaps += [*iou.max(1, initial=0), *iou.max(0, initial=0)]
        pairs |= {(ours[row]["id"], theirs[column]["id"]) for row, column in np.argwhere(iou > 0.9)}
    matched = np.mean(np.array(overlaps) > 0.9)
    print(
        f"\n{FRAMES} frames by {', '.join(sorted({m['combo'] for m in here}))}, {len(overlaps) // 2} boxes: "
        f"{matched:.1%} match at IoU 0.9, mean IoU {np.mean(overlaps):.4f}"
    )
    assert len(overlaps) > 2 * FRAMES
    assert matched >= 0.95
    assert len(pairs) == len({ours for ours, _ in pairs}) == len({theirs for _, theirs in pairs})
