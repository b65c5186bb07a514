"""One camera's loop, on a thread of its own: its turn, its newest frame, its pipeline, its outputs."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from sceneshift.camera_health.monitor import EXPLANATIONS
from sceneshift.capture.source import Source
from sceneshift.errors import BadInput
from sceneshift.health.notify import under_systemd
from sceneshift.health.status import CameraMeter
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.pipeline.steps import follow_up, track_frame
from sceneshift.protocol.messages import Message
from sceneshift.runner.runner import Runner
from sceneshift.runtime.health_check import HealthCheck
from sceneshift.runtime.reporter import Reporter
from sceneshift.runtime.turns import Turns
from sceneshift.runtime.updates import ArtifactUpdates
from sceneshift.updates.clips.keeper import Sighting
from sceneshift.values import Frame, Result

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_TURN_SECONDS = 0.5  # of waiting for one, before the camera's state is looked at again
_RETRY_SECONDS = 1.0
_HUNG_SECONDS = 3.0


@dataclass(frozen=True)
class Shared:
    """What the cameras have in common."""

    runner: Runner
    turns: Turns
    updates: ArtifactUpdates


class CameraLoop:
    """It lasts as long as its source. `wire` gives it the rest, before it runs and again for each changed config."""

    def __init__(self, name: str | None, source: Source, reporter: Reporter) -> None:
        self.name, self.source, self.reporter = name, source, reporter
        self._meter = CameraMeter()
        self._label = f"camera {name}: " if name else ""
        # A journal is kept on the card, and switches never end. They are still events.
        self._switch_level = logging.DEBUG if under_systemd() else logging.INFO
        self._lost = self._warned_of_cap = False
        self._awaits_frame = source.live  # the latest turn found none
        self._outages = 0
        self._alive_at = time.monotonic()
        self._logged: set[type] = set()
        self.failure: Exception | None = None  # since the last frame that went through

    def wire(self, number: int, priority: int, health: HealthCheck, shared: Shared) -> None:
        self._number, self._priority, self.health = number, priority, health
        self._runner, self._turns, self._updates = shared.runner, shared.turns, shared.updates

    @property
    def delivering(self) -> bool:
        """Frames go through its pipeline, whatever they show."""
        return not (self._lost or self.failure) and self.source.state == "ok"

    @property
    def hung(self) -> bool:
        return not self.source.finished and time.monotonic() - self._alive_at > _HUNG_SECONDS

    def run(self, stop: threading.Event, tell: Callable[[], None]) -> None:
        """`tell` is called when the camera's state has changed. The service decides whether a failure ends the run."""
        while not stop.is_set() and not self.source.finished:
            self._alive_at = time.monotonic()
            try:
                self._step()
            except Exception as error:  # noqa: BLE001  one camera's failure must not stop the others
                self._turns.end(self._number)
                self.failure = error
                tell()
                if stop.wait(_RETRY_SECONDS):
                    return
                self._log_failure(error)
            if not self._lost and (self.failure or self.source.state != "ok"):
                self._note_lost(tell)
        self._turns.end(self._number)
        if self.source.finished:
            self.failure = None
            self._turns.withdraw(self._number)
            self.reporter.end_tracks()

    def status(self) -> Message:
        pipeline, (state, problem) = self._pipeline, self._state()
        status = self._meter.status(pipeline.selector) | {
            "idle": pipeline.idle,
            "view": "door" if pipeline.view.door else "street",
            "turned": -90 * pipeline.view.turns % 360,
            "camera": state,
            "camera_error": problem,
            "camera_outages": self._outages,
            "source_fps": round(self.source.fps, 1),
            "source_size": list(self.source.size),
        }
        status |= self.reporter.about_counting(state, problem)
        if self.name:
            status |= {"priority": self._priority} | self._turns.report(self._number)
            # The selector knows only the share of the camera's latest frame.
            status["over_budget"] = status["yielding"] or (status["over_budget"] and state == "ok")
        return status

    def end_tracks(self, *, pause: bool = True) -> None:
        self._pipeline.end_tracks()
        self._updates.pause(self._number)
        self.reporter.camera_lost(pause=pause)

    def sighting(self) -> Sighting | None:
        """From any thread. A camera that has been moved shows just the kind of view that a new design needs."""
        ready = self._updates.running
        for pipeline in ready.pipelines[self._number : self._number + 1]:  # none while a reload removes the camera
            if self._state()[0] in ("ok", "moved") and not pipeline.idle:
                return Sighting(self.name, self.source, ready.loaded.id, pipeline.selector.strangeness)
        return None

    def summary(self) -> str:
        return self._label + self._meter.summary()

    @property
    def _pipeline(self) -> Pipeline:
        return self._updates.running.pipelines[self._number]

    def _state(self) -> tuple[str, str | None]:
        if failure := self.failure:
            return "lost", _in_words(failure)
        if self.name and self.source.finished:
            return "ended", None
        if self.source.state == "ok" and (fault := self.health.fault):
            return fault, EXPLANATIONS[fault]
        return self.source.state, self.source.problem

    def _step(self) -> None:
        """The turn comes first where it can, so that no frame grows old while its camera waits."""
        self._updates.between_frames()
        if not self._updates.usable:
            self._turns.end(self._number)
            time.sleep(_POLL_SECONDS)
            return
        frame = self.source.read(_POLL_SECONDS) if self._awaits_frame else None
        if self._awaits_frame and frame is None:
            return
        self._awaits_frame = False
        if not self._turns.take(self._number, self._pipeline.selector.budget_fps, _TURN_SECONDS):
            return
        if frame is None or time.monotonic() - frame.captured > 1 / self.source.fps:
            frame = self.source.read(0) or frame
        if frame:
            self._process(frame)
        else:
            self._awaits_frame = self.source.live
            self._turns.end(self._number)

    def _process(self, frame: Frame) -> None:
        live, ready = self.source.live, self._updates.running
        pipeline = ready.pipelines[self._number]
        began = frame.captured if live else time.monotonic()
        if live:
            pipeline.selector.source_fps = self.source.fps
            pipeline.selector.duty = self._turns.share_for(self._number, pipeline.selector)
        pipeline.count_at(self.health.places, self.health.masks)
        pipeline.recall(self.health.viewpoint.latest)
        try:
            result = track_frame(pipeline, self._runner, frame)
        except Exception as error:
            if self._updates.fails_trial(ready, error):
                return
            raise
        self.source.expect(pipeline.demand)
        self._lost = False
        self.health.counted(self.reporter.frame(result, self.health.update(result, pipeline.thumbnail)))
        self._meter.count(result, time.monotonic() - began)
        self._log_news(result)
        if result.detected:
            self._turns.observe(self._number, len(result.tracks), idle=pipeline.idle)
        try:
            follow_up(pipeline, self._runner)
        except Exception as error:
            if not self._updates.fails_trial(ready, error):
                raise
        if result.tracks and (viewpoint := pipeline.viewpoint):
            self.health.viewpoint.note(frame.captured, viewpoint)
        self._updates.count(ready, self._number, result)
        self.failure = None

    def _log_news(self, result: Result) -> None:
        frame = f"{self._label}frame {result.frame.number}"
        if result.capped and not self._warned_of_cap:
            self._warned_of_cap = True
            log.warning("%s has more people than the detector's limit; the faintest are left out", frame)
        for switch in result.switches:
            log.log(self._switch_level, "%s: %s, %s: %s", frame, switch.combo, switch.reason, switch.detail)

    def _log_failure(self, error: Exception) -> None:
        if type(error) not in self._logged:
            self._logged.add(type(error))
            trace = None if isinstance(error, BadInput | OSError) else error
            log.warning("%s%s. The other cameras go on", self._label, _in_words(error), exc_info=trace)

    def _note_lost(self, tell: Callable[[], None]) -> None:
        """No tracks message goes out until the camera is back: an empty one would claim an empty scene."""
        self._lost = True
        self._turns.withdraw(self._number)
        self.end_tracks(pause=not (outage := self.failure or self.source.state != "waiting"))
        if outage:
            self._outages += 1
            tell()


def _in_words(error: Exception) -> str:
    """A library's own text may repeat a camera's address and password."""
    known = isinstance(error, BadInput | OSError)
    return " ".join(str(error).split()) if known else f"an unexpected {type(error).__name__}"
