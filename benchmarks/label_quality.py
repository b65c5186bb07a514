"""How well `label` agrees with the labels that people made, by camera and teacher.

The labeller was tuned on the design clips, and never on the test clips. The dark street is simulated.
TEACHER and FOOTAGE, each a list with commas, pick among the rows.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.cameras import cameras
from benchmarks.figures import Figure
from sceneshift.values.boxes import ious
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.datasets.sequence import TRUTH, Sequence, open_sequence
from sceneshift_design.evaluation.streaming import MATCH_IOU
from sceneshift_design.labelling.labeller import label_frames
from sceneshift_design.labelling.stretches import Stretch
from sceneshift_design.labelling.teachers import BUNDLED, Teacher, choose_teacher
from sceneshift_design.labelling.views import study
from sceneshift_design.sweep.cache import cache_directory

_DARKNESS, _NOISE = 0.1, 3  # the share of the light that is left, and the sensor's noise in grey levels


def run(shared: Path) -> Iterator[Figure]:
    found = cameras(shared)
    footage = {
        "overhead design": found["overhead"].design,
        "overhead": found["overhead"].test,
        "street": found["street"].test,
        "dark street": [_darkened(clip) for clip in found["street"].test],
        "mall": found["mall"].test,
    }
    for teacher in teachers():
        for name in os.environ.get("FOOTAGE", ",".join(footage)).split(","):
            clips = footage[name]
            settings = study([Stretch(clip.footage, 0, clip.footage.length) for clip in clips])
            alone = [label_frames(clip.images(), clip.footage.fps, teacher).labels for clip in clips]
            labelled = [
                label_frames(clip.images(), clip.footage.fps, teacher, own)
                for clip, own in zip(clips, settings, strict=True)
            ]
            pairs = [(own.labels, clip.labels) for own, clip in zip(labelled, clips, strict=True)]
            baseline, _ = _agreement(zip(alone, (clip.labels for clip in clips), strict=True))
            score, detail = _agreement(pairs)
            detail += f"; whole frames alone {baseline:.2f}"
            yield Figure(f"{name}, {teacher.name}: F1", score, at_least=round(baseline - 0.01, 2), detail=detail)
            levels = [each.trust.level for each in labelled]
            for level in sorted(set(levels)):
                score, _ = _agreement(pair for pair, own in zip(pairs, levels, strict=True) if own == level)
                yield Figure(
                    f"    where trust is {level}", score, detail=f"{levels.count(level)} of {len(clips)} clips"
                )


def teachers() -> Iterable[Teacher]:
    names = os.environ["TEACHER"].split(",") if "TEACHER" in os.environ else [BUNDLED, None]
    return {teacher.name: teacher for teacher in map(choose_teacher, names)}.values()


def _agreement(pairs: Iterable[tuple[Labels, Labels]]) -> tuple[float, str]:
    """F1 and its parts, from each clip's labels and its true ones. A box on a true distractor is not counted."""
    matches: list[float] = []
    wrong = people = 0
    for labels, truth in pairs:
        people += int(truth.scored.sum())
        for frame in np.unique(labels.frames).tolist():
            ours, theirs = labels.rows_of(frame), truth.rows_of(frame)
            overlaps = ious(labels.boxes[ours][labels.scored[ours]], truth.boxes[theirs])
            rows, columns = linear_sum_assignment(-overlaps * (overlaps >= MATCH_IOU))
            matched = overlaps[rows, columns] >= MATCH_IOU
            matches += overlaps[rows, columns][matched & truth.scored[theirs][columns]].tolist()
            wrong += len(overlaps) - int(matched.sum())
    right = len(matches)
    detail = f"precision {right / max(right + wrong, 1):.2f}, recall {right / people:.2f}"
    return 2 * right / (right + wrong + people), f"{detail}, IoU {sum(matches) / max(right, 1):.2f}"


def _darkened(clip: Sequence) -> Sequence:
    folder = cache_directory() / "benchmark-cameras" / f"{clip.path.name}-dark"
    if not (folder / TRUTH).exists():
        for name in ("img1", "gt"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        for number, image in enumerate(clip.images(), 1):
            dark = _DARKNESS * image + _NOISE * random.standard_normal(image.shape, np.float32)
            cv2.imwrite(str(folder / f"img1/{number:06}.jpg"), dark.clip(0, 255).round().astype(np.uint8))
        for name in ("seqinfo.ini", TRUTH):
            (folder / name).write_bytes((clip.path / name).read_bytes())
    return open_sequence(folder)
