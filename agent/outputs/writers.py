"""Who waits for a file. Footage can wait for it and must lose nothing; a camera cannot wait."""

import logging
import queue
import threading
from collections.abc import Callable

from agent.errors import BadInput

log = logging.getLogger(__name__)

STANDARD_OUTPUT = "standard output"
_SHUTDOWN_SECONDS = 2.0

Job = Callable[[], None]


class Writer:
    """Does each job at once, and lets its failure end the run."""

    def submit(self, job: Job) -> None:
        job()

    def close(self, last: Job) -> None:
        last()


class BackgroundWriter(Writer):
    """Does jobs on a thread. Those that fail, or find `backlog` others waiting, are left out, with one warning."""

    def __init__(self, name: str, backlog: int) -> None:
        self._name = name
        self._backlog = backlog
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._warned: set[str] = set()
        self._reader_left = False
        self._thread = threading.Thread(target=self._work, name="writer", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        if self._reader_left:
            raise BrokenPipeError  # as in `sceneshift run | head`, which must end
        if self._jobs.qsize() < self._backlog:
            self._jobs.put(job)
        else:
            self._warn("it cannot keep up")

    def close(self, last: Job) -> None:
        self._jobs.put(last)
        self._jobs.put(None)
        self._thread.join(_SHUTDOWN_SECONDS)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except OSError as error:
                if isinstance(error, BrokenPipeError) and self._name == STANDARD_OUTPUT:
                    self._reader_left = True
                else:
                    self._warn(error.strerror or str(error))
            except BadInput as error:
                self._warn(str(error))

    def _warn(self, cause: str) -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            log.warning("%s: %s; tracking goes on, and what cannot be written is left out", self._name, cause)
