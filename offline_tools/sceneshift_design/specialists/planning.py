"""What each group's specialist is trained on, at which input sizes, and for how long."""

import hashlib
from collections import abc
from importlib.resources import files

import numpy as np

from sceneshift.detectors.kinds import STRIDE_SIZES
from sceneshift.values.profile import Profile
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.specialists import fine_tuning
from sceneshift_design.specialists.fine_tuning import BASE, FineTuning
from sceneshift_design.specialists.groups import Group, Span, part_of
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.recording import Recording

_ENOUGH_PIXELS = 40  # along a small person's longer side; a larger input finds nobody more
_SMALL_PEOPLE = 25  # the percentile of size
_LEAST_TRAINED_SHARE = 0.5  # of the largest input; the smaller ones are for a board under load


def is_learnable(group: Group, recordings: abc.Sequence[Recording]) -> bool:
    return all(len(_relative_sizes(spans, recordings)) for spans in (group.training, group.held_out))


def input_sizes(group: Group, recordings: abc.Sequence[Recording], profile: Profile, fps: float) -> tuple[int, ...]:
    """Up to the one that shows the small people well, or the largest that fits the budget."""
    small = np.percentile(_relative_sizes(group.training, recordings), _SMALL_PEOPLE)
    videos = [recording for span in group.shots if not (recording := recordings[span.recording]).stills]
    fps = min(fps, max((video.fps for video in videos), default=fps))
    sizes = [STRIDE_SIZES[0]]
    for size in STRIDE_SIZES[1:]:
        if small * sizes[-1] * 0.6**0.5 >= _ENOUGH_PIXELS or profile.frame_seconds(f"{BASE}@{size}") * fps > 1:
            break
        sizes.append(size)
    return tuple(sizes)


def plan_fine_tuning(
    name: str, spans: list[Span], sequences: abc.Sequence[Sequence], largest: int, seconds: float, cores: int
) -> FineTuning:
    frames = [(sequences[span.recording], range(span.start, span.stop)) for span in spans]
    sizes = tuple(size for size in STRIDE_SIZES if _LEAST_TRAINED_SHARE * largest <= size <= largest)
    start = hashlib.sha256((files("sceneshift_models") / f"{BASE}.npz").read_bytes()).digest()
    content = [(sequence.digest, sequence.labels.digest, indices) for sequence, indices in frames]
    key = cache.key_of("specialist", fine_tuning.RECIPE, start, content, sizes, seconds)
    return FineTuning(name, key, fine_tuning.sampled(frames), sizes, seconds, cores)


def _relative_sizes(spans: list[Span], recordings: abc.Sequence[Recording]) -> list[float]:
    """Each labelled person's longer side, over the root of the frame's area."""
    sizes = []
    for part in (part_of(recordings, span) for span in spans):
        sizes += (part.labels.boxes[part.labels.scored, 2:].max(1) / np.sqrt(np.prod(part.size))).tolist()
    return sizes
