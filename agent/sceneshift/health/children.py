"""The CPU and memory of the programs that the agent runs, such as a ribbon camera's JPEG encoder."""

import contextlib
import time

import psutil

_LISTING_SECONDS = 5.0  # listing them reads every process on the board


class ChildUsage:
    def __init__(self) -> None:
        self._agent = psutil.Process()
        self._children: list[psutil.Process] = []
        self._next_listing = 0.0
        self.cores = 0.0  # between the last two measurements
        self.memory = 0  # resident bytes

    def measure(self) -> None:
        if time.monotonic() >= self._next_listing:
            self._next_listing = time.monotonic() + _LISTING_SECONDS
            known = {child: child for child in self._children}  # each remembers its last CPU time
            self._children = [known.get(child, child) for child in self._agent.children(recursive=True)]
        self.cores, self.memory = 0.0, 0
        for child in self._children:
            with contextlib.suppress(psutil.Error):
                # The check of a flashed artifact yields to the agent, which must not make room for it in turn.
                if child.nice() <= self._agent.nice():
                    self.cores += child.cpu_percent() / 100
                    self.memory += child.memory_info().rss
