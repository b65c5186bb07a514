"""Which frames show the same view in the same light, and which of those are kept out of training."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster import hierarchy

from sceneshift.artifact.recipe import COLOUR, CUT_DISTANCE
from sceneshift.scene.projection import feature_scales
from sceneshift.values import Floats32, Ints
from sceneshift_design.sweep.recording import Recording

_SAME_VIEW = 0.3  # squared distance; one fixed camera stays within about 0.15, and two are about 1 apart
_CUT_CONTRAST = 3  # times the usual change from frame to frame, which is large for a camera that moves
_SHORTEST_SHOT_SECONDS = 1.0  # a flash or somebody at the lens is no new view
_HELD_OUT_SHARE = 0.25
_GAP_SECONDS = 1.0
_STILLS_IN_A_RUN = 12  # neighbouring files often show one place, so they stay on one side
_LEAST_REACH, _MOST_REACH = 0.38, 1.0
_REACH_MARGIN = 1.3
_WINDOW_SECONDS = 1.0


@dataclass(frozen=True)
class Span:
    recording: int  # its place among the design's
    start: int  # frames before it
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Group:
    shots: list[Span]
    training: list[Span]
    held_out: list[Span]
    reach: float


def find_groups(recordings: Sequence[Recording], most: int) -> list[Group]:
    """Shots that look alike are one group. Beyond `most` groups, the nearest are merged."""
    features = [recording.features_under(COLOUR) * feature_scales(COLOUR) for recording in recordings]
    shots = [shot for index, r in enumerate(recordings) for shot in _shots(index, r, features[index])]
    numbers = np.zeros(len(shots), int)
    if len(shots) > 1:
        tree = hierarchy.linkage([_rows(features, shot).mean(0) for shot in shots], "average", "sqeuclidean")
        numbers = hierarchy.fcluster(tree, _SAME_VIEW, "distance")
        if numbers.max() > most:
            numbers = hierarchy.cut_tree(tree, most)[:, 0]
    groups = []
    for number in dict.fromkeys(numbers.tolist()):
        own = list(itertools.compress(shots, numbers == number))
        training, held_out = _split(own, recordings)
        groups.append(Group(own, training, held_out, _reach(training, held_out, recordings, features)))
    return groups


def group_numbers(groups: Sequence[Group], recordings: Sequence[Recording]) -> list[Ints]:
    """For each recording, every frame's group."""
    numbers = [np.zeros(recording.length, np.int64) for recording in recordings]
    for number, group in enumerate(groups):
        for shot in group.shots:
            numbers[shot.recording][shot.start : shot.stop] = number
    return numbers


def _shots(index: int, recording: Recording, features: Floats32) -> list[Span]:
    """The stretches between cuts. A set of stills is taken for one camera's."""
    starts, shortest = [0], _SHORTEST_SHOT_SECONDS * recording.fps
    if not recording.stills and recording.length > 1:
        steps = np.square(np.diff(features, axis=0)).sum(1)
        for cut in np.flatnonzero(steps > max(CUT_DISTANCE, _CUT_CONTRAST * float(np.median(steps)))).tolist():
            if starts[-1] + shortest <= cut + 1 <= recording.length - shortest:
                starts.append(cut + 1)
    return [Span(index, start, stop) for start, stop in itertools.pairwise([*starts, recording.length])]


def _split(shots: list[Span], recordings: Sequence[Recording]) -> tuple[list[Span], list[Span]]:
    """Holds out whole shots if there are enough, as they show other people. Else each one's end, after a gap."""
    pieces = [
        replace(shot, start=start, stop=min(start + step, shot.stop))
        for shot in shots
        for step in [_STILLS_IN_A_RUN if recordings[shot.recording].stills else len(shot)]
        for start in range(shot.start, shot.stop, step)
    ]
    peopled = [piece for piece in pieces if part_of(recordings, piece).labels.scored.any()]
    whole = peopled[2 :: round(1 / _HELD_OUT_SHARE)]
    share = sum(map(len, whole)) / max(sum(map(len, peopled)), 1)
    if len(peopled) * _HELD_OUT_SHARE >= 1 and _HELD_OUT_SHARE / 2 <= share <= 1.6 * _HELD_OUT_SHARE:
        return [piece for piece in pieces if piece not in whole], whole
    training, held_out = [], []
    for shot in shots:
        recording = recordings[shot.recording]
        # By the people and not by the frames, so that an empty end does not leave nothing to measure on.
        labels = part_of(recordings, shot).labels
        frames = np.unique(labels.frames[labels.scored])
        edge = shot.start + int(np.quantile(frames, 1 - _HELD_OUT_SHARE)) if len(frames) else shot.stop
        training.append(replace(shot, stop=max(edge - round(_GAP_SECONDS * recording.fps), shot.start)))
        held_out.append(replace(shot, start=edge))
    return list(filter(len, training)), list(filter(len, held_out))


def _reach(
    training: list[Span], held_out: list[Span], recordings: Sequence[Recording], features: list[Floats32]
) -> float:
    """How far the held-out windows stray from the training frames, with a margin. A camera that moves strays far."""
    if not (training and held_out):
        return _LEAST_REACH
    known = np.vstack([_rows(features, span) for span in training])
    means = np.array([part.mean(0) for part in np.array_split(known, min(3, len(known)))])
    distances = []
    for span in held_out:
        frames = max(round(_WINDOW_SECONDS * recordings[span.recording].fps), 1)
        windows = np.array_split(_rows(features, span), max(len(span) // frames, 1))
        distances += [np.square(means - window.mean(0)).sum(1).min() for window in windows]
    return round(float(np.clip(_REACH_MARGIN * np.percentile(distances, 90), _LEAST_REACH, _MOST_REACH)), 3)


def part_of(recordings: Sequence[Recording], span: Span) -> Recording:
    return recordings[span.recording].part(span.start, span.stop)


def _rows(features: list[Floats32], span: Span) -> Floats32:
    return features[span.recording][span.start : span.stop]
