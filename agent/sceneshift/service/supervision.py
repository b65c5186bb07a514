"""What ends a run: a signal to stop, or a thread that has died."""

import logging
import signal
import threading
import traceback
from collections.abc import Callable

from sceneshift.system.signals import STOP_SIGNALS

log = logging.getLogger(__name__)


class Supervisor:
    """Threads recover from what they can. Without one of them the agent would look healthy and not be."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._failure: str | None = None
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: self.stop.set())
        # A closed terminal or a log rotation is no reason to stop counting.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        threading.excepthook = self._thread_died

    @property
    def failed(self) -> bool:
        return self._failure is not None

    def on_hang_up(self, act: Callable[[], None]) -> None:
        signal.signal(signal.SIGHUP, lambda *_: act())

    def raise_failure(self) -> None:
        """As an OSError, which exits with 1 and is not held against an artifact on trial."""
        if self._failure:
            raise OSError(self._failure)

    def _thread_died(self, death: threading.ExceptHookArgs) -> None:
        name = death.thread.name if death.thread else "unnamed"
        self._failure = f"the {name} thread failed with {death.exc_type.__name__}, so the agent stops"
        # Without the exception's text, in which a library may repeat a camera's address and password.
        log.error("%s", "".join(traceback.format_tb(death.exc_traceback)).rstrip())
        self.stop.set()
