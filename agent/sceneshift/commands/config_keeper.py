"""Decides which config is in force: the owner's file, under any push that proves itself, under any saved shapes."""

import contextlib
import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from sceneshift.commands.assembly import Agent
from sceneshift.commands.shape_keeper import ShapeKeeper
from sceneshift.config.cameras import Keys
from sceneshift.config.file import build_config, read_keys
from sceneshift.config.fingerprint import config_hash
from sceneshift.config.parts import Config
from sceneshift.config.pushed import WITH_PUSH, check_effect, overlaid, overrides_from, still_standing, takes_pushes
from sceneshift.config.saved_shapes import WITH_SAVED, SavedShapes
from sceneshift.counting.areas import check_areas
from sceneshift.errors import BadInput
from sceneshift.fleet.answers import Answer, Outcome
from sceneshift.fleet.config_ledger import ConfigLedger, Push, read_ledger, write_ledger
from sceneshift.fleet.config_trial import ConfigTrial
from sceneshift.health.local import Reloaded
from sceneshift.messages.fields import Message
from sceneshift.outputs.changes import KINDS, Change, NotNow, Origins, revision_of

if TYPE_CHECKING:
    from sceneshift.fleet.config_order import ConfigOrder

log = logging.getLogger(__name__)


class ConfigKeeper:
    """For one thread at a time, but for `status` and `origins`."""

    def __init__(self, agent: Agent, own: Keys, path: Path | None, flags: Mapping[str, Any]) -> None:
        """`own` is what the owner's file held when it was last accepted. Pushes and rollbacks do not read it again."""
        self._agent, self._own, self._path, self._flags = agent, own, path, flags
        self._folder = agent.state_dir if agent.live else None
        self._ledger = read_ledger(self._folder) if self._folder else ConfigLedger()
        own_state_dir = bool(build_config(own, path, flags).state_dir)
        self._shapes = ShapeKeeper(self._folder, path, own_state_dir=own_state_dir)
        self._error: str | None = None
        self.trial: ConfigTrial | None = None

    def start(self) -> None:
        """Pushes that cannot be started are undone only once something can, since the owner's file may be at fault."""
        if not takes_pushes(self._own):
            self._start_with(None)
            self._follow_shapes()
            return
        stored = ledger = _standing(self._ledger, self._own)
        if ledger.trial and ledger.running:
            ledger = ledger.without_current("the agent crashed, was killed or lost power during its trial")
        elif ledger.trial and not self._note(replace(ledger, running=True)):
            ledger = ledger.without_current("the state directory cannot be written")
        while True:
            try:
                self._start_with(ledger.current)
                break
            except (BadInput, OSError) as error:
                if not ledger.current:
                    self._note(stored)
                    raise
                ledger = ledger.without_current(f"it could not be started: {in_words(error)}")
        self._note(replace(ledger, running=bool(ledger.trial)))
        self._follow_shapes()
        if ledger.current != stored.current:
            self._announce_rollback(self._running.hash)
        if ledger.trial:
            self._begin_trial()

    def close(self) -> None:
        """For a stop in good order, after which a trial begins anew."""
        if self.trial:
            self._note(replace(self._ledger, running=False))

    def status(self) -> Message:
        ledger, trial, pushed = self._ledger, self.trial, None
        if ledger.current and takes_pushes(self._own):
            progress = {"seconds": round(trial.seconds, 1), "needed": trial.needed} if trial else None
            pushed = {"id": ledger.current.id, "trial": progress}
        undone = msgspec.to_builtins(ledger.rolled_back)
        about = {"config_error": self._error, "pushed_config": pushed, "config_rolled_back": undone}
        return about | {"saved_shapes": self._shapes.in_force}

    def origins(self, camera: str | None) -> Origins:
        own, push, saved = self._own, self._push, self._shapes.saved.of(camera)
        table: Keys = next((table for table in own.get("cameras", ()) if table["name"] == camera), {})
        overridden = {(each.camera, each.key.partition(".")[0]) for each in push.overrides} if push else set()
        standing = [kind for kind in KINDS if (f"{camera}/{kind}" if camera else kind) in self._shapes.in_force]
        pushed = [k for k in KINDS if (camera, k) in overridden or ((None, k) in overridden and k not in table)]
        pushed = [kind for kind in pushed if kind not in standing]
        return Origins(saved=standing, pushed=pushed, replaced=saved.replaced, can_undo=bool(saved.earlier))

    def change_shapes(self, camera: str | None, change: Change) -> None:
        before = self._running
        counting = next((each.counting for each in before.cameras if each.name == camera), None)
        if counting is None or not before.outputs.live_view.allow_changes:
            raise NotNow("the config has just changed, and no longer allows this")
        if change.revision != revision_of(counting):
            raise NotNow("the shapes on the device have changed since this page last saw them")
        if self.trial:
            raise NotNow("a pushed config is on trial; try again when that is over")
        saved = self._shapes.changed(camera, change, _keys(self._own, self._push))
        try:
            changed = self._take_up(self._config(self._own, self._push, saved), lambda: self._shapes.store(saved))
        except BadInput as error:
            raise BadInput(str(error).removeprefix(f"{WITH_SAVED}: ")) from error
        self._follow_shapes()
        if changed:
            done = {"save": "were saved", "undo": "were put back", "drop": "were dropped"}[change.action]
            detail = f"shapes {f'of camera {camera!r} ' if camera else ''}{done} in the live view"
            log.info("%s, and config %s is in force", detail, self._running.hash)
            self._announce("saved", before.hash, detail)

    def reload(self, *, drop_pushed: bool = False, drop_saved: bool = False) -> Reloaded:
        assert self._path
        before, ledger, saved = self._running, self._ledger, self._shapes.saved

        def store() -> None:
            self._save(ledger)
            self._shapes.store(saved)

        try:
            own = read_keys(self._path)
            if drop_pushed or not (takes_pushes(own) and takes_pushes(self._own)):
                ledger = ConfigLedger(serial=ledger.serial)
            ledger = _standing(ledger, own)
            if drop_saved:
                saved = saved.dropped(own)
            config = self._config(own, ledger.current, saved)
            changed = self._take_up(config, store)
        except Exception as error:  # noqa: BLE001  no config may stop an agent that is counting
            self._error = in_words(error)
            if isinstance(error, BadInput) and self._error.startswith(WITH_PUSH):
                self._error += "; `reload --drop-pushed` goes by the file alone"
            elif self._error.startswith(WITH_SAVED):
                self._error += "; `reload --drop-saved` goes by the config's shapes"
            log.warning("the config is refused, and the old one stays: %s", self._error)
            self._announce("refused", before.hash, self._error)
            return Reloaded(error=self._error)
        self._own, self._error, self.trial = own, None, self.trial if ledger.trial else None
        had_saved = self._follow_shapes()
        if changed:
            log.info("config %s is in force", config.hash)
            self._announce("reloaded", before.hash, "")
        pushed = sorted({override.key for override in ledger.current.overrides}) if ledger.current else []
        in_force = self._shapes.in_force
        replaced = [] if drop_saved else [name for name in had_saved if name not in in_force]
        return Reloaded(config=config.hash, changed=changed, pushed=pushed, saved=in_force, replaced=replaced)

    def take_push(self, order: "ConfigOrder", answer: Callable[[Answer], None]) -> None:
        """The answer is given before the change, which may take the broker away."""
        ledger, before, push_id = self._ledger, self._running, config_hash(order.keys)
        if ledger.current and (ledger.current.id, ledger.current.serial) == (push_id, order.serial):
            answer(Answer("staged" if ledger.trial else "unchanged", "it has this config already", push_id))
            return
        from sceneshift.fleet.signatures import check_serial

        check_serial(order.serial, ledger.serial)
        # First, so that not even one that is refused, or that brings the agent down, can come a second time.
        self._save(ledger := replace(ledger, serial=order.serial))
        push = Push(id=push_id, serial=order.serial, overrides=overrides_from(order.keys, self._own))
        config = self._config(self._own, push)
        if config == before and config.hash == before.hash and not ledger.trial:
            self._save(ConfigLedger(serial=order.serial, proven=push))
            warnings = self._warnings(push)
            self._follow_shapes()
            answer(Answer("unchanged", "; ".join(["it has these settings already", *warnings]), push_id))
            return
        push = replace(push, excused=self._excused(config))

        def stage() -> None:
            self._save(replace(ledger, trial=push, running=True, rolled_back=None))
            answer(Answer("staged", "; ".join(self._warnings(push)), push_id))

        self._take_up(config, stage)
        self._follow_shapes()
        if ledger.trial and ledger.trial.id != push_id:
            self._publish("rolled_back", ledger.trial.id, "another push has taken its place")
        self._begin_trial()
        log.info("pushed config %s is on trial", push_id)
        self._announce("pushed", before.hash, f"{push_id} is on trial")

    def follow_trial(self) -> None:
        """Call a few times a second while there is one."""
        trial, push, link = self.trial, self._ledger.trial, self._agent.parts.context.link
        assert trial and push
        blind = [name for name, loop in self._agent.loops.items() if not (loop.delivering or name in push.excused)]
        fault = None
        if blind:
            fault = f"camera {blind[0]!r} gave no frames" if blind[0] else "the camera gave no frames"
        elif link and not link.connected:
            fault = "the broker could not be reached"
        elif link and not trial.heard:
            fault = "the broker did not accept the device's messages"
            if not trial.announced:
                trial.announced = True
                self._publish("running", push.id, "on trial", lambda: setattr(trial, "heard", True))
        trial.observe(fault, time.monotonic())
        if trial.failure:
            before = self._running.hash
            self._note(self._ledger.without_current(trial.failure))
            self.trial = None
            self._go_back()
            self._follow_shapes()
            self._announce_rollback(before)
        elif trial.passed and not fault:
            with contextlib.suppress(OSError):  # it then stays on trial, as the disk has it
                self._save(ConfigLedger(serial=self._ledger.serial, proven=push))
                self.trial = None
                self._follow_shapes()
                log.info("pushed config %s has passed its trial", push.id)
                self._announce("confirmed", self._running.hash, f"{push.id} has passed its trial")
                self._publish("confirmed", push.id, "it has passed its trial")

    @property
    def _running(self) -> Config:
        return self._agent.parts.config

    @property
    def _push(self) -> Push | None:
        return self._ledger.current if takes_pushes(self._own) else None

    def _config(self, own: Keys, push: Push | None, saved: SavedShapes | None = None) -> Config:
        plain = build_config(own, self._path, self._flags)
        keys, saved = _keys(own, push), saved or self._shapes.saved
        config = build_config(saved.laid_over(keys), self._path, self._flags)
        check_effect(config, plain)
        if any(camera.standing(keys).keys() & {"lines"} for camera in saved.cameras):
            try:
                check_areas(config.outputs.areas, {c.name: [e.name for e in c.counting.lines] for c in config.cameras})
            except BadInput as error:  # or the owner would be told that a line in their file is not there
                raise BadInput(f"{WITH_SAVED}: {error}") from error
        return config

    def _start_with(self, push: Push | None) -> None:
        """Saved shapes that do not go with the config give way, since only a running agent could drop them."""
        keys, saved = _keys(self._own, push), self._shapes.saved
        try:
            self._agent.start(self._config(self._own, push))
        except BadInput as error:
            if not saved.in_force(keys):
                raise
            self._agent.start(self._config(self._own, push, rest := saved.settled(keys, give_way=True)))
            self._shapes.set_aside(rest, in_words(error))

    def _follow_shapes(self) -> list[str]:
        """Returns those that were in force."""
        before, push = self._shapes.in_force, self._push
        self._shapes.follow(_keys(self._own, push), for_good=not (push and self._ledger.trial))
        return before

    def _warnings(self, push: Push) -> list[str]:
        flagged = sorted({each.key for each in push.overrides if self._flags.get(each.key) is not None})
        warnings = [f"warning: a flag overrides `{key}`" for key in flagged]
        staying = self._shapes.saved.in_force(_keys(self._own, push))
        if going := [name for name in self._shapes.in_force if name not in staying]:
            warnings.append(f"warning: it replaces the {', '.join(going)} saved in the live view")
        if staying:
            warnings.append(f"the {', '.join(staying)} saved in the live view stay in force")
        return warnings

    def _take_up(self, config: Config, before: Callable[[], None]) -> bool:
        if changed := (config, config.hash) != (self._running, self._running.hash):
            self._agent.change(config, before)
        else:
            before()
        return changed

    def _go_back(self) -> None:
        """If even that fails the thread dies, and the restart finds what can run."""
        self._take_up(self._config(self._own, self._ledger.proven), lambda: None)

    def _excused(self, config: Config) -> list[str | None]:
        """One dead camera must not bar every push to its device."""
        trusted = {camera.name: camera.capture for camera in self._config(self._own, self._ledger.proven).cameras}
        same = [camera.name for camera in config.cameras if trusted.get(camera.name) == camera.capture]
        running = {camera.name: camera.capture for camera in self._running.cameras}
        return [name for name in same if running.get(name) == trusted[name] and not self._agent.loops[name].delivering]

    def _begin_trial(self) -> None:
        self.trial = ConfigTrial(self._running.flashing.trial_seconds, time.monotonic())

    def _save(self, ledger: ConfigLedger) -> None:
        if ledger != self._ledger and self._folder:
            write_ledger(self._folder, ledger)
        self._ledger = ledger

    def _note(self, ledger: ConfigLedger) -> bool:
        """For what holds even if it cannot be written. The next start then finds the trial's mark, and undoes it."""
        try:
            self._save(ledger)
        except OSError as error:
            log.warning("the pushed config's ledger cannot be written: %s", error)
            self._ledger = ledger
            return False
        return True

    def _announce_rollback(self, previous: str) -> None:
        undone = self._ledger.rolled_back
        assert undone
        log.warning("pushed config %s is rolled back: %s", undone.id, undone.reason)
        self._announce("rolled_back", previous, f"{undone.id}: {undone.reason}")
        self._publish("rolled_back", undone.id, undone.reason)

    def _announce(self, change: str, previous: str, detail: str) -> None:
        fields = {"change": change, "config": self._running.hash, "previous": previous, "detail": detail}
        self._agent.service.announce("config", fields)

    def _publish(self, outcome: Outcome, push: str, detail: str, delivered: Callable[[], None] | None = None) -> None:
        if self._agent.remote:
            self._agent.remote.publish_result(outcome, push, detail, delivered)


def in_words(error: Exception) -> str:
    """A library's own text may repeat a camera's address and password."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    known = isinstance(error, BadInput | OSError)
    return " ".join(str(error).split())[:600] if known else f"the agent failed on it with {type(error).__name__}"


def _keys(own: Keys, push: Push | None) -> Keys:
    return overlaid(own, push.overrides) if push else own


def _standing(ledger: ConfigLedger, own: Keys) -> ConfigLedger:
    def standing(push: Push | None) -> Push | None:
        return push and replace(push, overrides=still_standing(push.overrides, own))

    return replace(ledger, proven=standing(ledger.proven), trial=standing(ledger.trial))
