"""A stretch of footage with the detectors it still lacks: the unit of work, of caching and of resuming."""

import contextlib
import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sceneshift.capture.reading import Footage
from sceneshift.errors import BadInput
from sceneshift.values import Detections, Image
from sceneshift.values.family import Family
from sceneshift.values.thumbnails import colours, thumbnail
from sceneshift_design.sweep.cache import Arrays
from sceneshift_design.sweep.recording import to_arrays
from sceneshift_design.sweep.watching import Watcher

CHUNK_FRAMES = 150


@dataclass(frozen=True)
class Chunk:
    footage: Footage
    start: int  # frames before it
    stop: int
    fingerprint: str  # of its thumbnails, when the footage is read from the beginning
    combos: dict[str, tuple[Family, int]]  # by the cache key that each result is for


def fingerprint(thumbnails: Image) -> str:
    return hashlib.sha256(thumbnails.tobytes()).hexdigest()


def survey(footage: Footage) -> Arrays:
    """One pass from the beginning, which also finds the true length: a video's header may be wrong."""
    return _summaries(footage.images())


def survey_part(job: tuple[Footage, tuple[int, ...]]) -> Arrays:
    """The same pass, for the frames with these indices only. `length` is that of all the footage."""
    wanted, length = set(job[1]), 0

    def images() -> Iterator[Image]:
        nonlocal length
        with contextlib.closing(job[0].reader()) as reader:
            while reader.advance():
                if length in wanted:
                    yield reader.image()
                length += 1

    return _summaries(images()) | {"length": np.array(length)}


def _summaries(images: Iterator[Image]) -> Arrays:
    summaries = [(thumbnail(image), colours(image)) for image in images]
    return {"thumbnails": np.array([grey for grey, _ in summaries]), "colours": np.array([c for _, c in summaries])}


def detect_in(chunk: Chunk) -> dict[str, Arrays]:
    """Seeking lands on the wrong frame in some videos. The thumbnails show that, and then the frames are counted."""
    for seek in (True, False):
        seen, found = _detect(chunk, chunk.footage.images(chunk.start, seek=seek))
        if fingerprint(seen) == chunk.fingerprint:
            return found
    raise BadInput(
        f"{chunk.footage.files[0]}: frames {chunk.start + 1} to {chunk.stop} differ from one reading to the next; "
        "the file is still being written, or a worker has another copy or another OpenCV"
    )


def _detect(chunk: Chunk, images: Iterator[Image]) -> tuple[Image, dict[str, Arrays]]:
    detectors = {key: Watcher(*combo, chunk.footage) for key, combo in chunk.combos.items()}
    found: dict[str, list[Detections]] = {key: [] for key in detectors}
    thumbnails = []
    for image in itertools.islice(images, chunk.stop - chunk.start):
        thumbnails.append(thumbnail(image))
        for key, detector in detectors.items():
            found[key].append(detector(len(thumbnails), image))
    return np.array(thumbnails), {key: to_arrays(frames) for key, frames in found.items() if frames}
