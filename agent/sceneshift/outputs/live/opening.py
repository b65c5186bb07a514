"""Opens the live view for a config, and keeps what it can of the one before."""

from collections.abc import Mapping, Sequence
from functools import partial

from sceneshift.outputs.context import CameraContext, RunContext
from sceneshift.outputs.fanout import Fanout
from sceneshift.outputs.history.totals import History
from sceneshift.outputs.live.routes import Routes
from sceneshift.outputs.live.server import Server
from sceneshift.outputs.live.state import LiveState
from sceneshift.outputs.settings import LiveViewSettings


def open_live_view(
    settings: LiveViewSettings,
    context: RunContext,
    cameras: Sequence[CameraContext],
    fanout: Fanout,
    histories: Mapping[str | None, History],
) -> None:
    states = {}
    for camera in cameras:
        states[camera.name] = fanout.lasting((camera.name, settings), partial(LiveState, settings, camera.counter))
        states[camera.name].take_up(camera.counter, histories[camera.name])
    fanout.add(Server(settings, Routes(settings, context, states)), device=True)
    for name, state in states.items():
        fanout.add(state, name)
