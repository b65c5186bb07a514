"""Fills the cache with whatever it lacks, and returns recordings."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tqdm import tqdm

from sceneshift.artifact.recipe import COLOUR
from sceneshift.capture.reading import Footage
from sceneshift.values import Image
from sceneshift.values.family import Family
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.chunks import CHUNK_FRAMES, Chunk, detect_in, fingerprint, survey, survey_part
from sceneshift_design.sweep.combos import detector_key, runnable
from sceneshift_design.sweep.recorded import with_recorded
from sceneshift_design.sweep.recording import RecordedDetections, Recording
from sceneshift_design.sweep.stretches import Stretch
from sceneshift_design.sweep.workers import run_jobs

Combos = dict[str, tuple[Family, int]]  # by detector key


class _Surveyed(NamedTuple):
    sequence: Sequence
    start: int | None  # of a stretch; None for the whole
    arrays: cache.Arrays


def sweep(sequences: Iterable[Sequence], families: Iterable[Family], scheduler: str | None = None) -> list[Recording]:
    """On all cores, or on the Dask cluster at `scheduler`, whose workers must see the footage at the same path."""
    sequences, families = list(sequences), list(families)
    surveys = _surveys(sequences)
    surveyed = [_Surveyed(sequence, None, surveys[sequence.digest]) for sequence in sequences]
    return with_recorded(_recordings(surveyed, families, scheduler), sequences, families)


def sweep_stretches(
    stretches: Iterable[Stretch], families: Iterable[Family], scheduler: str | None = None
) -> list[tuple[Sequence, Recording]]:
    """As `sweep`, for detectors that can be run. A stretch past the true end of a video is left out."""
    surveyed = list(_surveys_of_stretches(list(stretches)))
    recordings = _recordings(surveyed, list(families), scheduler)
    return [(each.sequence, recording) for each, recording in zip(surveyed, recordings, strict=True)]


def _recordings(surveyed: list[_Surveyed], families: list[Family], scheduler: str | None) -> list[Recording]:
    combos = {detector_key(family, size): (family, size) for family in runnable(families) for size in family.sizes}
    distinct = {(each.sequence.digest, each.start): each for each in surveyed}.values()
    chunks = [chunk for each in distinct for chunk in _missing_chunks(each, combos)]
    total = sum(map(_detector_runs, chunks))
    with tqdm(total=total, desc="detecting", unit="frame", delay=1, disable=None, leave=False) as bar:
        for chunk, found in run_jobs(detect_in, chunks, scheduler):
            for key, arrays in found.items():
                cache.store(key, arrays)
            bar.update(_detector_runs(chunk))
    return [_recording(each, combos) for each in surveyed]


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


def _surveys_of_stretches(stretches: list[Stretch]) -> Iterator[_Surveyed]:
    indices: dict[Footage, set[int]] = {}
    for sequence, start, stop in stretches:
        indices.setdefault(sequence.footage, set()).update(range(start, stop))
    jobs = {footage: (footage, tuple(sorted(wanted))) for footage, wanted in indices.items()}
    keys = {s.footage: cache.key_of("thumbnails", s.digest, COLOUR.name, jobs[s.footage][1]) for s, _, _ in stretches}
    missing = [jobs[footage] for footage, key in keys.items() if not cache.is_cached(key)]
    surveys = run_jobs(survey_part, missing)
    for job, arrays in tqdm(surveys, "reading", len(missing), unit="sequence", delay=1, disable=None, leave=False):
        cache.store(keys[job[0]], arrays)
    found = {footage: cache.load(key) for footage, key in keys.items()}
    for sequence, start, stop in stretches:
        arrays, first = found[sequence.footage], jobs[sequence.footage][1].index(start)
        sequence.check_length(int(arrays["length"]))
        if start < arrays["length"]:
            own = {name: arrays[name][first : first + stop - start] for name in ("thumbnails", "colours")}
            yield _Surveyed(sequence, start, own)


def _chunks(surveyed: _Surveyed) -> Iterator[tuple[int, Image, str]]:
    """Each one's start, thumbnails and digest."""
    for offset in range(0, len(surveyed.arrays["thumbnails"]), CHUNK_FRAMES):
        start, thumbnails = (surveyed.start or 0) + offset, surveyed.arrays["thumbnails"][offset:][:CHUNK_FRAMES]
        yield start, thumbnails, surveyed.sequence.digest_of(start, start + len(thumbnails))


def _missing_chunks(surveyed: _Surveyed, combos: Combos) -> Iterator[Chunk]:
    for start, thumbnails, digest in _chunks(surveyed):
        wanted = {cache.key_of("detections", digest, detector): combo for detector, combo in combos.items()}
        if missing := {key: combo for key, combo in wanted.items() if not cache.is_cached(key)}:
            yield Chunk(surveyed.sequence.footage, start, start + len(thumbnails), fingerprint(thumbnails), missing)


def _detector_runs(chunk: Chunk) -> int:
    return (chunk.stop - chunk.start) * len(chunk.combos)


def _recording(surveyed: _Surveyed, combos: Combos) -> Recording:
    sequence, start, arrays = surveyed
    footage, name, digest, labels = sequence.footage, sequence.footage.name, sequence.digest, sequence.labels
    if start is not None:
        stop = start + len(arrays["thumbnails"])
        name, digest, labels = (
            f"{name} from frame {start + 1}",
            sequence.digest_of(start, stop),
            labels.part(start, stop),
        )
    digests = [digest for _, _, digest in _chunks(surveyed)]
    detections = {
        family.combo_name(size): RecordedDetections.joined(
            cache.key_of(digest, detector),
            [cache.load(cache.key_of("detections", each, detector)) for each in digests],
            door=family.takes_history,
        )
        for detector, (family, size) in combos.items()
    }
    return Recording(
        name,
        digest,
        footage.fps,
        footage.size,
        labels,
        arrays["thumbnails"],
        detections,
        sequence.model_labelled,
        footage.stills,
        arrays["colours"],
        start=start or 0,
    )
