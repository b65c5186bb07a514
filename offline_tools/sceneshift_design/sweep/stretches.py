"""Chooses stretches that stand for long footage, since the sweep and the replays cost the same for every frame."""

from collections import abc
from typing import NamedTuple

import numpy as np

from sceneshift.values import Ints
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.sweep.chunks import CHUNK_FRAMES

MOST_FRAMES = 9000  # unless asked for more: 20 windows for each of the default 15 scenarios
STRETCH_FRAMES = 2 * CHUNK_FRAMES  # long enough for tracks to be lost and found

_EMPTY_WEIGHT = 0.2  # a stretch with nobody in it shows only false boxes


class Stretch(NamedTuple):
    sequence: Sequence
    start: int  # frames before it
    stop: int


def stated_length(sequence: Sequence) -> int:
    """Without decoding. Some videos state none."""
    return max(sequence.footage.length, int(sequence.labels.frames.max(initial=0)))


def choose_stretches(sequences: abc.Sequence[Sequence], most_frames: int) -> list[Stretch]:
    """Evenly spread, and closer where there are people. The order in which sequences were named plays no part."""
    stretches = [
        Stretch(sequence, start, min(start + STRETCH_FRAMES, stated_length(sequence)))
        for sequence in sorted(sequences, key=lambda sequence: (sequence.digest, sequence.labels.digest))
        for start in range(0, stated_length(sequence), STRETCH_FRAMES)
    ]
    peopled = np.array([sequence.labels.part(start, stop).scored.any() for sequence, start, stop in stretches])
    lengths = np.array([stop - start for _, start, stop in stretches])
    wanted = most_frames * lengths[peopled].sum() / (lengths @ np.where(peopled, 1, _EMPTY_WEIGHT))
    # However rare people are, they get half the frames if they can fill them.
    chosen = _spread(np.flatnonzero(peopled), lengths, max(wanted, most_frames / 2, STRETCH_FRAMES))
    chosen += _spread(np.flatnonzero(~peopled), lengths, most_frames - lengths[chosen].sum())
    return [stretches[index] for index in sorted(chosen)]


def _spread(indices: Ints, lengths: Ints, frames: float) -> list[int]:
    """As many as fit into `frames`, at even steps."""
    for count in range(len(indices), 0, -1):
        taken = indices[((np.arange(count) + 0.5) * len(indices) / count).astype(int)]
        if lengths[taken].sum() <= frames:
            return list(taken.tolist())
    return []
