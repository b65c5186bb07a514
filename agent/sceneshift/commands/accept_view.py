"""`sceneshift accept-view`."""

import argparse
import time

from sceneshift.commands.options import add_camera
from sceneshift.config.cameras import check_known
from sceneshift.config.file import service_config
from sceneshift.errors import BadInput
from sceneshift.health.local import agent_status
from sceneshift.health.stored_view import FILE_NAME, REQUEST_NAME
from sceneshift.outputs.history.totals import folder_of, stored_cameras
from sceneshift.system.state import make_directory, state_directory

_PATIENCE_SECONDS = 10.0


def configure(parser: argparse.ArgumentParser) -> None:
    add_camera(parser)


def run(args: argparse.Namespace) -> None:
    state_dir = state_directory(service_config(args.config, {"state_dir": args.state_dir}).state_dir)
    status = agent_status(state_dir) if state_dir.is_dir() else None
    named = list(status.get("cameras", ())) if status else [name for name in stored_cameras(state_dir) if name]
    check_known(args.cameras or [], named)
    if len(named) > 1 and not args.cameras:
        raise BadInput(f"say whose view to accept with --camera; the cameras are {', '.join(named)}")
    for name in args.cameras or named or [None]:
        folder, camera = folder_of(state_dir, name), f"camera {name}" if name else "the camera"
        if status is None and not (folder / FILE_NAME).exists():
            raise BadInput(f"no agent runs in {state_dir}, and no view of {camera} is stored there")
        make_directory(folder)
        if status is None:
            (folder / FILE_NAME).unlink()
            print(f"{camera} will learn its view when the agent starts")
            continue
        (request := folder / REQUEST_NAME).touch()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while request.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        if request.exists():
            request.unlink(missing_ok=True)  # or it would accept a view that nobody has seen
            raise OSError(f"{camera} gives no frames, so it has no view to accept; see `sceneshift status`")
        print(f"accepted the present view of {camera}; check that its zones and lines still lie where they should")
