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

from sceneshift.artifact.file import Loaded
from sceneshift.capture.camera import Camera
from sceneshift.capture.opening import open_source
from sceneshift.capture.source import Source
from sceneshift.config.file import load_config
from sceneshift.config.parts import Config
from sceneshift.detectors.kinds import check_runnable
from sceneshift.detectors.settings import BackendName
from sceneshift.errors import BadInput
from sceneshift.fleet.active import active_artifact
from sceneshift.fleet.slots import Slots
from sceneshift.fleet.updater import ReadyArtifact, Updater
from sceneshift.health import local
from sceneshift.messages.fields import Message
from sceneshift.messages.identity import Identity, default_device_name
from sceneshift.mqtt.link import Link
from sceneshift.outputs.context import RunContext
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.runner.runner import Runner
from sceneshift.selection.effort import Effort
from sceneshift.service.frame_sharing import lend_frames
from sceneshift.service.loop import Service
from sceneshift.service.reporter import Reporter
from sceneshift.service.supervision import Supervisor
from sceneshift.service.updates import ArtifactUpdates
from sceneshift.system.state import locked, make_directory, state_directory
from sceneshift.tracking.tracker import Tracker

SOURCE_HELP = "a video, a folder of frames, a sequence, or a camera: 0, /dev/video0, rtsp://…, http://…, rpicam, jetson"
_BROKER_PATIENCE_SECONDS = 1.0  # so that a broker that is there misses no message of a short clip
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
    source = stack.enter_context(contextlib.closing(open_source(config.capture)))
    state_dir = _lock_state(config, source, stack)
    runner, masks = Runner(config.detectors, config.budget), [mask.points for mask in config.counting.masks]

    def build(loaded: Loaded, tracker: Tracker | None = None) -> Pipeline:
        check_runnable(loaded.artifact.families)
        return build_pipeline(loaded.artifact, config.selection, source, runner, masks=masks, tracker=tracker)

    slots = Slots(state_dir) if state_dir and source.live and not config.artifact else None
    updater = Updater(slots, build) if slots else None
    if updater:
        stack.push(partial(_close_updater, updater))
        first = updater.first()
    else:
        first = ReadyArtifact(loaded := active_artifact(config.artifact, config.state_dir), build(loaded))
    context = RunContext(identity, source.live, source.fps, config.capture.source, link, state_dir)
    reporter = Reporter(config.counting, config.outputs, context)
    remote = None
    if link:
        from sceneshift.fleet.remote import RemoteCommands

        remote = RemoteCommands(config.flashing, config.probing, identity, link, slots)
        link.start(_BROKER_PATIENCE_SECONDS)
        stack.callback(link.close)
    stack.callback(reporter.close)
    release = version("sceneshift")

    def more_status() -> Message:
        return {"mqtt": link.report() if link else None, "release": release}

    updates = ArtifactUpdates(first, runner, config.flashing.trial_seconds, reporter, updater, remote)
    service = Service(source, runner, updates, reporter, more_status)
    if state_dir:
        _answer_locally(state_dir, service, source, {"device": identity.device, "pinned": bool(config.artifact)})
    if updater:
        updater.start()
    return service


def _lock_state(config: Config, source: Source, stack: contextlib.ExitStack) -> Path | None:
    """A run on a file keeps no state unless it is asked to, so any number of them can go at once."""
    if not (config.state_dir or isinstance(source, Camera) or (source.live and config.flashing.trusted_keys)):
        return None
    state_dir = state_directory(config.state_dir)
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
