"""Who waits for a file. Footage can wait for it and must lose nothing; a camera cannot wait."""

import logging
import queue
import threading
from collections.abc import Callable, Collection

from sceneshift.errors import BadInput
from sceneshift.outputs.faults import Faults, ReaderLeft

log = logging.getLogger(__name__)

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

    def __init__(self, name: str, backlog: int, final_errors: Collection[int] = ()) -> None:
        """`final_errors` are the error numbers which mean that the reader has left, and the run should end."""
        self._name = name
        self._backlog = backlog
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._warned: set[str] = set()
        self._faults = Faults(name)
        self._final_errors = final_errors
        self._reader_left = False
        self._thread = threading.Thread(target=self._work, name="writer", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        if self._reader_left:
            raise ReaderLeft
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
            with self._faults.survived():
                self._do(job)

    def _do(self, job: Job) -> None:
        try:
            job()
        except OSError as error:
            if error.errno in self._final_errors:
                self._reader_left = True
            else:
                self._warn(error.strerror or str(error))
        except BadInput as error:
            self._warn(str(error))

    def _warn(self, cause: str) -> None:
        if cause not in self._warned:
            self._warned.add(cause)
            log.warning("%s: %s; tracking goes on, and what cannot be written is left out", self._name, cause)
