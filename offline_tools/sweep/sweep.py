"""Fills the cache with whatever it lacks, on all cores, and returns recordings."""

import hashlib
import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from agent.detectors import suppression
from agent.detectors.family import Family
from agent.detectors.kinds import KINDS, build_detector
from agent.perception import detect_with_looks
from agent.scene.features import RECIPE, thumbnail
from agent.tracking import appearance
from agent.values import Detections
from offline_tools.datasets.sequence import Sequence
from offline_tools.sweep import cache
from offline_tools.sweep.recording import RecordedDetections, Recording, to_arrays


@dataclass(frozen=True)
class _Job:
    """One pass over a sequence, for the sizes of one family that are not yet cached."""

    sequence: Sequence
    family: Family
    sizes: tuple[int, ...]


def sweep(sequences: Iterable[Sequence], families: Iterable[Family]) -> list[Recording]:
    sequences, families = list(sequences), list(families)
    jobs = [
        _Job(sequence, family, sizes)
        for sequence in sequences
        for family in families
        if (sizes := tuple(s for s in family.sizes if not cache.is_cached(_detections_key(sequence, family, s))))
    ]
    if jobs:
        _run_all(sorted(jobs, key=lambda job: -job.sequence.footage.length))
    return [_recording(sequence, families) for sequence in sequences]


def _detections_key(sequence: Sequence, family: Family, size: int) -> str:
    code = cache.code_digest(sys.modules[KINDS[family.kind].__module__], suppression, appearance)
    return cache.key_of("detections", sequence.digest, family.kind, hashlib.sha256(family.weights).digest(), size, code)


def _thumbnails_key(sequence: Sequence) -> str:
    return cache.key_of("thumbnails", sequence.digest, RECIPE)


def _run_all(jobs: list[_Job]) -> None:
    """Threads are enough, since decoding and detection release the interpreter's lock."""
    abandoned = threading.Event()
    total = sum(job.sequence.footage.length * len(job.sizes) for job in jobs)
    with (
        tqdm(total=total, desc="detecting", unit="frame", delay=1, disable=None) as bar,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        try:
            list(pool.map(lambda job: _run(job, bar.update, abandoned), jobs))
        finally:
            abandoned.set()


def _run(job: _Job, advance: Callable[[int], object], abandoned: threading.Event) -> None:
    detectors = {size: build_detector(job.family, size, job.sequence.footage.size) for size in job.sizes}
    found: dict[int, list[Detections]] = {size: [] for size in job.sizes}
    thumbnails = []
    for image in job.sequence.images():
        if abandoned.is_set():
            return
        thumbnails.append(thumbnail(image))
        for size, detector in detectors.items():
            found[size].append(detect_with_looks(detector, image))
        advance(len(detectors))
    cache.store(_thumbnails_key(job.sequence), {"thumbnails": np.array(thumbnails)})
    for size, frames in found.items():
        cache.store(_detections_key(job.sequence, job.family, size), to_arrays(frames))


def _recording(sequence: Sequence, families: list[Family]) -> Recording:
    thumbnails = cache.load(_thumbnails_key(sequence))["thumbnails"]
    sequence.check_length(len(thumbnails))
    keys = {f.combo_name(size): _detections_key(sequence, f, size) for f in families for size in f.sizes}
    detections = {combo: RecordedDetections(key, **cache.load(key)) for combo, key in keys.items()}
    footage = sequence.footage
    return Recording(
        footage.name,
        sequence.digest,
        footage.fps,
        footage.size,
        sequence.labels,
        thumbnails,
        detections,
        sequence.model_labelled,
    )
