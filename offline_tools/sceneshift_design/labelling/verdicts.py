"""Decides whether a track is a person, a distractor or nothing."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneshift.values import Flags
from sceneshift.values.boxes import centres, ious
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.labelling.linking import Track

_SHORTEST_LIFE = 0.4  # seconds
_FEWEST_SURE = 2  # key frames on which the teacher is sure, and the background bears it out
_SURE_IF_LIVELY, _SURE_IF_STILL = 0.1, 0.3  # and their share; a chair that was moved also stands out
_MOSTLY = 0.6  # of a track's key frames
_WALKING = 0.6  # of a box's longer side, covered in the two seconds around a frame
_LONGEST_HANDOVER = 0.6  # seconds between a person's track and the blobs that carry it on
_SAME_PLACE = 0.4  # IoU


@dataclass(frozen=True)
class Verdict:
    track: Track
    person: Flags  # on each of its frames; on the others it is a distractor
    scenery: bool = False  # a coat stand, or somebody who never moved


def judge(
    seen: Sequence[Track], unexplained: Sequence[Track], sure: float, fps: float, step: int, length: int
) -> list[Verdict]:
    """`seen` are the teacher's tracks, and `unexplained` those of the blobs in which it saw nobody."""
    shortest = min(_SHORTEST_LIFE * fps, length - 1)
    verdicts = [verdict for track in seen if (verdict := _of_seen(track, sure, fps, step, shortest))]
    people = [verdict.track for verdict in verdicts if verdict.person.all()]
    by_first, by_last = sorted(people, key=lambda t: t.first), sorted(people, key=lambda t: t.last)
    reach = _LONGEST_HANDOVER * fps
    for track in unexplained:
        if min(track.last - track.first, len(track.evidence) * step) < shortest:
            continue
        after = (bisect.bisect(by_first, track.last + gap, key=lambda t: t.first) for gap in (0, reach))
        before = (bisect.bisect_left(by_last, track.first - gap, key=lambda t: t.last) for gap in (reach, 0))
        carried = any(_meet(track, each) for each in by_first[slice(*after)]) or any(
            _meet(each, track) for each in by_last[slice(*before)]
        )
        verdicts.append(Verdict(track, np.full(track.last - track.first + 1, carried)))
    return verdicts


def labels_of(verdicts: Sequence[Verdict]) -> Labels:
    rows = [np.empty((0, 7))]
    for number, verdict in enumerate(verdicts, 1):
        frames, boxes = verdict.track.path()
        rows.append(np.column_stack([frames, np.full(len(frames), number), boxes, verdict.person]))
    return Labels.of(np.vstack(rows))


def _of_seen(track: Track, sure: float, fps: float, step: int, shortest: float) -> Verdict | None:
    """None for a fixture that the teacher doubts, which a specialist should learn as background."""
    scores, standing_out, stirring, scenery, fixed = np.array(track.evidence).T
    walking = _walking(track, fps)
    share = _SURE_IF_LIVELY if walking.any() or stirring.mean() >= 0.5 else _SURE_IF_STILL
    mostly_sure = np.percentile(scores, 75) >= sure
    borne_out = ((scores >= sure) * standing_out).sum() >= max(_FEWEST_SURE, share * len(walking) / step)
    person = bool(mostly_sure or borne_out) and track.last - track.first >= shortest
    if scenery.mean() < _MOSTLY:
        return Verdict(track, np.full(len(walking), person))
    if mostly_sure or borne_out or fixed.mean() < _MOSTLY:
        # Only while it walks, or a passer-by whose track ends at a coat stand would make a person of it.
        return Verdict(track, walking & person, scenery=True)
    return None


def _walking(track: Track, fps: float) -> Flags:
    _, boxes = track.path()
    places, frames, second = centres(boxes), np.arange(len(boxes)), max(round(fps), 1)
    covered = places[np.minimum(frames + second, len(boxes) - 1)] - places[np.maximum(frames - second, 0)]
    return np.asarray(np.linalg.norm(covered, axis=1) >= _WALKING * boxes[:, 2:].max(1))


def _meet(earlier: Track, later: Track) -> bool:
    return bool(ious(earlier.boxes[earlier.last][None], later.boxes[later.first][None])[0, 0] > _SAME_PLACE)
