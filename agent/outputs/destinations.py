"""Opens the destinations that the config asks for. A feature's modules are imported only if it is on."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path

from agent.capture.source import Source
from agent.config import Config
from agent.errors import BadInput
from agent.identity import Identity
from agent.mqtt.link import Link
from agent.outputs.counting.census import Census
from agent.outputs.counting.history import FILE_NAME, History
from agent.outputs.counting.places import shapes
from agent.outputs.faults import Guarded
from agent.outputs.files import open_files, open_standard_output
from agent.outputs.sink import Sink
from agent.outputs.topics import Topics

log = logging.getLogger(__name__)


def open_sinks(
    config: Config, identity: Identity, source: Source, link: Link | None, state_dir: Path | None, census: Census
) -> list[Sink]:
    """Also gives `census` the totals of earlier runs. Files come last, so that a refusal overwrites none."""
    if config.home_assistant.enabled and link is None:
        raise BadInput("Home Assistant is enabled, but no broker is named: set mqtt.url or give --mqtt")
    sinks: list[Sink] = []
    history, places = History(), shapes(config.zones, config.lines)
    with _optional("the counts' history", source):
        # Media time belongs in no bucket. With no place left, the file still says which were removed.
        if source.live and (places or (state_dir and (state_dir / FILE_NAME).exists())):
            from agent.outputs.counting.archive import Archive
            from agent.outputs.counting.buckets import Buckets

            archive = Archive(state_dir, places, identity, link)
            history = archive.history
            census.resume(history.totals)
            if places:
                sinks.append(Buckets(archive, census))
            else:
                archive.close()
    if config.home_assistant.enabled and link:
        with _optional("Home Assistant's discovery", source):
            from agent.outputs.home_assistant import announce

            announce(config, identity.device, link, history.removed)
    if config.live_view.enabled:
        with _optional("the live view", source):
            from agent.outputs.live.board import Board
            from agent.outputs.live.server import Server

            board = Board(config, identity.device, census.counts())
            sinks += [board, Server(config.live_view, board)]
    if config.serial.port:
        with _optional("the serial port", source):
            from agent.outputs.serial_port import SerialPort

            sinks.append(SerialPort(config.serial, census.counts()))
    if link:
        sinks.append(Topics(link, identity, config.publish, history))
    with _optional("the output files", source):
        sinks += open_files(config, source)
    if not (link or config.outputs or config.events_file or config.serial.port or config.live_view.enabled):
        sinks.append(open_standard_output(source))
    return [Guarded(sink) for sink in sinks] if source.live else sinks


@contextlib.contextmanager
def _optional(name: str, source: Source) -> Iterator[None]:
    """A mistake in the config is refused. Nothing else keeps a camera from being tracked."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BadInput) or not source.live:
            raise
        log.exception("%s could not be opened; tracking goes on", name)
