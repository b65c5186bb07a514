"""Decides whether a track is a person, a distractor or nothing."""

import numpy as np

from sceneshift.values.boxes import ious
from sceneshift_design.datasets.labels import Labels

_SHORTEST_LIFE = 0.4  # seconds
O = dict(few=2, share=0.1, fix=0.6, carry=1, dup=0.6)


def judge(seen, unexplained, teacher, fps, length):
    shortest = min(_SHORTEST_LIFE * fps, length - 1)
    rows = [np.empty((0, 7))]
    people = []
    for track in seen:
        scores, standing_out, fixed = np.array(track.evidence).T
        frames, boxes = track.path()
        sure = np.percentile(scores, 75) >= teacher.sure
        hits = ((scores >= teacher.sure) * standing_out).sum()
        person = (sure or hits >= max(O["few"], O["share"] * len(scores))) and track.last - track.first >= shortest
        if fixed.mean() >= O["fix"]:
            if not sure:
                continue
            person = False
        if person:
            people.append((len(rows), track))
        rows.append(np.column_stack([frames, np.full(len(frames), len(rows)), boxes, np.full(len(frames), person)]))
    for track in unexplained:
        frames, boxes = track.path()
        if track.last - track.first < shortest:
            continue
        number, person = len(rows), False
        for n, p in people if O["carry"] else ():
            for a, b in ((p, track), (track, p)):
                if (
                    0 < b.first - a.last <= 0.6 * fps
                    and ious(a.boxes[a.last][None], b.boxes[b.first][None])[0, 0] > 0.4
                ):
                    person = True
        rows.append(np.column_stack([frames, np.full(len(frames), number), boxes, np.full(len(frames), person)]))
    return Labels.of(np.vstack(rows))
