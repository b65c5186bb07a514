"""A teacher's detections on key frames become tracks on every frame. Offline, each step may use the future."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from sceneshift.detectors.suppression import strongest
from sceneshift.tracking.appearance import appearance_distance, appearances_of
from sceneshift.values import Detections, Flags, Floats, Image, Ints
from sceneshift.values.boxes import centres, ious
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.labelling.flow import carry, for_flow
from sceneshift_design.labelling.teachers import Teacher

_DEAREST_LINK = 0.95  # 1 − the mean IoU of the two carried boxes, plus their appearance_distance
_LONGEST_GAP = 2.0  # seconds hidden, after which someone counts as a new person
_DEAREST_STITCH = 1.0
_SHORTEST_LIFE = 0.4  # seconds


@dataclass
class _Track:
    boxes: dict[int, Floats] = field(default_factory=dict)  # by frame, in order
    scores: list[float] = field(default_factory=list)  # on key frames
    appearances: list[Floats] = field(default_factory=list)

    @property
    def first(self) -> int:
        return next(iter(self.boxes))

    @property
    def last(self) -> int:
        return next(reversed(self.boxes))


def label_frames(images: Iterable[Image], fps: float, teacher: Teacher) -> Labels:
    """A track that the teacher doubts becomes a distractor, so that finding it and missing it both go unpunished."""
    tracks: list[_Track] = []
    before, current, frame = Detections.none(), list[_Track](), 0
    for frame, image, greys in _key_frames(images, max(round(fps / teacher.rate), 1)):
        found = teacher(image)
        found = strongest(found.boxes, found.scores)
        appearances = appearances_of(image, found.boxes)
        found = Detections(found.boxes, found.scores, appearances)
        following = [_Track() for _ in found.scores]
        for row, column, path in _links(before, found, greys, image.shape[1]):
            following[column] = current[row]
            current[row].boxes.update(enumerate(path, frame - len(path) + 1))
        for track, box, score, appearance in zip(following, found.boxes, found.scores, appearances, strict=True):
            if not track.scores:
                tracks.append(track)
            track.boxes[frame] = box
            track.scores.append(score)
            track.appearances.append(appearance)
        before, current = found, following
    return _as_labels(_stitched(tracks, fps), teacher.sure, min(_SHORTEST_LIFE * fps, frame - 1))


def _key_frames(images: Iterable[Image], step: int) -> Iterator[tuple[int, Image, list[Image]]]:
    """Every `step`th frame and the last, each with the small grey frames from the key frame before to itself."""
    greys: list[Image] = []
    for index, image in enumerate(images):
        greys.append(for_flow(image))
        if index % step == 0:
            yield index + 1, image, greys
            greys = greys[-1:]
    if len(greys) > 1:
        yield index + 1, image, greys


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


def _stitched(tracks: list[_Track], fps: float) -> list[_Track]:
    """Joins a track that ends to one that begins soon after, where it was heading and looking like it."""
    if not tracks:
        return []
    span = max(round(fps), 1)
    ends, end_speeds = map(np.array, zip(*(_motion(t, t.last, t.last - span) for t in tracks), strict=True))
    starts, start_speeds = map(np.array, zip(*(_motion(t, t.first, t.first + span) for t in tracks), strict=True))
    gaps = np.array([t.first for t in tracks]) - np.array([t.last for t in tracks])[:, None]
    soon_after = (gaps > 0) & (gaps <= _LONGEST_GAP * fps)
    rows, columns = np.nonzero(soon_after)
    frames, heights = gaps[rows, columns], np.sqrt(ends[rows, 3] * starts[columns, 3])
    travelled = centres(starts)[columns] - centres(ends)[rows]
    off_course = np.linalg.norm(travelled - frames[:, None] * (end_speeds[rows] + start_speeds[columns]) / 2, axis=1)
    appearances = (np.array([np.mean(t.appearances[part], 0) for t in tracks]) for part in (np.s_[-3:], np.s_[:3]))
    costs = 2 * _appearance_distances(soon_after, *appearances)
    costs[rows, columns] += (
        off_course / heights + np.abs(np.log(ends[rows, 3] / starts[columns, 3])) + 0.1 * frames / fps
    )
    pairs = _cheapest_pairs(costs, _DEAREST_STITCH)
    # Tracks are in order of their first frames, so going backwards completes each before it is taken up.
    for row, column in reversed(pairs):
        tracks[row].boxes |= tracks[column].boxes
        tracks[row].scores += tracks[column].scores
    absorbed = {column for _, column in pairs}
    return [track for index, track in enumerate(tracks) if index not in absorbed]


def _motion(track: _Track, frame: int, towards: int) -> tuple[Floats, Floats]:
    """The box at one end of a track, and its centre's speed there in pixels a frame."""
    other = min(max(towards, track.first), track.last)
    here, there = centres(np.array([track.boxes[frame], track.boxes[other]]))
    return track.boxes[frame], (here - there) / ((frame - other) or 1)


def _as_labels(tracks: list[_Track], sure: float, shortest: float) -> Labels:
    rows = [np.empty((0, 7))]
    for number, track in enumerate(tracks, 1):
        frames: Ints = np.arange(track.first, track.last + 1)
        boxes = [np.interp(frames, list(track.boxes), side) for side in np.array(list(track.boxes.values())).T]
        scored = np.percentile(track.scores, 75) >= sure and track.last - track.first >= shortest
        rows.append(np.column_stack([frames, np.full(len(frames), number), *boxes, np.full(len(frames), scored)]))
    return Labels.of(np.vstack(rows))
