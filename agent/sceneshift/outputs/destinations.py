"""Opens the destinations that the config asks for. A feature's modules are imported only if it is on."""

import contextlib
import logging
from collections.abc import Iterator

from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import shapes
from sceneshift.errors import BadInput
from sceneshift.outputs.context import RunContext
from sceneshift.outputs.faults import Guarded
from sceneshift.outputs.files import open_files, open_standard_output
from sceneshift.outputs.history.totals import FILE_NAME, History
from sceneshift.outputs.settings import OutputSettings
from sceneshift.outputs.sink import Sink
from sceneshift.outputs.topics import Topics

log = logging.getLogger(__name__)


def open_sinks(settings: OutputSettings, context: RunContext, counter: PeopleCounter) -> list[Sink]:
    """Also gives `counter` the totals of earlier runs. Files come last, so that a refusal overwrites none."""
    identity, link, state_dir, counting = context.identity, context.link, context.state_dir, counter.settings
    if settings.home_assistant.enabled and link is None:
        raise BadInput("Home Assistant is enabled, but no broker is named: set mqtt.url or give --mqtt")
    sinks: list[Sink] = []
    history, places = History(), shapes(counting.zones, counting.lines)
    with _optional("the counts' history", context):
        # Media time belongs in no bucket. With no place left, the file still says which were removed.
        if context.live and (places or (state_dir and (state_dir / FILE_NAME).exists())):
            from sceneshift.outputs.history.archive import Archive
            from sceneshift.outputs.history.buckets import Buckets

            archive = Archive(state_dir, places, identity, link)
            history = archive.history
            counter.resume(history.totals)
            if places:
                sinks.append(Buckets(archive, counter))
            else:
                archive.close()
    if settings.home_assistant.enabled and link:
        with _optional("Home Assistant's discovery", context):
            from sceneshift.outputs.home_assistant import announce

            announce(settings.home_assistant, identity.device, link, places, history.removed)
    if settings.live_view.enabled:
        with _optional("the live view", context):
            from sceneshift.outputs.live.server import Server
            from sceneshift.outputs.live.state import LiveState

            state = LiveState(settings.live_view, counting, identity.device, counter.counts())
            sinks += [state, Server(settings.live_view, state)]
    if settings.serial.port:
        with _optional("the serial port", context):
            from sceneshift.outputs.serial_port import SerialPort

            sinks.append(SerialPort(settings.serial, counter.counts()))
    if link:
        sinks.append(Topics(link, identity, settings.publish, history))
    with _optional("the output files", context):
        sinks += open_files(settings, counting, context)
    if not (link or settings.outputs or settings.events_file or settings.serial.port or settings.live_view.enabled):
        sinks.append(open_standard_output(context))
    return [Guarded(sink) for sink in sinks] if context.live else sinks


@contextlib.contextmanager
def _optional(name: str, context: RunContext) -> Iterator[None]:
    """A mistake in the config is refused. Nothing else keeps a camera from being tracked."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BadInput) or not context.live:
            raise
        log.exception("%s could not be opened; tracking goes on", name)
