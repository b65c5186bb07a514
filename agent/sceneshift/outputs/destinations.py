"""Opens the destinations that the config asks for. A feature's modules are imported only if it is on."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from functools import partial

from sceneshift.counting.areas import check_areas
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import shapes
from sceneshift.counting.settings import CountingSettings
from sceneshift.errors import BadInput
from sceneshift.outputs.areas.keeper import AreaKeeper
from sceneshift.outputs.context import CameraContext, RunContext
from sceneshift.outputs.fanout import Fanout
from sceneshift.outputs.files import check_files, open_files, open_standard_output
from sceneshift.outputs.history.totals import FILE_NAME, History, folder_of, stored_cameras
from sceneshift.outputs.settings import OutputSettings
from sceneshift.outputs.topics import Topics, clear_topics

log = logging.getLogger(__name__)


def check_outputs(settings: OutputSettings, context: RunContext, cameras: Sequence[CameraContext]) -> None:
    """All that can be refused. It opens and changes nothing."""
    check_areas(settings.areas, {c.name: [line.name for line in c.counter.settings.lines] for c in cameras})
    if settings.home_assistant.enabled and context.link is None:
        raise BadInput("Home Assistant is enabled, but no broker is named: set mqtt.url or give --mqtt")
    if settings.live_view.enabled and settings.live_view.token_file:
        with _optional("the live view", context):
            from sceneshift.outputs.live.server import check_token

            check_token(settings.live_view.token_file)
    with _optional("the output files", context):
        check_files(settings.events_file, context, cameras)


def open_outputs(
    settings: OutputSettings,
    context: RunContext,
    cameras: Sequence[CameraContext],
    areas: AreaKeeper,
    earlier: Fanout | None = None,
) -> Fanout:
    """Call `check_outputs` first. This also gives each counter the totals of earlier runs."""
    identity, link = context.identity, context.link
    fanout = Fanout(identity, [camera.name for camera in cameras], guarded=context.live, earlier=earlier)
    histories = {camera.name: _open_history(camera, context, fanout) for camera in cameras}
    former = _former_cameras(context, cameras, fanout)
    if settings.home_assistant.enabled and link:
        with _optional("Home Assistant's discovery", context):
            from sceneshift.outputs.home_assistant import announce

            places = {camera.name: list(_shapes_of(camera)) for camera in cameras}
            removed = {name: history.removed for name, history in (histories | former).items()}
            announce(settings.home_assistant, identity.device, link, places, removed, areas.names, areas.removed)
    if settings.live_view.enabled:
        with _optional("the live view", context):
            from sceneshift.outputs.live.opening import open_live_view

            open_live_view(settings.live_view, context, cameras, fanout, histories, areas)
    if settings.serial.port:
        with _optional("the serial port", context):
            _open_serial_port(settings, cameras, fanout)
    if link:
        fanout.add(Topics(link, identity, settings.publish, History()), device=True)
        for name, history in histories.items():
            fanout.add(Topics(link, identity.of_camera(name), settings.publish, history), name)
        for name, history in former.items():
            clear_topics(link, identity.of_camera(name), history)
    with _optional("the output files", context):
        open_files(settings.events_file, context, cameras, fanout)
    files = settings.events_file or any(camera.outputs for camera in cameras)
    if not (link or files or settings.serial.port or settings.live_view.enabled):
        fanout.add(fanout.lasting("standard output", partial(open_standard_output, context)), *fanout.cameras)
    fanout.close_unclaimed()
    return fanout


def _shapes_of(camera: CameraContext) -> dict[tuple[str, str], str]:
    return shapes(camera.counter.settings.zones, camera.counter.settings.lines)


def _open_history(camera: CameraContext, context: RunContext, fanout: Fanout) -> History:
    if not context.live:  # media time belongs in no bucket
        return History()
    places, folder = _shapes_of(camera), context.state_dir and folder_of(context.state_dir, camera.name)
    if folder:
        with contextlib.suppress(OSError):  # the archive says what that costs
            folder.mkdir(parents=True, exist_ok=True)
    with _optional("the counts' history", context):
        # With no place left, the file still says which were removed.
        if places or (folder and (folder / FILE_NAME).exists()):
            from sceneshift.outputs.history.archive import Archive
            from sceneshift.outputs.history.buckets import Buckets

            archive = Archive(folder, places, context.identity.of_camera(camera.name), context.link)
            camera.counter.resume(archive.history.totals)
            if places:
                fanout.add(Buckets(archive, camera.counter), camera.name)
            else:
                archive.close()
            return archive.history
    return History()


def _former_cameras(context: RunContext, cameras: Sequence[CameraContext], fanout: Fanout) -> dict[str | None, History]:
    """Those that were renamed or removed, and whose retained messages would go on claiming to be true."""
    if not (context.live and context.state_dir and context.link):
        return {}
    present, former = {*context.left_out, *(camera.name for camera in cameras)}, {}
    with _optional("the list of former cameras", context):
        for name in stored_cameras(context.state_dir):
            if name not in present:
                former[name] = _open_history(CameraContext(name, PeopleCounter(CountingSettings()), 0), context, fanout)
    return former


def _open_serial_port(settings: OutputSettings, cameras: Sequence[CameraContext], fanout: Fanout) -> None:
    from sceneshift.outputs.serial_port import SerialCamera, SerialPort

    fanout.add(port := fanout.lasting(settings.serial, partial(SerialPort, settings.serial)), device=True)
    for number, camera in enumerate(cameras):
        fanout.add(SerialCamera(port, None if camera.name is None else number, camera.counter.counts()), camera.name)


@contextlib.contextmanager
def _optional(name: str, context: RunContext) -> Iterator[None]:
    """A mistake in the config is refused. Nothing else keeps a camera from being tracked."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BadInput) or not context.live:
            raise
        log.exception("%s could not be opened; tracking goes on", name)
