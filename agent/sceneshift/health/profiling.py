"""Times every stage on this machine."""

import functools
import itertools
import logging
import os
import platform
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import psutil

from sceneshift.capture.reading import Footage
from sceneshift.detectors.backend import Backend
from sceneshift.health import workloads
from sceneshift.health.thermal import Thermometer
from sceneshift.health.workloads import Work
from sceneshift.values.family import Family
from sceneshift.values.profile import Profile, Soak, Timing
from sceneshift.values.words import counted

log = logging.getLogger(__name__)

Timer = Callable[[], float]

_FEWEST_RUNS, _MOST_RUNS = 5, 100
_ROUNDS = 5
_SECONDS_A_COMBO = 0.4
_SOAK_PERIODS = 12
_FRAMES_DECODED = 100


def is_network(family: Family) -> bool:
    return family.kind in ("stride", "stride-door", "tflite", "onnx")


def measure_profile(
    families: Sequence[Family],
    name: str,
    threads: int,
    *,
    backend: Backend,
    soak_seconds: float,
    footage: Footage | None = None,
) -> Profile:
    """`latencies` are for `threads`. With `footage`, its picture and its codec are timed in place of stand-ins."""
    image = next(footage.images()) if footage else workloads.street()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    counts = sorted({threads, *(count for count in (1, 2, 4) if count <= cores)})
    combos = {family.combo_name(size): (family, size) for family in families for size in family.sizes}
    loaders = {
        (combo, count): functools.partial(workloads.detecting, family, size, image, count, backend)
        for combo, (family, size) in combos.items()
        for count in (counts if is_network(family) else [threads])
    }
    # Every round loads every network again, which can take an accelerator minutes.
    timings = time_in_rounds(loaders, _ROUNDS if backend.name == "litert" else 1)
    for combo, found in itertools.groupby(timings, lambda timing: timing.combo):
        log.info("%-16s %s", combo, "   ".join(map(_in_brief, found)))
    latencies = {timing.combo: timing.median for timing in timings if timing.threads == threads}
    stages = {stage: typical_seconds(work) for stage, work in workloads.stages(image).items()}
    decoding = _decoding_seconds(footage) if footage else typical_seconds(workloads.decoding_jpeg(image))
    soak = None
    if soak_seconds:
        heaviest = max(combos, key=lambda combo: (is_network(combos[combo][0]), latencies[combo]))
        log.info("running %s for %g s, to see whether the board throttles", heaviest, soak_seconds)
        soak = run_soak(heaviest, workloads.detecting(*combos[heaviest], image, threads, backend), soak_seconds)
    return Profile(
        name=name,
        machine=platform.machine(),
        backend=backend.name,
        threads=threads,
        cores=cores,
        memory_mb=psutil.virtual_memory().total // 2**20,
        latencies=latencies,
        tracking=stages["tracking"],
        thumbnail=stages["thumbnail"],
        features=stages["features"],
        matching=stages["matching"],
        decoding=_rounded(decoding * 1e6 / (image.shape[0] * image.shape[1])),
        timings=tuple(timings),
        soak=soak,
    )


def time_in_rounds(
    loaders: Mapping[tuple[str, int], Callable[[], Work]], rounds: int, timer: Timer = time.perf_counter
) -> list[Timing]:
    """`loaders` is by combo and threads. Only one is loaded at a time, since a small board cannot hold them all.

    The governor carries one combo's timings over to the others, so their proportions matter most. A burst of other work
    would spoil those of the combos that it fell on, so they come from each combo's quietest round.
    """
    runs: dict[tuple[str, int], list[list[float]]] = {key: [] for key in loaders}
    memory: dict[tuple[str, int], int] = {}
    for turn in range(1, rounds + 1):
        log.info("timing the detectors, round %d of %d", turn, rounds)
        for key, load in loaders.items():
            work = load()
            runs[key].append(_sample(work, _SECONDS_A_COMBO / rounds, timer, _FEWEST_RUNS // rounds))
            memory.setdefault(key, psutil.Process().memory_info().rss // 2**20)
            del work
    medians = np.array([[np.median(in_round) for in_round in by_round] for by_round in runs.values()])
    quietest = medians.min(1)
    usual_load = np.median(medians / quietest[:, None])
    timings = []
    for ((combo, threads), by_round), median in zip(runs.items(), quietest * usual_load, strict=True):
        p90, worst = map(_rounded, np.maximum(np.percentile(np.concatenate(by_round), (90, 100)), median))
        timings.append(
            Timing(
                combo=combo,
                threads=threads,
                median=_rounded(median),
                p90=p90,
                worst=worst,
                memory_mb=memory[combo, threads],
            )
        )
    return timings


def typical_seconds(work: Work, timer: Timer = time.perf_counter) -> float:
    return _rounded(np.median(_sample(work, 0.2, timer)))


def run_soak(combo: str, work: Work, seconds: float, timer: Timer = time.perf_counter) -> Soak:
    thermometer, latencies, celsius = Thermometer(), [], []
    began = timer()
    for period in range(1, _SOAK_PERIODS + 1):
        runs = [_once(work, timer)]
        while timer() - began < seconds * period / _SOAK_PERIODS:
            runs.append(_once(work, timer))
        latencies.append(_rounded(np.median(runs)))
        celsius.append(thermometer.celsius())
    return Soak(combo=combo, seconds=seconds, latencies=tuple(latencies), celsius=tuple(celsius))


def _decoding_seconds(footage: Footage) -> float:
    """The mean, since key frames are rare and dear."""
    images = footage.images()
    began = time.perf_counter()
    count = sum(1 for _ in itertools.islice(images, _FRAMES_DECODED))
    return (time.perf_counter() - began) / count


def _sample(work: Work, seconds: float, timer: Timer, fewest: int = _FEWEST_RUNS) -> list[float]:
    work()
    runs: list[float] = []
    while len(runs) < fewest or (sum(runs) < seconds and len(runs) < _MOST_RUNS):
        runs.append(_once(work, timer))
    return runs


def _once(work: Work, timer: Timer) -> float:
    began = timer()
    work()
    return timer() - began


def _rounded(seconds: float | np.floating) -> float:
    return max(round(float(seconds), 6), 1e-6)


def _in_brief(timing: Timing) -> str:
    threads = counted(timing.threads, "thread")
    return f"{threads} {1e3 * timing.median:6.1f} ms (p90 {1e3 * (timing.p90 or timing.median):6.1f})"
