"""Runs the detection jobs of every pipeline in the process."""

import contextlib
import operator
import os
import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from sceneshift.detectors.backend import Backend
from sceneshift.detectors.kinds import build_detector
from sceneshift.detectors.settings import DetectorSettings
from sceneshift.runner.pacing import Pacer
from sceneshift.runner.settings import BudgetSettings
from sceneshift.system.memory import release_freed_memory
from sceneshift.tracking.appearance import appearances_of
from sceneshift.values import Detections, Flags, Image, Size
from sceneshift.values.family import Detector, Family
from sceneshift.values.history import History
from sceneshift.values.jobs import Job, JobResult
from sceneshift.values.turns import turned_image, turned_size

if TYPE_CHECKING:
    from sceneshift.detectors.stride import Stride

# A loaded network holds up to 25 MB, and loading one again costs about as much as two frames.
_KEPT_ON_CPU = 3
_KEPT_FOR_A_CAMERA = 2  # each further one: for its whole frames and its bands
_KEPT_PIXELS = 600_000  # of a camera's inputs, which set their memory; with more, it keeps one network fewer
_KEPT_ON_ACCELERATOR = 32  # it takes seconds to load one
# A network is out of use after both: an idle camera uses its own once a second, and a slow board less often.
_UNUSED_SECONDS = 1.5
_UNUSED_JOBS = 4  # for each network that may be kept
# A network that cameras keep needing at the same moment is loaded once more. A probe is too rare to be worth that.
_WAITS_BEFORE_A_COPY = 4

_Key = tuple[Family, int, Size]


def detect_with_appearances(
    detector: Detector,
    image: Image,
    history: History | None = None,
    wanted: Flags | None = None,
    *,
    mirrored: bool = False,
    sharp: bool = False,
) -> Detections:
    """Only a Stride family takes more than the image, and only one that takes a history may be given one."""
    plain = history is None and wanted is None and not (mirrored or sharp)
    found = (
        detector(image) if plain else cast("Stride", detector)(image, history, wanted, mirrored=mirrored, sharp=sharp)
    )
    return replace(found, appearances=appearances_of(image, found.boxes))


