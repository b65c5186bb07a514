"""How much worse an artifact is for being designed from model labels: first halves to design, second to score.

The second halves are scored against the data set's own labels. TEACHER, a list with commas, picks the teachers.
Otherwise they are the bundled one, and DETR where the label extra is installed.
"""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.label_quality import teachers
from benchmarks.reference import full_sequences, street_families
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.design.design import Options, design
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.labelling.labeller import label_frames
from sceneshift_design.profiles import choose_profile
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.sweep.sweep import sweep

_BOARDS = ("pi5", "pi4", "pi-zero-2w")


def run(shared: Path) -> Iterator[Figure]:
    sequences = [open_sequence(path) for path in full_sequences(shared)]
    families = street_families()
    recordings = sweep(sequences, families)
    firsts = [recording.part(0, recording.length // 2) for recording in recordings]
    seconds = [recording.part(recording.length // 2, recording.length) for recording in recordings]

    def hota(footage: list[Recording], board: str) -> float:
        artifact = design(footage, families, choose_profile(board, families), Options())
        return statistics.fmean(Trial(recording, artifact).score().hota for recording in seconds)

    human = {board: hota(firsts, board) for board in _BOARDS}
    for teacher in teachers():
        taught = [
            replace(
                first, labels=label_frames(itertools.islice(sequence.images(), first.length), first.fps, teacher).labels
            )
            for sequence, first in zip(sequences, firsts, strict=True)
        ]
        for board in _BOARDS:
            found = hota(taught, board)
            detail = f"{found:.1f} against {human[board]:.1f}"
            yield Figure(f"HOTA lost by {teacher.name}, {board} (estimated)", human[board] - found, "", None, 1, detail)
