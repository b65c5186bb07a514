"""Trains one specialist, in whichever process is given the job. It resumes from its checkpoint in that one's cache."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sceneshift.scene.background import Background
from sceneshift.values import Frame, Image
from sceneshift.values.family import shaped_input
from sceneshift.values.history import History, changes_of
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.sweep import cache
from sceneshift_design.training.export import int8_model
from sceneshift_design.training.footage import photo_of_frame
from sceneshift_design.training.photos import Photo
from sceneshift_design.training.recipes import mosaics_of
from sceneshift_design.training.shapes import SHAPES
from sceneshift_design.training.weights import Checkpoint, bundled_weights, load_checkpoint, save_checkpoint

RECIPE = "site-mosaics/2"
"""Part of the cache's key, in place of the code's digest, since hours of training are not redone for a comment."""

_MOST_FRAMES = 500
_RATE = 0.4
# A few minutes are few steps. Small batches, and a stem that stays as it is, make about twice as many.
_BATCH, _FROZEN_LAYERS = 4, 3
_DOOR_RATE, _DOOR_BATCH = 0.2, 8  # its pictures are smaller, and it has less to unlearn
_EXPORT_PICTURES = 48


@dataclass(frozen=True)
class Footage:
    sequence: Sequence
    frames: list[int]  # rising, from 0


@dataclass(frozen=True)
class FineTuning:
    name: str
    key: str
    base: str  # the bundled network that it starts from
    footage: list[Footage]
    sizes: tuple[int, ...]  # the inputs to train for
    seconds: float
    cores: int


def sampled(frames: list[tuple[Sequence, range]]) -> list[Footage]:
    """Evenly, since neighbouring frames teach the same thing."""
    step = -(-sum(len(indices) for _, indices in frames) // _MOST_FRAMES)
    by_sequence: dict[int, Footage] = {}
    for sequence, indices in frames:
        by_sequence.setdefault(id(sequence), Footage(sequence, [])).frames.extend(indices[::step])
    return list(by_sequence.values())


def fine_tune(job: FineTuning) -> bytes:
    return fine_tune_on(read_photos(job), job)


def fine_tune_on(photos: list[Photo], job: FineTuning) -> bytes:
    """The int8 model."""
    import torch

    from sceneshift_design.precision import has_bfloat16
    from sceneshift_design.training.loop import Plan, train

    path = cache.cache_directory() / f"{job.key}.checkpoint.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = load_checkpoint(path) if path.exists() else Checkpoint(bundled_weights(job.base), {})
    if checkpoint.seconds:
        _report(f"{job.name}: resuming at minute {checkpoint.seconds / 60:.1f}")
    rate, batch = (_DOOR_RATE, _DOOR_BATCH) if SHAPES[job.base].history else (_RATE, _BATCH)
    plan = Plan(job.seconds, rate, batch, zooms=(min(job.sizes) / max(job.sizes), 1.0), frozen_layers=_FROZEN_LAYERS)
    if torch.cuda.is_available():
        plan = replace(plan, device="cuda", workers=job.cores - 1)
    else:
        torch.set_num_threads(job.cores)
        plan = replace(plan, bfloat16=has_bfloat16())
    for progress in train(checkpoint, photos, plan):
        save_checkpoint(path, checkpoint := progress.checkpoint)
        _report(f"{job.name}: minute {checkpoint.seconds / 60:.1f} of {job.seconds / 60:.1f}, step {checkpoint.steps}")
    mosaics = mosaics_of(checkpoint.average.shape, photos, np.random.default_rng(0), plan.zooms)
    # It is not checked against the float model, since it is itself measured, and left out if it is poor.
    model = int8_model(checkpoint.average, [mosaics.draw().image for _ in range(_EXPORT_PICTURES)])
    path.unlink(missing_ok=True)
    return model


def read_photos(job: FineTuning) -> list[Photo]:
    """At the scale of the largest input."""
    photos = []
    for each in job.footage:
        source, labels = each.sequence.footage, each.sequence.labels
        scale = float(np.sqrt(np.prod(shaped_input(max(job.sizes), source.size)) / np.prod(source.size)))
        for index, image, history in _frames(each, with_history=SHAPES[job.base].history):
            rows = labels.rows_of(index + 1)
            photo = photo_of_frame(image, labels.boxes[rows], labels.scored[rows], scale)
            photos.append(replace(photo, changes=changes_of(photo.image, history)) if history else photo)
    return photos


def _frames(footage: Footage, *, with_history: bool) -> Iterator[tuple[int, Image, History | None]]:
    """A background is learnt from every frame, as the agent's is."""
    source, labels, wanted = footage.sequence.footage, footage.sequence.labels, set(footage.frames)
    background = Background() if with_history and not source.stills else None
    indices = list(range(max(wanted) + 1)) if background else footage.frames
    # A seek can land on another frame than the labels are of.
    for index, image in zip(indices, replace(source, seekable=False).images_at(indices), strict=True):
        history = None
        if background:
            time = index / source.fps
            history = background.history(Frame(index + 1, time, time, source.size, image))
            background.people = labels.boxes[labels.rows_of(index + 1)]
        if index in wanted:
            yield index, image, history


def _report(line: str) -> None:
    """A worker's logging is not set up, and its standard error is the command's."""
    print(line, file=sys.stderr, flush=True)
