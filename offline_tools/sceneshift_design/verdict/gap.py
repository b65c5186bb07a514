"""How far apart two artifacts score on the same frames, and how much of that chance could explain."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sceneshift_design.evaluation.hota import Tally, hota_of
from sceneshift_design.sweep.recording import Recording

LEAST_SECONDS = 10  # with people in view
_STILLS_A_SECOND = 4  # unrelated pictures that say about as much as a second of video
_BLOCK_SECONDS = 2.5  # neighbouring frames are no independent evidence
# Whether somebody's id survives a crossing is luck, and it marks all their frames alike, so blocks do not show it.
_LUCK_OF_ONE_PERSON = 10.0  # points of HOTA
_LEAST_NOISE = 1.0


class Paired(NamedTuple):
    recording: Recording
    ours: Tally
    theirs: Tally


@dataclass(frozen=True)
class Gap:
    ours: float  # HOTA, the mean over the recordings
    theirs: float
    noise: float  # infinite where there is nothing to estimate it from
    seconds: float  # with people in view

    @property
    def sign(self) -> int:
        """0 within the noise."""
        return int(np.sign(self.ours - self.theirs)) if abs(self.ours - self.theirs) > self.noise else 0

    @staticmethod
    def of(pairs: Sequence[Paired], among: int = 1) -> "Gap":
        """`among` is how many such gaps are looked at together. Of many, one is large by chance."""
        return Gap(
            statistics.fmean(pair.ours.hota for pair in pairs),
            statistics.fmean(pair.theirs.hota for pair in pairs),
            _noise(pairs, among),
            sum(_frames_with_people(pair.recording) / _rate(pair.recording) for pair in pairs),
        )


def _noise(pairs: Sequence[Paired], among: int) -> float:
    """The 95% interval of the mean difference over short blocks, widened for there being few people."""
    blocks = [block for pair in pairs for block in _blocks(pair)]
    if len(blocks) < 2:
        return math.inf
    differences, weights = np.array(blocks).T
    spread = weights / len(pairs) * (differences - np.average(differences, weights=weights))
    error = math.sqrt(spread @ spread * len(blocks) / (len(blocks) - 1))
    people = {(r.digest, person) for r, _, _ in pairs for person in r.labels.ids[r.labels.scored].tolist()}
    luck = _LUCK_OF_ONE_PERSON / math.sqrt(len(people))
    return max(math.hypot(float(stdtrit(len(blocks) - 1, 1 - 0.025 / among)) * error, luck), _LEAST_NOISE)


def _blocks(pair: Paired) -> list[tuple[float, float]]:
    """For each that has people, the difference in HOTA and its share of the recording's people."""
    recording, labels = pair.recording, pair.recording.labels
    people = np.bincount(labels.frames[labels.scored] - 1, minlength=recording.length)
    count = min(max(round(recording.length / _rate(recording) / _BLOCK_SECONDS), 1), recording.length)
    return [
        (ours - theirs, people[frames].sum() / people.sum())
        for frames in np.array_split(np.arange(recording.length), count)
        if people[frames].any()
        for ours, theirs in [[hota_of(t.credit[frames].sum(0), t.cases[frames].sum(0)) for t in pair[1:]]]
    ]


def _frames_with_people(recording: Recording) -> int:
    return len(np.unique(recording.labels.frames[recording.labels.scored]))


def _rate(recording: Recording) -> float:
    return _STILLS_A_SECOND if recording.stills else recording.fps
