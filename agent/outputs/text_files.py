"""Tracks as JSON Lines and as MOTChallenge text."""

from typing import BinaryIO

import msgspec

from agent.outputs.messages import Message
from agent.outputs.sink import Sink
from agent.values import Result


class _LineSink(Sink):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def _write(self, lines: bytes) -> None:
        """Flushed at once, for whoever follows the file or pipe."""
        self._file.write(lines)
        self._file.flush()

    def close(self) -> None:
        self._file.close()


class JsonLines(_LineSink):
    def frame(self, result: Result, message: Message) -> None:
        self._write(msgspec.json.encode(message) + b"\n")


class MotText(_LineSink):
    def frame(self, result: Result, message: Message) -> None:
        rows = []
        for track in result.tracks:
            left, top, width, height = track.box
            box = f"{left + 1:.1f},{top + 1:.1f},{width:.1f},{height:.1f}"  # MOTChallenge counts pixels from 1
            rows.append(f"{result.frame.number},{track.id},{box},{track.score:.2f},-1,-1,-1\n")
        self._write("".join(rows).encode())
