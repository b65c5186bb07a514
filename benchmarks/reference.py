"""The reference sequences and the independent tools that measure against them."""

import functools
import os
import subprocess
from pathlib import Path

from sceneshift.artifact.content import Artifact
from sceneshift.detectors.backend import Backend
from sceneshift.detectors.kinds import default_families
from sceneshift.detectors.settings import DetectorSettings
from sceneshift.health.profiling import measure_profile
from sceneshift.values.profile import Profile
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.design.design import Options, design
from sceneshift_design.evaluation.splits import halves, leave_one_out
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.sweep.sweep import sweep

FULL_SEQUENCES = ("TUD-Stadtmitte", "PETS09-S2L1", "MOT16-09", "MOT16-11")


def full_sequences(shared: Path) -> list[Path]:
    return [shared / "sequences" / name for name in FULL_SEQUENCES]


@functools.cache
def recordings(shared: Path) -> list[Recording]:
    return sweep(map(open_sequence, full_sequences(shared)), default_families().values())


@functools.cache
def profile() -> Profile:
    """Timed afresh, as the peer is, so that a slowdown means the same for both."""
    families = list(default_families().values())
    return measure_profile(families, "this machine", 1, backend=Backend(DetectorSettings()), soak_seconds=0)


@functools.cache
def designs(shared: Path, *, halved: bool = False) -> list[tuple[Recording, Artifact]]:
    """Each recording with an artifact designed without it, or each second half with one designed on the first."""
    families = list(default_families().values())
    split = halves if halved else leave_one_out
    return list(split(recordings(shared), lambda footage: design(footage, families, profile(), Options())))


def run_peer_tool(script: Path, *arguments: object, stdin: str | None = None) -> str:
    """Its last line of output."""
    command = [os.environ["PEERS_PYTHON"], "-B", str(script), *map(str, arguments)]
    finished = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{script.name} failed: {finished.stderr}")
    return finished.stdout.splitlines()[-1]
