"""Decides whether a track is a person, a distractor or nothing."""

from collections.abc import Sequence

import numpy as np

from sceneshift.values.boxes import ious
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.labelling.linking import Track

_SHORTEST_LIFE = 0.4  # seconds
_FEWEST_SURE, _LEAST_SURE_SHARE = 2, 0.1  # of a track's key frames, if the background bears them out
_MOSTLY_FIXED = 0.6  # of a track's key frames
_LONGEST_HANDOVER = 0.6  # seconds between a person's track and the blobs that carry it on
_SAME_PLACE = 0.4  # IoU


def judge(seen: Sequence[Track], unexplained: Sequence[Track], sure: float, fps: float, length: int) -> Labels:
    """`seen` are the teacher's tracks, and `unexplained` those of the blobs in which it saw nobody."""
    shortest = min(_SHORTEST_LIFE * fps, length - 1)
    verdicts: list[tuple[Track, bool]] = []
    for track in seen:
        scores, standing_out, fixed = np.array(track.evidence).T
        mostly_sure = np.percentile(scores, 75) >= sure
        borne_out = ((scores >= sure) * standing_out).sum() >= max(_FEWEST_SURE, _LEAST_SURE_SHARE * len(scores))
        if fixed.mean() < _MOSTLY_FIXED:
            verdicts.append((track, bool(mostly_sure or borne_out) and track.last - track.first >= shortest))
        elif mostly_sure:  # a coat stand, or somebody who never moved; a doubtful one is taken for background
            verdicts.append((track, False))
    people = [track for track, person in verdicts if person]
    for track in unexplained:
        if track.last - track.first >= shortest:
            verdicts.append((track, any(_follows(track, each, fps) or _follows(each, track, fps) for each in people)))
    rows = [np.empty((0, 7))]
    for number, (track, person) in enumerate(verdicts, 1):
        frames, boxes = track.path()
        rows.append(np.column_stack([frames, np.full(len(frames), number), boxes, np.full(len(frames), person)]))
    return Labels.of(np.vstack(rows))


def _follows(later: Track, earlier: Track, fps: float) -> bool:
    return 0 < later.first - earlier.last <= _LONGEST_HANDOVER * fps and bool(
        ious(earlier.boxes[earlier.last][None], later.boxes[later.first][None])[0, 0] > _SAME_PLACE
    )
