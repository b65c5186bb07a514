"""Checks and opens the files that a run writes."""

import sys
from io import FileIO
from pathlib import Path

from agent.capture.source import Source
from agent.config import Config
from agent.errors import BadInput
from agent.outputs.sink import Sink
from agent.outputs.text_files import EventLines, JsonLines, MotText
from agent.outputs.video import AnnotatedVideo
from agent.outputs.writers import STANDARD_OUTPUT, BackgroundWriter, Writer

_WAITING_LINES = 1000
_WAITING_PICTURES = 4


def open_files(config: Config, source: Source) -> list[Sink]:
    """All are checked before any is opened, so that one mistake overwrites nothing."""
    paths = list({Path(output).resolve(): Path(output) for output in config.outputs}.values())
    for path in paths:
        if path.suffix.lower() not in (".jsonl", ".txt", ".mp4"):
            raise BadInput(f"{path}: an output must end in .jsonl, .txt or .mp4")
        _check(path, config.source)
    sinks: list[Sink] = []
    if config.events_file:
        events = Path(config.events_file)
        _check(events, config.source)
        if any(events.resolve() == path.resolve() for path in paths):
            raise BadInput(f"{events}: events_file must not be an output as well")
        # A service that restarts must not wipe its record.
        sinks.append(EventLines(FileIO(events, "a" if source.live else "w"), _writer(events, source, _WAITING_LINES)))
    return sinks + [_open(path, config, source) for path in paths]


def open_standard_output(source: Source) -> Sink:
    file = FileIO(sys.stdout.fileno(), "w", closefd=False)
    file.name = STANDARD_OUTPUT
    return JsonLines(file, _writer(STANDARD_OUTPUT, source, _WAITING_LINES))


def _check(path: Path, source: str | None) -> None:
    if not path.parent.is_dir():
        raise BadInput(f"{path}: there is no folder {path.parent}")
    if path.is_dir():
        raise BadInput(f"{path}: is a folder; name a file")
    if source and path.exists():
        inputs = (Path(source), Path(source, "gt/gt.txt"), *Path(source).glob("*.mp4"))
        if any(file.exists() and path.samefile(file) for file in inputs):
            raise BadInput(f"{path}: writing there would overwrite the source")


def _open(path: Path, config: Config, source: Source) -> Sink:
    if path.suffix.lower() == ".mp4":
        return AnnotatedVideo(path, source.fps, config, _writer(path, source, _WAITING_PICTURES))
    kind = JsonLines if path.suffix.lower() == ".jsonl" else MotText
    return kind(FileIO(path, "w"), _writer(path, source, _WAITING_LINES))


def _writer(name: Path | str, source: Source, backlog: int) -> Writer:
    return BackgroundWriter(str(name), backlog) if source.live else Writer()
