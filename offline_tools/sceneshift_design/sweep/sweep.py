"""Fills the cache with whatever it lacks, and returns recordings."""

from collections.abc import Iterable, Iterator

from tqdm import tqdm

from sceneshift.artifact.recipe import COLOUR
from sceneshift.values import Image
from sceneshift.values.family import Family
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.chunks import CHUNK_FRAMES, Chunk, detect_in, fingerprint, survey
from sceneshift_design.sweep.combos import detector_key, runnable
from sceneshift_design.sweep.recorded import with_recorded
from sceneshift_design.sweep.recording import RecordedDetections, Recording
from sceneshift_design.sweep.workers import run_jobs

Combos = dict[str, tuple[Family, int]]  # by detector key


def sweep(sequences: Iterable[Sequence], families: Iterable[Family], scheduler: str | None = None) -> list[Recording]:
    """On all cores, or on the Dask cluster at `scheduler`, whose workers must see the footage at the same path."""
    sequences, families = list(sequences), list(families)
    combos = {detector_key(family, size): (family, size) for family in runnable(families) for size in family.sizes}
    surveys = _surveys(sequences)
    distinct = {sequence.digest: sequence for sequence in sequences}.values()
    chunks = [chunk for s in distinct for chunk in _missing_chunks(s, surveys[s.digest]["thumbnails"], combos)]
    total = sum(map(_detector_runs, chunks))
    with tqdm(total=total, desc="detecting", unit="frame", delay=1, disable=None, leave=False) as bar:
        for chunk, found in run_jobs(detect_in, chunks, scheduler):
            for key, arrays in found.items():
                cache.store(key, arrays)
            bar.update(_detector_runs(chunk))
    recordings = [_recording(sequence, surveys[sequence.digest], combos) for sequence in sequences]
    return with_recorded(recordings, sequences, families)


def _surveys(sequences: list[Sequence]) -> dict[str, cache.Arrays]:
    """By the footage's digest."""
    keys = {sequence.footage: cache.key_of("thumbnails", sequence.digest, COLOUR.name) for sequence in sequences}
    missing = [footage for footage, key in keys.items() if not cache.is_cached(key)]
    surveys = run_jobs(survey, sorted(missing, key=lambda footage: -footage.length))
    for footage, arrays in tqdm(surveys, "reading", len(missing), unit="sequence", delay=1, disable=None, leave=False):
        cache.store(keys[footage], arrays)
    found = {sequence.digest: cache.load(keys[sequence.footage]) for sequence in sequences}
    for sequence in sequences:
        sequence.check_length(len(found[sequence.digest]["thumbnails"]))
    return found


def _spans(sequence: Sequence, length: int) -> Iterator[tuple[int, int, str]]:
    """Start, stop and the content's digest."""
    for start in range(0, length, CHUNK_FRAMES):
        stop = min(start + CHUNK_FRAMES, length)
        yield start, stop, sequence.digest_of(start, stop)


def _missing_chunks(sequence: Sequence, thumbnails: Image, combos: Combos) -> Iterator[Chunk]:
    for start, stop, digest in _spans(sequence, len(thumbnails)):
        wanted = {cache.key_of("detections", digest, detector): combo for detector, combo in combos.items()}
        if missing := {key: combo for key, combo in wanted.items() if not cache.is_cached(key)}:
            yield Chunk(sequence.footage, start, stop, fingerprint(thumbnails[start:stop]), missing)


def _detector_runs(chunk: Chunk) -> int:
    return (chunk.stop - chunk.start) * len(chunk.combos)


def _recording(sequence: Sequence, surveyed: cache.Arrays, combos: Combos) -> Recording:
    thumbnails = surveyed["thumbnails"]
    digests = [digest for _, _, digest in _spans(sequence, len(thumbnails))]
    detections = {
        family.combo_name(size): RecordedDetections.joined(
            cache.key_of(sequence.digest, detector),
            [cache.load(cache.key_of("detections", digest, detector)) for digest in digests],
        )
        for detector, (family, size) in combos.items()
    }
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
        footage.stills,
        surveyed["colours"],
    )
