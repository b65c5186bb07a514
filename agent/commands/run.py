"""`sceneshift run`."""

import argparse
import contextlib
import os
import sys
import threading
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import msgspec

from agent.artifact.active import active_artifact
from agent.artifact.file import Loaded
from agent.assembly import build_pipeline
from agent.capture.camera import Camera
from agent.capture.opening import open_source
from agent.capture.sharing import lend_frames
from agent.capture.source import Source
from agent.config import Config, load_config, state_directory
from agent.detectors.backend import Backend
from agent.detectors.settings import BackendName
from agent.errors import BadInput
from agent.flashing.slots import Slots
from agent.flashing.succession import Succession
from agent.flashing.updater import Engine, Updater
from agent.health import local
from agent.identity import Identity, default_device_name
from agent.mqtt.link import Link
from agent.outputs.fanout import Outputs
from agent.outputs.messages import Message
from agent.pipeline import Pipeline
from agent.service import Service
from agent.state import locked, make_directory
from agent.supervision import Supervisor
from agent.tracking.tracker import Tracker

SOURCE_HELP = "a video, a folder of frames, a sequence, or a camera: 0, /dev/video0, rtsp://…, http://…, rpicam, jetson"
_BROKER_PATIENCE_SECONDS = 1.0  # so that a broker that is there misses no message of a short clip
_SAME_NAMES = ("source", "artifact", "fps", "threads", "backend", "realtime", "device", "combo", "state_dir")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help=SOURCE_HELP)
    add("--artifact", metavar="FILE", help="default: the flashed one, else the bundled one")
    add("--fps", type=float, metavar="N", help="the least frames a second through a detector (default: the artifact's)")
    add("--threads", type=int, metavar="N", help="for the detector (default: 1)")
    add("--backend", choices=get_args(BackendName), help="what runs the networks (default: litert, on the CPU)")
    add("--realtime", action="store_const", const=True, help="play a file as a camera would, dropping late frames")
    add("--mqtt", metavar="URL", help="publish to mqtt://HOST:PORT or mqtts://HOST:PORT")
    add("--device", metavar="NAME", help="this device's name in topics and messages")
    add("--serial", metavar="PORT", help="send tracks and counts to a microcontroller")
    add("--output", action="append", metavar="FILE", help=".jsonl, .txt (MOTChallenge) or .mp4; may be repeated")
    add("--combo", metavar="NAME", help="pin one combo, such as stride-s@416")


def run(args: argparse.Namespace) -> None:
    supervisor = Supervisor()
    flags = {name: getattr(args, name) for name in _SAME_NAMES}
    config = load_config(
        args.config, flags | {"outputs": args.output, "mqtt.url": args.mqtt, "serial.port": args.serial}
    )
    with contextlib.ExitStack() as stack:
        _assemble(config, stack).run(supervisor.stop)
    supervisor.raise_failure()
    if any(thread.name in ("camera", "updater") for thread in threading.enumerate()):
        # Still inside a library, whose return during Python's own shutdown would abort the process.
        sys.stdout.flush()
        os._exit(0)


def _assemble(config: Config, stack: contextlib.ExitStack) -> Service:
    """All that can be refused comes before any output is opened."""
    identity = Identity(config.device or default_device_name())
    link = Link(config.mqtt, identity.device) if config.mqtt.url else None
    source = stack.enter_context(contextlib.closing(open_source(config)))
    state_dir = _lock_state(config, source, stack)
    backend = Backend(config)

    def build(loaded: Loaded, tracker: Tracker | None = None) -> Pipeline:
        return build_pipeline(loaded.artifact, config, source, tracker, backend)

    slots = Slots(state_dir) if state_dir and source.live and not config.artifact else None
    updater = Updater(slots, build) if slots else None
    if updater:
        stack.push(partial(_close_updater, updater))
    engine = updater.first() if updater else Engine(loaded := active_artifact(config), build(loaded))
    outputs = Outputs(config, identity, source, link, state_dir)
    remote = None
    if link:
        from agent.flashing.remote import Remote

        remote = Remote(config, identity, link, slots)
        link.start(_BROKER_PATIENCE_SECONDS)
        stack.callback(link.close)
    stack.callback(outputs.close)
    release = version("sceneshift")

    def more() -> Message:
        mqtt = link.report() if link else None
        return {"backend": backend.name, "backend_problem": backend.problem, "mqtt": mqtt, "release": release}

    succession = Succession(engine, config.flashing.trial_seconds, outputs, updater, remote)
    service = Service(config, source, succession, outputs, more)
    if state_dir:
        _answer_locally(state_dir, service, source, {"device": identity.device, "pinned": bool(config.artifact)})
    if updater:
        updater.start()
    return service


def _lock_state(config: Config, source: Source, stack: contextlib.ExitStack) -> Path | None:
    """A run on a file keeps no state unless it is asked to, so any number of them can go at once."""
    if not (config.state_dir or isinstance(source, Camera) or (source.live and config.flashing.trusted_keys)):
        return None
    state_dir = state_directory(config)
    make_directory(state_dir)
    stack.enter_context(locked(state_dir, wait=False))
    return state_dir


def _close_updater(updater: Updater, _kind: object, error: BaseException | None, _trace: object) -> None:
    """A bad setting, a full disk or a hung driver is no fault of an artifact on trial."""
    updater.close(crashed=error is not None and not isinstance(error, BadInput | OSError))


def _answer_locally(state_dir: Path, service: Service, source: Source, about: Message) -> None:
    answers: dict[bytes, local.Answer] = {
        local.STATUS: lambda peer: peer.sendall(
            msgspec.json.encode(service.latest_status and service.latest_status | about)
        )
    }
    if isinstance(source, Camera):
        answers[local.FRAMES] = partial(lend_frames, source)
    local.serve(state_dir, answers)
