"""What each group's specialist starts from and is trained on, at which input sizes, and for how long."""

import hashlib
from collections import abc
from importlib.resources import files

import numpy as np

from sceneshift.detectors.kinds import bundled_families
from sceneshift.selection.experience import QUEUE_SIZE
from sceneshift.values.family import PIXEL_SHARE, Family
from sceneshift.values.profile import Profile
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.specialists import fine_tuning
from sceneshift_design.specialists.fine_tuning import FineTuning
from sceneshift_design.specialists.groups import Group, Span, part_of
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.recording import Recording

STREET_BASE, DOOR_BASE = "stride-s", "stride-door"
_ENOUGH_PIXELS = 40  # along a small person's longer side; a larger input finds nobody more
_SMALL_PEOPLE = 25  # the percentile of size
_LEAST_TRAINED_SHARE = 0.5  # of the largest input; the smaller ones are for a board under load


def is_learnable(group: Group, recordings: abc.Sequence[Recording]) -> bool:
    return all(len(_relative_sizes(spans, recordings)) for spans in (group.training, group.held_out))


def choose_bases(groups: dict[int, Group], recordings: abc.Sequence[Recording], room: int) -> dict[int, Family]:
    """The door detector for video of a door. It is larger, so only as often as `room` bytes allow, longest first."""
    families = bundled_families()
    street, door = families[STREET_BASE], families[DOOR_BASE]
    frames_at_doors = {
        number: sum(len(span) for span in group.training if _is_door_video(recordings[span.recording]))
        for number, group in groups.items()
    }
    doors = [n for n, group in groups.items() if 2 * frames_at_doors[n] > sum(map(len, group.training))]
    fitting = (room - len(groups) * len(street.weights)) // (len(door.weights) - len(street.weights))
    chosen = sorted(doors, key=lambda number: -frames_at_doors[number])[: max(fitting, 0)]
    return {number: door if number in chosen else street for number in groups}


def _is_door_video(recording: Recording) -> bool:
    return recording.door_view and not recording.stills


def input_sizes(
    base: Family, group: Group, recordings: abc.Sequence[Recording], profile: Profile, fps: float
) -> tuple[int, ...]:
    """Up to the one that shows the small people well, or the largest that fits the budget."""
    small = np.percentile(_relative_sizes(group.training, recordings), _SMALL_PEOPLE)
    videos = [recording for span in group.shots if not (recording := recordings[span.recording]).stills]
    fps = min(fps, max((video.fps for video in videos), default=fps))
    sizes = [base.sizes[0]]
    for size in base.sizes[1:]:
        enough = small * sizes[-1] * PIXEL_SHARE**0.5 >= _ENOUGH_PIXELS and not (
            base.takes_history and size <= QUEUE_SIZE
        )
        if enough or profile.frame_seconds(base.combo_name(size)) * fps > 1:
            break
        sizes.append(size)
    return tuple(sizes)


def plan_fine_tuning(
    name: str, base: Family, spans: list[Span], sequences: abc.Sequence[Sequence], seconds: float, cores: int
) -> FineTuning:
    """`base` has only the sizes that the specialist will."""
    frames = [(sequences[span.recording], range(span.start, span.stop)) for span in spans]
    sizes = tuple(size for size in base.sizes if size >= _LEAST_TRAINED_SHARE * base.sizes[-1])
    start = hashlib.sha256((files("sceneshift_models") / f"{base.name}.npz").read_bytes()).digest()
    content = [(sequence.digest, sequence.labels.digest, indices) for sequence, indices in frames]
    key = cache.key_of("specialist", fine_tuning.RECIPE, start, content, sizes, seconds)
    return FineTuning(name, key, base.name, fine_tuning.sampled(frames), sizes, seconds, cores)


def _relative_sizes(spans: list[Span], recordings: abc.Sequence[Recording]) -> list[float]:
    """Each labelled person's longer side, over the root of the frame's area."""
    sizes = []
    for part in (part_of(recordings, span) for span in spans):
        sizes += (part.labels.boxes[part.labels.scored, 2:].max(1) / np.sqrt(np.prod(part.size))).tolist()
    return sizes
