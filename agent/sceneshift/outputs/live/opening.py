"""Opens the live view for a config, and keeps what it can of the one before."""

from collections.abc import Mapping, Sequence
from functools import partial

from sceneshift.outputs.areas.keeper import AreaKeeper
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
    areas: AreaKeeper,
) -> None:
    states = {}
    for camera in cameras:
        counting = camera.counter, histories[camera.name]
        states[camera.name] = fanout.lasting((camera.name, settings), partial(LiveState, settings, *counting))
        states[camera.name].take_up(*counting)
    fanout.add(Server(settings, Routes(settings, context, states, areas)), device=True)
    for name, state in states.items():
        fanout.add(state, name)
