"""What a consumer knows of each frame by the time the next is captured, set against the truth."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from sceneshift.values import Floats, Ints
from sceneshift.values.boxes import centres, ious
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.evaluation.replay import Delivery
from sceneshift_design.sweep.recording import Recording

MATCH_IOU = 0.5


@dataclass(frozen=True)
class Comparison:
    """Frame by frame. Ids are renumbered from 0 on each side."""

    true_ids: list[Ints]
    found_ids: list[Ints]
    overlaps: list[Floats]  # (true, found) IoU

    @staticmethod
    def of(true_ids: list[Ints], found_ids: list[Ints], overlaps: list[Floats]) -> "Comparison":
        return Comparison(_renumbered(true_ids), _renumbered(found_ids), overlaps)

    def __iter__(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        return zip(self.true_ids, self.found_ids, self.overlaps, strict=True)

    def appearances(self) -> tuple[Ints, Ints]:
        """On how many frames each true id and each found id appears."""
        return np.bincount(np.concatenate(self.true_ids)), np.bincount(np.concatenate(self.found_ids))


def _renumbered(ids: list[Ints]) -> list[Ints]:
    unique = np.unique(np.concatenate(ids))
    return [unique.searchsorted(on_frame) for on_frame in ids]


def compare(recording: Recording, deliveries: list[Delivery]) -> Comparison:
    true_ids, found_ids, overlaps = [], [], []
    for frame, (ids, boxes) in enumerate(_known(recording, deliveries), 1):
        people, kept, overlap = against_labels(recording.labels, frame, boxes)
        true_ids.append(people)
        found_ids.append(ids[kept])
        overlaps.append(overlap)
    return Comparison.of(true_ids, found_ids, overlaps)


def against_labels(labels: Labels, frame: int, boxes: Floats) -> tuple[Ints, Ints, Floats]:
    """The scored people's ids, which boxes are not on a distractor, and the IoU between the two."""
    rows = labels.rows_of(frame)
    scored, overlap = labels.scored[rows], ious(labels.boxes[rows], boxes)
    kept = np.ones(len(boxes), bool)
    if (overlap[~scored] >= MATCH_IOU).any():
        # As in TrackEval, a box that fits some other thing better is not excused by a distractor beside it.
        fit = np.vstack([overlap, ious(labels.things_on(frame), boxes)])
        labelled, found = linear_sum_assignment(-fit * (fit >= MATCH_IOU))
        kept[found[(fit[labelled, found] >= MATCH_IOU) & np.isin(labelled, np.flatnonzero(~scored))]] = False
    return labels.ids[rows][scored], kept.nonzero()[0], overlap[scored][:, kept]


def _known(recording: Recording, deliveries: list[Delivery]) -> Iterator[tuple[Ints, Floats]]:
    """The newest message that has arrived, its boxes moved along their velocities."""
    waiting, sent_for = deliveries[::-1], 0
    ids, sent = np.empty(0, np.int64), np.empty((0, 6))
    for frame in range(1, recording.length + 1):
        while waiting and waiting[-1].frame <= frame and waiting[-1].received <= frame / recording.fps:
            newest = waiting.pop()
            sent_for, ids = newest.frame, np.array([track.id for track in newest.tracks], np.int64)
            sent = np.array([track.box + track.velocity for track in newest.tracks]).reshape(-1, 6)
        boxes = sent[:, :4].copy()
        boxes[:, :2] += sent[:, 4:] * ((frame - sent_for) / recording.fps)
        middles = centres(boxes)
        inside = ((middles > 0) & (middles < recording.size)).all(1)
        yield ids[inside], boxes[inside]
