"""A person's word on a few frames replaces the model's there, and spreads along the tracks around them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from sceneshift.errors import BadInput
from sceneshift.system.storage import write_atomically
from sceneshift.values import Floats
from sceneshift.values.boxes import ious
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.datasets.mot import mot_text
from sceneshift_design.datasets.rows import read_rows
from sceneshift_design.datasets.sequence import TRUTH, open_sequence
from sceneshift_design.labelling.corrected_frames import CorrectedFrame
from sceneshift_design.labelling.writing import CORRECTED, write_sheet

UNCORRECTED = "gt/before-corrections.txt"

_SAME_PERSON = 0.3  # IoU
_REACH = 2.0  # seconds either way along a track
_NEWCOMER_REACH = 0.5  # seconds in which somebody whom the model missed is still about there


@dataclass(frozen=True)
class Correction:
    """Of one sequence, checked but not yet written."""

    folder: Path
    labels: Labels
    frames: set[int]  # all that a person has ever corrected

    def write(self) -> None:
        if not (self.folder / UNCORRECTED).exists():
            write_atomically(self.folder / UNCORRECTED, (self.folder / TRUTH).read_bytes())
        write_atomically(self.folder / TRUTH, mot_text(self.labels).encode())
        write_atomically(self.folder / CORRECTED, "".join(f"{frame}\n" for frame in sorted(self.frames)).encode())
        write_sheet(self.folder, self.labels)


def correction_of(folder: Path, corrected: Sequence[CorrectedFrame]) -> Correction:
    sequence = open_sequence(folder)
    footage, labels = sequence.footage, sequence.labels
    if len(labels.things) or (folder / "gt/labels.txt").exists():
        raise BadInput(f"{folder}: its labels have classes of their own, which corrections would lose")
    earlier = read_rows(folder / CORRECTED).rows if (folder / CORRECTED).is_file() else []
    frames, length = (
        {int(row.values[0]) for row in earlier} | {each.frame for each in corrected},
        footage.count_frames(),
    )
    for each in corrected:
        if not 1 <= each.frame <= length or (all(each.size) and each.size != footage.size):
            raise BadInput(f"{folder}: has no frame {each.frame} of the size that was corrected; is it other footage?")
        labels = with_correction(labels, each.frame, each.boxes, frames, footage.fps, length)
    return Correction(folder, labels, frames)


def with_correction(
    labels: Labels, frame: int, boxes: Floats, corrected: Collection[int], fps: float, length: int
) -> Labels:
    """`boxes` are all that is on `frame`, each followed by whether it is scored. Other corrected frames stay."""
    rows = np.column_stack([labels.frames, labels.ids, labels.boxes, labels.scored]).astype(np.float64)
    # Each frame follows the corrected frame that is nearest to it.
    first = max(((frame + other) // 2 + 1 for other in corrected if other < frame), default=1)
    last = min(((frame + other) // 2 for other in corrected if other > frame), default=length)
    nearness = 1 - np.abs(labels.frames - frame) / (_REACH * fps)
    near = (nearness > 0) & (first <= labels.frames) & (labels.frames <= last)
    old = rows[labels.rows_of(frame)].copy()
    overlaps = ious(boxes[:, :4], old[:, 2:6])
    pairs = zip(*linear_sum_assignment(-overlaps), strict=True)
    matches = {new: known for new, known in pairs if overlaps[new, known] >= _SAME_PERSON}
    added, newcomer, reach = [], labels.ids.max(initial=0), round(_NEWCOMER_REACH * fps)
    for index, (*box, scored) in enumerate(boxes):
        if index in matches:
            was = old[matches[index]]
            along = near & (labels.ids == was[1])
            rows[along, 2:4] += nearness[along, None] * (box[:2] - was[2:4])
            rows[along, 4:6] *= (box[2:] / was[4:6]) ** nearness[along, None]
            rows[along, 6] = scored if scored != was[6] else rows[along, 6]
        else:
            newcomer += 1
            around = range(max(frame - reach, first), min(frame + reach, last) + 1)
            added += [[each, newcomer, *box, scored and each == frame] for each in around]
    deleted = near & np.isin(labels.ids, np.delete(old[:, 1], list(matches.values())))
    return Labels.of(np.vstack([rows[~deleted], *added]))
