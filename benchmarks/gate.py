"""The figures of the accuracy gate. `make gate` stores them, and the tests hold every change to them.

The bundled artifact was designed on three of these sequences, so they show a change and are no claim of accuracy.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from benchmarks.line_counts import count_crossings
from benchmarks.reference import full_sequences
from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.design.pruning import with_combos
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.sweep.sweep import sweep

TABLE = Path(__file__).with_name("gate.csv")
# Few enough to detect with in a minute or two, and enough for switches, probes and bands.
_COMBOS = ("stride-s@224", "stride-s@320", "stride-s@416", "stride-m@512")
_SLOWDOWNS = ("1", "10", "40", "4,16,40,4")
_COLUMNS = ("sequence", "slowdown", "hota", "id_switches", "crossings_in", "crossings_out")

Row = dict[str, str]


def gate_artifact() -> Artifact:
    bundled = load_artifact(bundled_artifact()).artifact
    return with_combos(bundled, np.array([combo.name in _COMBOS for combo in bundled.combos]))


def record(shared: Path, artifact: Artifact) -> list[Recording]:
    return sweep(map(open_sequence, full_sequences(shared)), artifact.families)


def measure(recordings: list[Recording], artifact: Artifact) -> list[Row]:
    """Replays on the artifact's stored latencies, so this machine's speed plays no part."""
    rows = []
    for recording in recordings:
        for slowdown in _SLOWDOWNS:
            trial = Trial(recording, artifact, slowdown=Slowdown.parse(slowdown))
            score, crossings = trial.score(), count_crossings(trial.play().results).sum(0)
            figures = (recording.name, slowdown, f"{score.hota:.2f}", score.ids, *crossings)
            rows.append(dict(zip(_COLUMNS, map(str, figures), strict=True)))
    return rows


def main() -> None:
    artifact = gate_artifact()
    rows = measure(record(Path(sys.argv[1]), artifact), artifact)
    with TABLE.open("w", newline="") as file:
        table = csv.DictWriter(file, _COLUMNS, lineterminator="\n")
        table.writeheader()
        table.writerows(rows)


if __name__ == "__main__":
    main()
