"""Builds the running agent from its config, and hands each part its own settings."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec

from sceneshift.artifact.file import Loaded
from sceneshift.capture.camera import Camera
from sceneshift.capture.opening import open_source
from sceneshift.capture.settings import names_camera
from sceneshift.capture.source import Source
from sceneshift.config.cameras import CameraConfig
from sceneshift.config.parts import Config
from sceneshift.counting.counter import PeopleCounter
from sceneshift.detectors.kinds import check_runnable
from sceneshift.errors import BadInput
from sceneshift.fleet.active import active_artifact
from sceneshift.fleet.slots import Slots
from sceneshift.fleet.updater import ReadyArtifact, Updater
from sceneshift.health import local
from sceneshift.messages.fields import Message
from sceneshift.messages.identity import Identity, default_device_name
from sceneshift.mqtt.link import Link
from sceneshift.outputs.context import CameraContext, RunContext
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.runner.runner import Runner
from sceneshift.runner.scheduler import Scheduler
from sceneshift.scene.analyser import SceneMatcher
from sceneshift.service.camera_loop import CameraLoop, Shared
from sceneshift.service.frame_sharing import lend_frames
from sceneshift.service.loop import Service
from sceneshift.service.reporter import DeviceReporter
from sceneshift.service.turns import Turns
from sceneshift.service.updates import ArtifactUpdates
from sceneshift.system.state import locked, make_directory, state_directory

_BROKER_PATIENCE_SECONDS = 1.0  # so that a broker that is there misses no message of a short clip

Cameras = Sequence[tuple[CameraConfig, Source]]


def assemble(config: Config, stack: contextlib.ExitStack) -> Service:
    """All that can be refused comes before any output is opened."""
    identity = Identity(config.device or default_device_name())
    link = Link(config.mqtt, identity.device) if config.mqtt.url else None
    cameras = _open_sources(config.cameras, stack)
    live = cameras[0][1].live
    state_dir = _lock_state(config, cameras, stack)
    runner = Runner(config.detectors, config.budget, len(cameras))
    build = partial(_build_pipelines, cameras, runner)
    slots = Slots(state_dir) if state_dir and live and not config.artifact else None
    updater = Updater(slots, build) if slots else None
    if updater:
        stack.push(partial(_close_updater, updater))
        first = updater.first()
    else:
        first = ReadyArtifact(loaded := active_artifact(config.artifact, config.state_dir), build(loaded, ()))
    contexts = [
        CameraContext(camera.name, PeopleCounter(camera.counting), source.fps, camera.capture.source, camera.outputs)
        for camera, source in cameras
    ]
    reporter = DeviceReporter(config.outputs, RunContext(identity, live, link, state_dir, config.left_out), contexts)
    remote = None
    if link:
        from sceneshift.fleet.remote import RemoteCommands

        remote = RemoteCommands(config.flashing, config.probing, identity, link, slots)
        link.start(_BROKER_PATIENCE_SECONDS)
        stack.callback(link.close)
    stack.callback(reporter.close)
    release = version("sceneshift")

    def more_status() -> Message:
        return {"mqtt": link.report() if link else None, "release": release, "config": config.hash}

    turns = Turns(Scheduler([camera.priority for camera, _ in cameras]), runner.pacer, rests=live)
    updates = ArtifactUpdates(first, runner, config.flashing.trial_seconds, reporter, updater, remote)
    shared = Shared(runner, turns, updates)
    loops = [
        CameraLoop(number, camera.name, camera.priority, source, reporter.cameras[number], shared)
        for number, (camera, source) in enumerate(cameras)
    ]
    service = Service(loops, shared, reporter, more_status)
    if state_dir:
        _answer_locally(state_dir, service, cameras, {"device": identity.device, "pinned": bool(config.artifact)})
    if updater:
        updater.start()
    return service


def _open_sources(cameras: Sequence[CameraConfig], stack: contextlib.ExitStack) -> Cameras:
    """Footage beside a camera is played as one, since it would otherwise take all the time that it could get."""
    live = any(camera.capture.realtime or names_camera(camera.capture.source or "") for camera in cameras)
    opened: list[tuple[CameraConfig, Source]] = []
    stack.callback(_close_sources, opened)
    for camera in cameras:
        with camera.named_in_errors():
            source = open_source(msgspec.structs.replace(camera.capture, realtime=live))
        if camera.name and isinstance(source, Camera):
            source.name = camera.name  # a recorder's cameras all have its address
        opened.append((camera, source))
    return opened


def _close_sources(cameras: Cameras) -> None:
    """Side by side, since each that has stalled is waited for."""
    with ThreadPoolExecutor(len(cameras) or 1) as pool:
        list(pool.map(lambda camera: camera[1].close(), cameras))


def _build_pipelines(cameras: Cameras, runner: Runner, loaded: Loaded, running: Sequence[Pipeline]) -> list[Pipeline]:
    artifact, pipelines = loaded.artifact, []
    check_runnable(artifact.families)
    matcher = SceneMatcher(artifact.scene)
    for number, (camera, source) in enumerate(cameras):
        masks, tracker = [mask.points for mask in camera.counting.masks], running[number].tracker if running else None
        with camera.named_in_errors():
            pipelines.append(
                build_pipeline(
                    artifact, camera.selection, source, runner, masks=masks, tracker=tracker, matcher=matcher
                )
            )
    return pipelines


def _lock_state(config: Config, cameras: Cameras, stack: contextlib.ExitStack) -> Path | None:
    """A run on files keeps no state unless it is asked to, so any number of them can go at once."""
    keys = config.flashing.trusted_keys
    if not (config.state_dir or any(isinstance(source, Camera) or (source.live and keys) for _, source in cameras)):
        return None
    state_dir = state_directory(config.state_dir)
    make_directory(state_dir)
    stack.enter_context(locked(state_dir, wait=False))
    return state_dir


def _close_updater(updater: Updater, _kind: object, error: BaseException | None, _trace: object) -> None:
    """A bad setting, a full disk or a hung driver is no fault of an artifact on trial."""
    updater.close(crashed=error is not None and not isinstance(error, BadInput | OSError))


def _answer_locally(state_dir: Path, service: Service, cameras: Cameras, about: Message) -> None:
    answers: dict[bytes, local.Answer] = {
        local.STATUS: lambda peer: peer.sendall(
            msgspec.json.encode(service.latest_status and service.latest_status | about)
        )
    }
    if lenders := {camera.name: source for camera, source in cameras if isinstance(source, Camera)}:
        answers[local.FRAMES] = partial(lend_frames, lenders)
    local.serve(state_dir, answers)
