"""Signals, before a command has loaded and while it runs. This module loads first, so it imports next to nothing."""

import os
import signal


class ExitAtOnce:
    """For start-up, when there is nothing to save, and libraries turn KeyboardInterrupt into errors of their own."""

    def __enter__(self) -> None:
        self._before = {number: signal.signal(number, lambda *_: os._exit(0)) for number in STOP_SIGNALS}
        self._before[signal.SIGHUP] = signal.signal(signal.SIGHUP, signal.SIG_IGN)

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)


STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
