"""Boxes on key frames become tracks on every frame. Offline, each step may use the future."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from sceneshift.tracking.appearance import appearance_distance, appearances_of
from sceneshift.values import Detections, Flags, Floats, Image, Ints
from sceneshift.values.boxes import centres, ious
from sceneshift_design.labelling.flow import carry

_DEAREST_LINK = 0.95  # 1 − the mean IoU of the two carried boxes, plus their appearance_distance
_LONGEST_GAP = 2.0  # seconds hidden, after which someone counts as a new person
_DEAREST_STITCH = 1.0


@dataclass
class Track:
    boxes: dict[int, Floats] = field(default_factory=dict)  # by frame, in order
    evidence: list[Floats] = field(default_factory=list)  # what came with its box on each key frame
    appearances: list[Floats] = field(default_factory=list)

    @property
    def first(self) -> int:
        return next(iter(self.boxes))

    @property
    def last(self) -> int:
        return next(reversed(self.boxes))

    def path(self) -> tuple[Ints, Floats]:
        """Every frame from the first to the last, and the box on each."""
        frames = np.arange(self.first, self.last + 1)
        sides = np.array(list(self.boxes.values())).T
        return frames, np.column_stack([np.interp(frames, list(self.boxes), side) for side in sides])


class Linker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._current: list[Track] = []
        self._before = Detections.none()

    def add(self, frame: int, image: Image, greys: list[Image], boxes: Floats, evidence: Floats) -> None:
        """A key frame. `greys` reach from the one before to it, and `evidence` has a row for each box."""
        appearances = appearances_of(image, boxes)
        found = Detections(boxes, np.ones(len(boxes)), appearances)
        following = [Track() for _ in boxes]
        for row, column, path in _links(self._before, found, greys, image.shape[1]):
            following[column] = self._current[row]
            self._current[row].boxes.update(enumerate(path, frame - len(path) + 1))
        for track, box, facts, appearance in zip(following, boxes, evidence, appearances, strict=True):
            if not track.evidence:
                self._tracks.append(track)
            track.boxes[frame] = box
            track.evidence.append(facts)
            track.appearances.append(appearance)
        self._before, self._current = found, following

    def finish(self, fps: float) -> list[Track]:
        return stitched(self._tracks, fps)


def _links(before: Detections, after: Detections, greys: list[Image], width: int) -> Iterator[tuple[int, int, Floats]]:
    """Pairs whose boxes, carried towards each other, travel together; each with its box on every frame."""
    if before.appearances is None or after.appearances is None:
        return
    forward, backward = carry(before.boxes, greys, width), carry(after.boxes, greys[::-1], width)[::-1]
    together = np.mean([ious(ahead, back) for ahead, back in zip(forward, backward, strict=True)], axis=0)
    costs = 1 - together + _appearance_distances(together > 0, before.appearances, after.appearances)
    progress = np.linspace(0, 1, len(greys))[:, None]
    for row, column in _cheapest_pairs(costs, _DEAREST_LINK):
        yield row, column, (1 - progress) * forward[:, row] + progress * backward[:, column]


def _appearance_distances(possible: Flags, first: Floats, second: Floats) -> Floats:
    """(len(first), len(second)), and infinite for the pairs that are not possible."""
    costs = np.full(possible.shape, np.inf)
    costs[possible] = [
        appearance_distance(first[row].tolist(), second[column].tolist()) for row, column in np.argwhere(possible)
    ]
    return costs


def _cheapest_pairs(costs: Floats, dearest: float) -> list[tuple[int, int]]:
    rows, columns = linear_sum_assignment(np.minimum(costs, dearest))
    return [(row, column) for row, column in zip(rows, columns, strict=True) if costs[row, column] < dearest]


def _cheapest_among(candidates: Floats, count: int, dearest: float) -> list[tuple[int, int]]:
    """As `_cheapest_pairs`, from (n, 3) row, column and cost. Each row has a spare column in which to stay alone."""
    alone = np.column_stack([np.arange(count), count + np.arange(count), np.full(count, dearest)])
    rows, columns, costs = np.vstack([candidates[candidates[:, 2] < dearest], alone]).T
    # A cost of 0 would count as no candidate.
    table = csr_array((costs + 1, (rows.astype(np.int32), columns.astype(np.int32))))
    return [pair for pair in zip(*min_weight_full_bipartite_matching(table), strict=True) if pair[1] < count]


def stitched(tracks: list[Track], fps: float) -> list[Track]:
    """Joins a track that ends to one that begins soon after, where it was heading and looking like it."""
    if not tracks:
        return []
    span = max(round(fps), 1)
    ends, end_speeds = map(np.array, zip(*(_motion(t, t.last, t.last - span) for t in tracks), strict=True))
    starts, start_speeds = map(np.array, zip(*(_motion(t, t.first, t.first + span) for t in tracks), strict=True))
    firsts, lasts = np.array([t.first for t in tracks]), np.array([t.last for t in tracks])
    candidates = []
    # One track at a time, since a table of all pairs would outgrow the memory on an hour of footage.
    for row, (soonest, latest) in enumerate(firsts.searchsorted(lasts[:, None] + (0, _LONGEST_GAP * fps), "right")):
        later = slice(soonest, latest)
        frames, heights = firsts[later] - lasts[row], np.sqrt(ends[row, 3] * starts[later, 3])
        travelled = centres(starts[later]) - centres(ends[row, None])
        off_course = np.linalg.norm(travelled - frames[:, None] * (end_speeds[row] + start_speeds[later]) / 2, axis=1)
        costs = off_course / heights + np.abs(np.log(ends[row, 3] / starts[later, 3])) + 0.1 * frames / fps
        for column in soonest + np.flatnonzero(costs < _DEAREST_STITCH):
            looks = (
                np.mean(each, 0).tolist() for each in (tracks[row].appearances[-3:], tracks[column].appearances[:3])
            )
            candidates.append((row, column, costs[column - soonest] + 2 * appearance_distance(*looks)))
    pairs = _cheapest_among(np.reshape(candidates, (-1, 3)), len(tracks), _DEAREST_STITCH)
    # Tracks are in order of their first frames, so going backwards completes each before it is taken up.
    for row, column in reversed(pairs):
        tracks[row].boxes |= tracks[column].boxes
        tracks[row].evidence += tracks[column].evidence
    absorbed = {column for _, column in pairs}
    return [track for index, track in enumerate(tracks) if index not in absorbed]


def _motion(track: Track, frame: int, towards: int) -> tuple[Floats, Floats]:
    """The box at one end of a track, and its centre's speed there in pixels a frame."""
    other = min(max(towards, track.first), track.last)
    here, there = centres(np.array([track.boxes[frame], track.boxes[other]]))
    return track.boxes[frame], (here - there) / ((frame - other) or 1)
