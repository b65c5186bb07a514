"""How many labelled people `[privacy] blur` leaves sharp, with the bundled artifact."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from benchmarks.playing import as_installed
from sceneshift.outputs.privacy import Blurring, region_of
from sceneshift_design.datasets.sequence import open_sequence

_SCENES = ("sequences/PETS09-S2L1", "sequences/MOT16-09", "views/caviar/*")
_HEAD = np.array([0.25, 0, 0.75, 0.15])  # corners, as shares of an upright person's box
_LEAST_COVERED = 0.9


def run(shared: Path) -> Iterator[Figure]:
    for scene in _SCENES:
        heads, pictures = [], []
        for sequence in (open_sequence(path) for path in sorted(shared.glob(scene)) if path.is_dir()):
            blurring, labels = Blurring(), sequence.labels
            for result in as_installed(sequence):
                covered = np.zeros(result.frame.size[::-1], bool)
                for box in blurring.mark(result, blind=False).blur:
                    covered[region_of(box)] = True
                rows = labels.rows_of(result.frame.number)
                for box in labels.boxes[rows][labels.scored[rows]]:
                    left, top, right, bottom = (np.tile(box[:2], 2) + _HEAD * np.tile(box[2:], 2)).clip(0).astype(int)
                    if (head := covered[top:bottom, left:right]).size:
                        heads.append(head.mean() >= _LEAST_COVERED)
                pictures.append(covered.mean())
        detail = f"of {len(heads)}; {np.mean(pictures):.0%} of the picture is blurred"
        yield Figure(f"{scene}: heads left sharp", 100 * (1 - float(np.mean(heads))), "%", detail=detail)
