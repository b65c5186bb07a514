"""Builds the running agent from its config, and for a changed config builds again only what differs."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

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
from sceneshift.mqtt.link import Link
from sceneshift.outputs.context import CameraContext, RunContext
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.protocol.identity import Identity, default_device_name
from sceneshift.protocol.messages import Message
from sceneshift.protocol.requests import Owner
from sceneshift.release import RELEASE
from sceneshift.runner.runner import Runner
from sceneshift.runner.scheduler import Scheduler
from sceneshift.runtime.camera_loop import CameraLoop, Shared
from sceneshift.runtime.destinations import check_outputs, serve_hubs
from sceneshift.runtime.health_check import HealthCheck
from sceneshift.runtime.kept import KeptParts
from sceneshift.runtime.loop import Service
from sceneshift.runtime.reporter import DeviceReporter
from sceneshift.runtime.turns import Turns
from sceneshift.runtime.updater import ReadyArtifact, Updater
from sceneshift.runtime.updates import ArtifactUpdates
from sceneshift.scene.analyser import SceneMatcher
from sceneshift.store.active import active_artifact
from sceneshift.store.counts import CountStore
from sceneshift.store.restoring import finish_restore
from sceneshift.store.slots import Slots
from sceneshift.system.state import locked, make_directory, state_directory
from sceneshift.tracking.tracker import Tracker
from sceneshift.updates.clips.keeper import ClipKeeper, Sighting
from sceneshift.updates.clips.store import ClipStore

if TYPE_CHECKING:
    from sceneshift.updates.remote import RemoteCommands

_BROKER_PATIENCE_SECONDS = 1.0  # so that a broker that is there misses no message of a short clip


@dataclass(frozen=True)
class Parts:
    """What one config calls for, checked and warmed up."""

    config: Config
    kept: KeptParts
    context: RunContext
    sources: dict[str | None, Source]
    cameras: list[CameraContext]
    runner: Runner
    updates: ArtifactUpdates
    pipelines: Sequence[Pipeline]
    clips: ClipStore | None


class Agent:
    """A config is taken up in two steps. All that can be refused comes in the first, which disturbs nothing."""

    parts: Parts
    service: Service

    def __init__(self, own: Config, stack: contextlib.ExitStack) -> None:
        """`own` settles what holds for the whole run: whether it is live, and where its state is kept."""
        # Footage beside a camera is played as one, since it would otherwise take all the time that it could get.
        self.live = any(camera.capture.realtime or _is_camera(camera) for camera in own.cameras)
        self.state_dir = _state_dir_of(own, live=self.live)
        if self.state_dir:
            make_directory(self.state_dir)
            stack.enter_context(locked(self.state_dir, wait=False))
            finish_restore(self.state_dir)
        self.reporter = DeviceReporter(CountStore(self.state_dir, live=self.live))
        stack.push(self._close)
        self.remote: RemoteCommands | None = None
        self.loops: dict[str | None, CameraLoop] = {}
        self.config_status: Callable[[], Message] = dict
        self.on_remote: Callable[[RemoteCommands], None] = lambda _: None  # to add the orders that it takes
        self.owner: Owner | None = None
        self._kept, self._started, self._crashed = KeptParts(), False, False
        self._identity = Identity(default_device_name())
        self._device_key: str | None = None
        self._trackers: dict[str | None, Tracker] = {}  # those of removed cameras too, so that no id is used again

    def start(self, config: Config) -> None:
        """After a refusal it may be called again with another config."""
        parts = self._prepare(config)
        self._kept = parts.kept
        self.service = Service(*self._wire(parts), self.reporter, self._more_status)
        self._started = True
        parts.kept.start()

    def change(self, config: Config, commit: Callable[[], None]) -> None:
        """From the owner's thread, while the service runs. `commit` stores the change, and may still refuse it."""
        self._check_needs_no_restart(config)
        old = self.parts
        old.updates.between_frames()  # so that the config is prepared for the artifact that it will run with
        new = self._prepare(config)
        try:
            commit()
            self.service.rewire(partial(self._wire, new))
        except BaseException:
            new.kept.close(sparing=old.kept)
            raise
        self._kept = new.kept
        if old.context.link and new.context.link not in (None, old.context.link):
            old.context.link.successor = new.context.link
        # The old ones go first: a camera opens only once, and the old link's `offline` must not follow `online`.
        old.kept.close(sparing=new.kept)
        new.kept.start()

    def accept_view(self, camera: str | None) -> None:
        if (loop := self.loops.get(camera)) is None:
            raise BadInput(f"there is no camera {(camera or '')[:60]!r}")
        if not loop.delivering:
            named = f"camera {camera}" if camera else "the camera"
            raise OSError(f"{named} gives no frames, so it has no view to accept; see `sceneshift status`")
        loop.health.accept_view()

    def _check_needs_no_restart(self, config: Config) -> None:
        if _state_dir_of(config, live=self.live) not in (self.state_dir, None):
            raise BadInput("it needs another state directory, and that takes a restart")

    def _prepare(self, config: Config) -> Parts:
        kept = KeptParts(self._kept)
        try:
            return self._build(config, kept)
        except BaseException as error:
            self._crashed = not self._started and _is_crash(error)
            kept.close(sparing=self._kept)
            raise

    def _build(self, config: Config, kept: KeptParts) -> Parts:
        identity = dataclasses.replace(self._identity, device=config.device or self._identity.device)
        link = None
        if config.mqtt.url:
            link = kept.get(
                "link",
                (config.mqtt, identity.device, config.outputs.home_assistant),  # the last has a subscription
                partial(Link, config.mqtt, identity.device),
                start=lambda link: link.start(_BROKER_PATIENCE_SECONDS),
                close=Link.close,
            )
        sources = {camera.name: self._source(camera, kept) for camera in config.cameras}
        context = RunContext(identity, self.live, link, self.state_dir, config.left_out, config.shapes_lost, self.owner)
        cameras = [
            CameraContext(c.name, PeopleCounter(c.counting), sources[c.name].fps, c.capture.source, c.outputs)
            for c in config.cameras
        ]
        check_outputs(config.outputs, context, cameras)
        running = config.detectors, config.budget, len(cameras)
        runner = kept.get("runner", running, partial(Runner, *running))
        build = partial(self._build_pipelines, config, sources, runner)
        updates = kept.get(
            "artifact",
            config.artifact,
            partial(self._first_artifact, config, runner, build),
            close=lambda updates: updates.close(crashed=self._crashed),
        )
        pipelines = updates.running.pipelines
        if self._started and updates is self.parts.updates:
            pipelines = build(updates.running.loaded, self._unchanged_pipelines(config, sources))
        return Parts(config, kept, context, sources, cameras, runner, updates, pipelines, self._clips(config, kept))

    def _clips(self, config: Config, kept: KeptParts) -> ClipStore | None:
        """The keeper is started without consent too, to remove what was kept while there was."""
        if not (self.state_dir and self.live):
            return None
        build = partial(ClipKeeper, self.state_dir, config.clips, self._sightings)
        keeper = kept.get("clips", config.clips, build, start=ClipKeeper.start, close=ClipKeeper.close)
        return keeper.store if config.clips.enabled else None

    def _sightings(self) -> list[Sighting]:
        return [sighting for loop in self.loops.values() if (sighting := loop.sighting())]

    def _source(self, camera: CameraConfig, kept: KeptParts) -> Source:
        settings = msgspec.structs.replace(camera.capture, realtime=self.live)
        with camera.named_in_errors():
            source = kept.get(
                ("source", camera.name),
                settings,
                partial(open_source, settings),
                start=lambda source: source.start(),
                close=lambda source: source.close(),
            )
        if camera.name and isinstance(source, Camera):
            source.name = camera.name  # a recorder's cameras all have its address
        return source

    def _first_artifact(
        self, config: Config, runner: Runner, build: Callable[[Loaded], Sequence[Pipeline]]
    ) -> ArtifactUpdates:
        updater = None
        if slots := self._slots(config):
            updater = Updater(slots, build)
            try:
                first = updater.first()
            except BaseException as error:
                updater.close(crashed=_is_crash(error))
                raise
        else:
            first = ReadyArtifact(loaded := active_artifact(config.artifact, config.state_dir), build(loaded))
        return ArtifactUpdates(first, runner, config.flashing.trial_seconds, self.reporter, updater)

    def _slots(self, config: Config) -> Slots | None:
        return Slots(self.state_dir) if self.state_dir and self.live and not config.artifact else None

    def _unchanged_pipelines(self, config: Config, sources: dict[str | None, Source]) -> dict[str | None, Pipeline]:
        def needs(config: Config, sources: dict[str | None, Source]) -> dict[str | None, object]:
            return {c.name: (c.selection, sources[c.name], config.detectors) for c in config.cameras}

        old, new = needs(self.parts.config, self.parts.sources), needs(config, sources)
        running = zip(old, self.parts.updates.running.pipelines, strict=True)
        return {name: pipeline for name, pipeline in running if old[name] == new.get(name)}

    def _build_pipelines(
        self,
        config: Config,
        sources: dict[str | None, Source],
        runner: Runner,
        loaded: Loaded,
        unchanged: dict[str | None, Pipeline] | None = None,
    ) -> list[Pipeline]:
        """A camera's tracker outlives its pipelines, so its tracks go on."""
        artifact, pipelines = loaded.artifact, dict(unchanged or {})
        check_runnable(artifact.families)
        if wanting := [camera for camera in config.cameras if camera.name not in pipelines]:
            matcher = SceneMatcher(artifact.scene)
        for camera in wanting:
            tracker = self._trackers.setdefault(camera.name, Tracker())
            with camera.named_in_errors():
                pipelines[camera.name] = build_pipeline(
                    artifact, camera.selection, sources[camera.name], runner, tracker=tracker, matcher=matcher
                )
        return [pipelines[camera.name] for camera in config.cameras]

    def _wire(self, parts: Parts) -> tuple[list[CameraLoop], Shared]:
        """While no camera's loop runs."""
        config, runner, updates = parts.config, parts.runner, parts.updates
        going_on = {name: loop for name, loop in self.loops.items() if loop.source is parts.sources.get(name)}
        for name in self.loops.keys() - going_on.keys():
            self.loops[name].end_tracks()
        self.reporter.open(config, parts.context, parts.cameras)
        if remote := self._remote(parts):
            self.on_remote(remote)
        self.remote = remote
        if parts.context.link and self.live:
            serve_hubs(parts.context.link, parts.context.identity, config, self.reporter.store)
        build = partial(self._build_pipelines, config, parts.sources, runner)
        updates.rewire(parts.pipelines, build, runner, config.flashing.trial_seconds, self.remote)
        turns = Turns(Scheduler([camera.priority for camera in config.cameras]), runner.pacer, rests=self.live)
        shared = Shared(runner, turns, updates)
        loops = {}
        for number, camera in enumerate(config.cameras):
            name, reporter = camera.name, self.reporter.cameras[number]
            loops[name] = going_on.get(name) or CameraLoop(name, parts.sources[name], reporter)
            loops[name].wire(number, camera.priority, self._health(camera, parts.kept), shared)
        self.parts, self.loops = parts, loops
        return list(loops.values()), shared

    def _health(self, camera: CameraConfig, kept: KeptParts) -> HealthCheck:
        folder = self.reporter.store.folder_of(camera.name)
        own = camera.capture.camera
        health = kept.get(
            ("health", camera.name),
            (folder, camera.capture.source, own.rotate, own.flip, own.ignore_faults, own.frozen_after),
            partial(HealthCheck, camera.name, camera.capture, camera.counting, folder),
        )
        health.redraw(camera.capture, camera.counting)
        return health

    def _remote(self, parts: Parts) -> "RemoteCommands | None":
        config, link, self._device_key = parts.config, parts.context.link, None
        if link is None:
            return None
        from sceneshift.protocol.signatures import public_key_text
        from sceneshift.updates.clips.lending import lend_clips
        from sceneshift.updates.remote import RemoteCommands

        remote = parts.kept.get(
            "remote",
            (link, config.flashing, config.probing, config.artifact),
            partial(RemoteCommands, config.flashing, config.probing, parts.context.identity, link, self._slots(config)),
            close=RemoteCommands.close,
        )
        lend_clips(parts.clips, remote, link)
        with contextlib.suppress(OSError):  # a pull says why it cannot be made
            self._device_key = public_key_text(parts.clips.key) if parts.clips else None
        return remote

    def _more_status(self) -> Message:
        link = self.parts.context.link
        about = {"mqtt": link.report() if link else None, "release": RELEASE, "config": self.parts.config.hash}
        clips = len(self.parts.clips.clips) if self.parts.clips else None
        return about | {"clips": clips, "device_key": self._device_key} | self.config_status()

    def _close(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._crashed = error is not None and _is_crash(error)
        with contextlib.closing(self._kept):
            self.reporter.close()


def _is_crash(error: BaseException) -> bool:
    """A bad setting, a full disk or a hung driver is no fault of an artifact on trial."""
    return not isinstance(error, BadInput | OSError)


def _is_camera(camera: CameraConfig) -> bool:
    return names_camera(camera.capture.source or "")


def _state_dir_of(config: Config, *, live: bool) -> Path | None:
    """A run on files keeps no state unless it is asked to, so any number of them can go at once."""
    takes_changes = config.flashing.trusted_keys or config.outputs.live_view.allow_changes
    if config.state_dir or any(map(_is_camera, config.cameras)) or (live and takes_changes):
        return state_directory(config.state_dir)
    return None
