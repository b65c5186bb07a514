"""Runs the detection jobs of every pipeline in the process."""

import threading
import time
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from sceneshift.detectors.backend import Backend
from sceneshift.detectors.kinds import build_detector
from sceneshift.detectors.settings import DetectorSettings
from sceneshift.runner.pacing import Pacer
from sceneshift.runner.settings import BudgetSettings
from sceneshift.tracking.appearance import appearances_of
from sceneshift.values import Detections, Image, Size
from sceneshift.values.family import Detector, Family
from sceneshift.values.jobs import Job, JobResult

# A loaded network holds up to 25 MB, and loading one again costs about as much as two frames.
_KEPT_ON_CPU = 3
_KEPT_ON_ACCELERATOR = 32  # it takes seconds to load one

_Key = tuple[Family, int, Size]


def detect_with_appearances(detector: Detector, image: Image) -> Detections:
    found = detector(image)
    return replace(found, appearances=appearances_of(image, found.boxes))


@dataclass
class _Loaded:
    detector: Detector
    accelerated: bool
    has_run: bool = False
    in_use: threading.Lock = field(default_factory=threading.Lock)


class Runner:
    """A flashed artifact is warmed up on another thread, so no lock is held while a network loads."""

    def __init__(self, settings: DetectorSettings | None = None, budget: BudgetSettings | None = None) -> None:
        settings = settings or DetectorSettings()
        self.backend = Backend(settings)
        self.pacer = Pacer(budget or BudgetSettings())
        self._threads = settings.threads
        self._loaded: OrderedDict[_Key, _Loaded] = OrderedDict()
        self._lock = threading.Lock()

    def load(self, job: Job) -> None:
        self._loaded_for(job)

    def run(self, job: Job) -> JobResult:
        """A job that fails on an accelerator is done again on the CPU."""
        loaded = self._loaded_for(job)
        try:
            with loaded.in_use:
                began = time.monotonic()
                detections = detect_with_appearances(loaded.detector, job.frame.image)
                loaded.has_run = True
                return JobResult(job, detections, time.monotonic() - began)
        except RuntimeError as error:
            if not loaded.accelerated:
                raise
            self._fall_back(job, loaded, str(error))
            return self.run(job)

    def keep_only(self, families: Collection[Family]) -> None:
        """Unloads the networks of an artifact that has been replaced."""
        with self._lock:
            self._loaded = OrderedDict(item for item in self._loaded.items() if item[0][0] in families)

    def _loaded_for(self, job: Job) -> _Loaded:
        key = _key_of(job)
        with self._lock:
            if key in self._loaded:
                self._loaded.move_to_end(key)
                return self._loaded[key]
            # Room is made first, so that memory does not peak with one network more.
            while len(self._loaded) >= (_KEPT_ON_CPU if self.backend.name == "litert" else _KEPT_ON_ACCELERATOR):
                self._loaded.popitem(last=False)
        accelerated = self.backend.accelerates(job.family, job.combo.size)
        loaded = _Loaded(build_detector(*key, self._threads, self.backend), accelerated)
        with self._lock:
            return self._loaded.setdefault(key, loaded)

    def _fall_back(self, job: Job, failed: _Loaded, cause: str) -> None:
        """A network that has never run may itself be at fault, and must not cost the others their accelerator."""
        with self._lock:
            self._loaded.pop(_key_of(job), None)
            if not self.backend.accelerates(job.family, job.combo.size):
                return  # the other thread has seen to it
            if failed.has_run:
                self.backend.give_up(cause)
                self._loaded.clear()
            else:
                self.backend.refuse(job.family, job.combo.size, cause)


def _key_of(job: Job) -> _Key:
    return job.family, job.combo.size, job.frame.size
