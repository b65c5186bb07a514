"""Turns results into messages and gives them to every configured destination."""

import dataclasses
import itertools
import os
import sys
from pathlib import Path

from agent.capture.source import Source
from agent.clock import unix_time
from agent.config import Config
from agent.errors import BadInput
from agent.identity import Identity
from agent.mqtt.link import Link
from agent.outputs.messages import Message, heading, tracks_message
from agent.outputs.sink import Sink
from agent.outputs.text_files import JsonLines, MotText
from agent.outputs.topics import Topics
from agent.outputs.video import AnnotatedVideo
from agent.values import Result


class Outputs:
    def __init__(
        self, config: Config, identity: Identity, source: Source, link: Link | None, state_dir: Path | None
    ) -> None:
        self._identity = identity
        self._sequence = itertools.count(1)
        paths = [Path(output) for output in dict.fromkeys(config.outputs)]
        for path in paths:
            _check_output(path, config.source)
        self._sinks = [_open_file(path, source.fps) for path in paths]
        if link:
            self._sinks.append(Topics(link))
        if not self._sinks:
            self._sinks.append(JsonLines(os.fdopen(sys.stdout.fileno(), "wb", closefd=False)))

    def frame(self, result: Result) -> None:
        message = tracks_message(self._identity, result)
        for sink in self._sinks:
            sink.frame(result, message)
        for switch in result.switches:
            self.event("switch", dataclasses.asdict(switch) | {"scenario": result.scenario}, result.frame.stamp)

    def status(self, fields: Message) -> None:
        """Called about once a second, with or without frames."""
        for sink in self._sinks:
            sink.status(heading(self._identity) | fields)

    def event(self, kind: str, fields: Message, stamp: float | None = None) -> None:
        seq = next(self._sequence)
        stamp = unix_time() if stamp is None else stamp
        numbering = {"time": round(stamp, 4), "seq": seq, "id": f"{self._identity.run}-{seq}", "type": kind}
        for sink in self._sinks:
            sink.event(heading(self._identity) | numbering | fields)

    def camera_lost(self) -> None:
        """Every track has ended, and nothing is known of the scene until the next frame."""

    def close(self) -> None:
        for sink in self._sinks:
            sink.close()


def _check_output(path: Path, source: str | None) -> None:
    """All are checked before any is opened, so that one mistake overwrites nothing."""
    if path.suffix.lower() not in (".jsonl", ".txt", ".mp4"):
        raise BadInput(f"{path}: an output must end in .jsonl, .txt or .mp4")
    if not path.parent.is_dir():
        raise BadInput(f"{path}: there is no folder {path.parent}")
    if source and path.exists():
        inputs = (Path(source), Path(source, "gt/gt.txt"), *Path(source).glob("*.mp4"))
        if any(file.exists() and path.samefile(file) for file in inputs):
            raise BadInput(f"{path}: writing there would overwrite the source")


def _open_file(path: Path, fps: float) -> Sink:
    if path.suffix.lower() == ".mp4":
        return AnnotatedVideo(path, fps)
    return (JsonLines if path.suffix.lower() == ".jsonl" else MotText)(path.open("wb"))