def workers_for(cameras: int, settings: DetectorSettings) -> int:
    """How many jobs may run at once. An accelerator takes one at a time."""
    if settings.backend not in ("litert", "onnx-cpu"):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min(cameras, cores // settings.threads), 1)


@dataclass(eq=False)
class _Loaded:
    key: _Key
    detector: Detector
    accelerated: bool
    has_run: bool = False
    users: int = 0
    waits: int = 0
    used_at: tuple[float, int] = (0.0, 0)  # the time, and the number of jobs by then
    in_use: threading.Lock = field(default_factory=threading.Lock)

    def detector_for(self, key: _Key) -> Detector:
        return self.detector if key == self.key else cast("Stride", self.detector).resized(*key[1:])


class Runner:
    """Cameras share its networks. A flashed artifact is warmed up on another thread, so no lock is held to load one."""

    def __init__(
        self, settings: DetectorSettings | None = None, budget: BudgetSettings | None = None, cameras: int = 1
    ) -> None:
        settings = settings or DetectorSettings()
        self.backend = Backend(settings)
        self.pacer = Pacer(budget or BudgetSettings(), workers=workers_for(cameras, settings))
        self._threads = settings.threads
        self._most_on_cpu = _KEPT_ON_CPU + _KEPT_FOR_A_CAMERA * (cameras - 1)
        self._most_pixels = _KEPT_PIXELS * cameras
        self._loaded: list[_Loaded] = []
        self._jobs = 0
        self._lock = threading.Lock()

    def load(self, job: Job) -> None:
        with self._borrowed(job, to_run=False):
            pass

    def run(self, job: Job) -> JobResult:
        """A job that fails on an accelerator is done again on the CPU."""
        with self._borrowed(job, to_run=True) as loaded:
            try:
                with loaded.in_use:
                    began = time.monotonic()
                    wanted = None if job.wanted is None else np.rot90(job.wanted, job.turns)
                    history = job.history and History(*(turned_image(each, job.turns) for each in job.history))
                    image = turned_image(job.frame.image, job.turns)
                    detector = loaded.detector_for(_key_of(job))
                    detections = detect_with_appearances(
                        detector, image, history, wanted, mirrored=job.mirrored, sharp=job.sharp
                    )
                    loaded.has_run = True
                    return JobResult(job, detections, time.monotonic() - began - detections.reshaping_seconds)
            except RuntimeError as error:
                if not loaded.accelerated:
                    raise
                self._fall_back(job, loaded, str(error))
        return self.run(job)

    def keep_only(self, families: Collection[Family]) -> None:
        """Unloads the networks of an artifact that has been replaced."""
        with self._lock:
            self._loaded = [loaded for loaded in self._loaded if loaded.key[0] in families]

    @contextlib.contextmanager
    def _borrowed(self, job: Job, *, to_run: bool) -> Iterator[_Loaded]:
        key = _key_of(job)
        with self._lock:
            loaded = min((each for each in self._loaded if each.key == key), key=lambda each: each.users, default=None)
            if loaded and loaded.users and to_run and not loaded.accelerated:
                loaded.waits += 1
                loaded = None if loaded.waits > _WAITS_BEFORE_A_COPY else loaded
            if loaded := loaded or self._lender(job):
                loaded.users += 1
            unloaded = self._unload(0 if loaded else job.combo.size)  # first, or memory would peak with one more
        if unloaded:
            release_freed_memory()
        if loaded is None:
            accelerated = self.backend.accelerates(job.family, job.combo.size)
            loaded = _Loaded(key, build_detector(*key, self._threads, self.backend), accelerated, users=1)
            with self._lock:
                self._loaded.append(loaded)
        try:
            yield loaded
        finally:
            with self._lock:
                self._jobs += 1
                loaded.users, loaded.used_at = loaded.users - 1, (time.monotonic(), self._jobs)

    def _lender(self, job: Job) -> _Loaded | None:
        """A door is probed at several sizes and turns, and reshaping a network for each is cheaper than loading one.

        A street's probes are rare and large, and a network keeps the memory of its largest input.
        """
        if not (job.probe and job.family.takes_history):
            return None
        idle = (each for each in self._loaded if not (each.users or each.accelerated))
        return next((each for each in idle if each.key[0] == job.family), None)

    def _unload(self, coming: int) -> bool:
        """Those that have fallen out of use, and the oldest to make room for one of size `coming`. True if any went."""
        on_cpu, before = self.backend.name == "litert", len(self._loaded)
        most = (self._most_on_cpu if on_cpu else _KEPT_ON_ACCELERATOR) - (coming > 0)
        long_ago = (time.monotonic() - _UNUSED_SECONDS, self._jobs - _UNUSED_JOBS * self._most_on_cpu)
        for oldest in sorted((each for each in self._loaded if not each.users), key=lambda each: each.used_at):
            large = on_cpu and coming and coming**2 + sum(each.key[1] ** 2 for each in self._loaded) > self._most_pixels
            if len(self._loaded) > most - bool(large) or (on_cpu and all(map(operator.lt, oldest.used_at, long_ago))):
                self._loaded.remove(oldest)
        return len(self._loaded) < before

    def _fall_back(self, job: Job, failed: _Loaded, cause: str) -> None:
        """A network that has never run may itself be at fault, and must not cost the others their accelerator."""
        with self._lock:
            self._loaded = [loaded for loaded in self._loaded if loaded is not failed]
            if not self.backend.accelerates(job.family, job.combo.size):
                return  # another thread has seen to it
            if failed.has_run:
                self.backend.give_up(cause)
                self._loaded.clear()
            else:
                self.backend.refuse(job.family, job.combo.size, cause)


def _key_of(job: Job) -> _Key:
    return job.family, job.combo.size, turned_size(job.frame.size, job.turns)
