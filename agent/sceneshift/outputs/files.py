"""Checks and opens the files that a run writes."""

import contextlib
import errno
import os
from functools import partial
from io import FileIO
from pathlib import Path

from sceneshift.counting.settings import CountingSettings
from sceneshift.errors import BadInput
from sceneshift.outputs.context import RunContext
from sceneshift.outputs.settings import OutputSettings
from sceneshift.outputs.sink import Sink
from sceneshift.outputs.text_files import EventLines, JsonLines, MotText
from sceneshift.outputs.video import AnnotatedVideo
from sceneshift.outputs.writers import BackgroundWriter, Writer

_STANDARD_OUTPUT = 1
_WAITING_LINES = 1000
_WAITING_PICTURES = 4


def open_files(settings: OutputSettings, counting: CountingSettings, context: RunContext) -> list[Sink]:
    """All are checked before any is opened, so that one mistake overwrites nothing."""
    paths = list({Path(output).resolve(): Path(output) for output in settings.outputs}.values())
    for path in paths:
        if path.suffix.lower() not in (".jsonl", ".txt", ".mp4"):
            raise BadInput(f"{path}: an output must end in .jsonl, .txt or .mp4")
        _check(path, context)
    sinks: list[Sink] = []
    if settings.events_file:
        events = Path(settings.events_file)
        _check(events, context)
        if any(events.resolve() == path.resolve() for path in paths):
            raise BadInput(f"{events}: events_file must not be an output as well")
        # A service that restarts must not wipe its record.
        opener = partial(FileIO, events, "a" if context.live else "w")
        sinks.append(EventLines(opener, _writer(events, context, _WAITING_LINES)))
    return sinks + [_open(path, counting, context) for path in paths]


def open_standard_output(context: RunContext) -> Sink:
    name = "standard output"

    def opener() -> FileIO:
        file = FileIO(_STANDARD_OUTPUT, "w", closefd=False)
        file.name = name
        return file

    # EIO is how a terminal says that it has gone. From a file it is a failing disk, which tracking outlives.
    final_errors = (errno.EPIPE, errno.EIO) if os.isatty(_STANDARD_OUTPUT) else (errno.EPIPE,)
    return JsonLines(opener, BackgroundWriter(name, _WAITING_LINES, final_errors) if context.live else Writer())


def _check(path: Path, context: RunContext) -> None:
    """A camera does not wait for a folder that is not mounted or not permitted. Its writer warns, and tries again."""
    if context.live:
        with contextlib.suppress(OSError):
            _check_target(path, context.source)
    elif path.parent.is_dir():
        _check_target(path, context.source)
    else:
        raise BadInput(f"{path}: there is no folder {path.parent}")


def _check_target(path: Path, source: str | None) -> None:
    if path.is_dir():
        raise BadInput(f"{path}: is a folder; name a file")
    if source and path.exists():
        inputs = (Path(source), Path(source, "gt/gt.txt"), *Path(source).glob("*.mp4"))
        if any(file.exists() and path.samefile(file) for file in inputs):
            raise BadInput(f"{path}: writing there would overwrite the source")


def _open(path: Path, counting: CountingSettings, context: RunContext) -> Sink:
    if path.suffix.lower() == ".mp4":
        return AnnotatedVideo(path, context.fps, counting, _writer(path, context, _WAITING_PICTURES))
    kind = JsonLines if path.suffix.lower() == ".jsonl" else MotText
    return kind(partial(FileIO, path, "w"), _writer(path, context, _WAITING_LINES))


def _writer(name: Path, context: RunContext, backlog: int) -> Writer:
    return BackgroundWriter(str(name), backlog) if context.live else Writer()
