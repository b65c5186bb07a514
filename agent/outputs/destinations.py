"""Opens the destinations that the config asks for. A feature's modules are imported only if it is on."""

from pathlib import Path

from agent.capture.source import Source
from agent.config import Config
from agent.errors import BadInput
from agent.identity import Identity
from agent.mqtt.link import Link
from agent.outputs.counting.census import Census
from agent.outputs.files import open_files, open_standard_output
from agent.outputs.sink import Sink
from agent.outputs.topics import Topics


def open_sinks(
    config: Config, identity: Identity, source: Source, link: Link | None, state_dir: Path | None, census: Census
) -> list[Sink]:
    """Also gives `census` the totals of earlier runs. Files come last, so that a refusal overwrites none."""
    sinks: list[Sink] = []
    if config.home_assistant.enabled:
        if link is None:
            raise BadInput("Home Assistant is enabled, but no broker is named: set mqtt.url or give --mqtt")
        from agent.outputs.home_assistant import announce

        announce(config, identity.device, link)
    if source.live and (config.zones or config.lines):  # media time belongs in no bucket
        from agent.outputs.counting.archive import Archive
        from agent.outputs.counting.buckets import Buckets

        archive = Archive(state_dir, identity, link)
        census.resume(archive.totals)
        sinks.append(Buckets(archive, census.counts()))
    if config.live_view.enabled:
        from agent.outputs.live.board import Board
        from agent.outputs.live.server import Server

        board = Board(config, identity.device, census.counts())
        sinks += [board, Server(config.live_view, board)]
    if config.serial.port:
        from agent.outputs.serial_port import SerialPort

        sinks.append(SerialPort(config.serial, census.counts()))
    if link:
        sinks.append(Topics(link, identity, config.publish))
    sinks += open_files(config, source)
    if not (link or config.outputs or config.events_file or config.serial.port or config.live_view.enabled):
        sinks.append(open_standard_output(source))
    return sinks
