"""The demo's artifact beside the bundled one, on the demo's later clip, by the labels of PETS09-S2L1."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift_design.datasets.mot import mot_text
from sceneshift_design.datasets.sequence import TRUTH, open_sequence
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.profiles import choose_profile
from sceneshift_design.sweep.sweep import sweep

_DEMO = Path(__file__).parents[1] / "examples/demo"
_LATER = (540, 795)  # as `examples/demo/clips.py` cuts it
_BOARDS = ("pi4", "pi-zero-2w")


def run(shared: Path) -> Iterator[Figure]:
    whole = shared / "sequences/PETS09-S2L1"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, _DEMO / "clips.py", whole / "video.mp4", folder], check=True)
        (folder / "yard.mp4").unlink()
        (folder / TRUTH).parent.mkdir()
        (folder / TRUTH).write_text(mot_text(open_sequence(whole).labels.part(*_LATER)))
        for title, file in (("bundled", bundled_artifact()), ("with specialists", _DEMO / "yard.ssa")):
            artifact = load_artifact(file).artifact
            [recording] = sweep([open_sequence(folder)], artifact.families)
            for board in _BOARDS:
                profile = choose_profile(board, artifact.families, None)
                for effort in ("best", "balanced"):
                    score = Trial(recording, artifact, profile=profile, effort=effort).score()
                    yield Figure(f"{title}, {board}, {effort}", score.hota, detail=f"{score.cpu_share:.0%} of a core")
