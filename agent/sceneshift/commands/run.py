"""`sceneshift run`."""

import argparse
import contextlib
import os
import socket
import sys
import threading
from functools import partial
from pathlib import Path
from typing import get_args

import msgspec

from sceneshift.capture.camera import Camera
from sceneshift.commands import occupancy
from sceneshift.commands.assembly import Agent
from sceneshift.commands.config_keeper import ConfigKeeper
from sceneshift.commands.options import add_camera
from sceneshift.commands.reloading import RELOAD_THREAD, Reloader
from sceneshift.config.file import build_config, read_keys
from sceneshift.config.in_force import keys_in_force
from sceneshift.detectors.settings import BackendName
from sceneshift.health import local
from sceneshift.selection.effort import Effort
from sceneshift.service.frame_sharing import lend_frames
from sceneshift.service.loop import PIPELINE_THREAD
from sceneshift.service.supervision import Supervisor
from sceneshift.system.memory import share_one_heap

SOURCE_HELP = "a video, a folder of frames, a sequence, or a camera: 0, /dev/video0, rtsp://…, http://…, rpicam, jetson"
_SAME_NAMES = ("source", "artifact", "fps", "effort", "threads", "backend", "realtime", "device", "combo", "state_dir")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    add("--artifact", metavar="FILE", help="default: the flashed one, else the bundled one")
    add("--fps", type=float, metavar="N", help="the least frames a second through a detector (default: the artifact's)")
    add("--effort", choices=get_args(Effort), help="how much CPU to spend beyond the budget (default: balanced)")
    add("--threads", type=int, metavar="N", help="for the detector (default: 1)")
    add("--backend", choices=get_args(BackendName), help="what runs the networks (default: litert, on the CPU)")
    add("--realtime", action="store_const", const=True, help="play a file as a camera would, dropping late frames")
    add("--mqtt", metavar="URL", help="publish to mqtt://HOST:PORT or mqtts://HOST:PORT")
    add("--device", metavar="NAME", help="this device's name in topics and messages")
    add("--serial", metavar="PORT", help="send tracks and counts to a microcontroller")
    add("--output", action="append", metavar="FILE", help=".jsonl, .txt (MOTChallenge) or .mp4; may be repeated")
    add("--combo", metavar="NAME", help="pin one combo, such as stride-s@416")
    add_camera(parser)


def run(args: argparse.Namespace) -> None:
    supervisor = Supervisor()
    share_one_heap()
    flags = {name: getattr(args, name) for name in (*_SAME_NAMES, "cameras")}
    flags |= {"outputs": args.output, "mqtt.url": args.mqtt, "serial.port": args.serial}
    own = read_keys(args.config) if args.config else {}
    path = args.config and args.config.absolute()
    with contextlib.ExitStack() as stack:
        agent = Agent(build_config(own, path, flags), stack)
        keeper = ConfigKeeper(agent, own if agent.live else keys_in_force(own, path, flags), path, flags)
        reloader = Reloader(keeper, path, live=agent.live)
        agent.config_status, agent.on_remote = keeper.status, reloader.listen_to
        agent.shapes = reloader if agent.live else None
        supervisor.on_hang_up(reloader.hang_up)
        keeper.start()
        reloader.start()
        stack.push(lambda _kind, error, _trace: reloader.close(crashed=error is not None or supervisor.failed))
        if agent.state_dir:
            _answer_locally(agent.state_dir, agent, reloader)
        agent.service.run(supervisor.stop)
    supervisor.raise_failure()
    if any(thread.name in ("camera", "updater", PIPELINE_THREAD, RELOAD_THREAD) for thread in threading.enumerate()):
        # Still inside a library, whose return during Python's own shutdown would abort the process.
        sys.stdout.flush()
        os._exit(0)


def _answer_locally(state_dir: Path, agent: Agent, reloader: Reloader) -> None:
    def send_status(peer: socket.socket) -> None:
        about = {"device": agent.parts.context.identity.device, "pinned": bool(agent.parts.config.artifact)}
        peer.sendall(msgspec.json.encode(agent.service.latest_status and agent.service.latest_status | about))

    def send_frames(peer: socket.socket) -> None:
        lend_frames({name: source for name, source in agent.parts.sources.items() if isinstance(source, Camera)}, peer)

    reloads: dict[bytes, local.Answer] = {
        local.RELOAD: reloader.answer,
        local.DROP_PUSHED: partial(reloader.answer, drop_pushed=True),
        local.DROP_SAVED: partial(reloader.answer, drop_saved=True),
    }
    correct = partial(occupancy.answer, agent.reporter.areas.correct)
    local.serve(state_dir, {local.STATUS: send_status, local.FRAMES: send_frames, local.CORRECT: correct, **reloads})
