"""The agent's main loop: newest frame, pipeline, outputs."""

import logging
import threading
import time
from collections.abc import Callable

from sceneshift.capture.source import Source
from sceneshift.health.notify import notify, under_systemd
from sceneshift.health.status import StatusMeter
from sceneshift.health.thermal import Thermometer
from sceneshift.health.timesync import clock_synchronised
from sceneshift.messages.fields import Message
from sceneshift.pipeline.steps import follow_up, track_frame
from sceneshift.runner.runner import Runner
from sceneshift.service.reporter import Reporter
from sceneshift.service.updates import ArtifactUpdates
from sceneshift.values import Frame

log = logging.getLogger(__name__)

_STATUS_SECONDS = 1.0
_POLL_SECONDS = 0.1


class Service:
    def __init__(
        self,
        source: Source,
        runner: Runner,
        updates: ArtifactUpdates,
        reporter: Reporter,
        more_status: Callable[[], Message],
    ) -> None:
        """`more_status` gives the fields of `status` that the loop knows nothing of."""
        self._source, self._updates, self._reporter, self._more_status = source, updates, reporter, more_status
        self._runner, self._pacer, self._thermometer = runner, runner.pacer, Thermometer()
        self._pacer.observe_board(self._thermometer.celsius(), 0)
        self._meter = StatusMeter()
        # A journal is kept on the card, and switches never end. They are still events.
        self._switch_level = logging.DEBUG if under_systemd() else logging.INFO
        self._camera_lost = self._warned_of_cap = False
        self._outages = 0
        self._next_status = 0.0
        self.latest_status: Message = {}

    def run(self, stop: threading.Event) -> None:
        self._source.start()
        self._next_status = time.monotonic() + _STATUS_SECONDS
        notify("READY=1")
        while not stop.is_set() and not self._source.finished:
            self._updates.between_frames()
            rest = self._pacer.rest_until - time.monotonic() if self._source.live else 0
            if rest > 0 or not self._updates.usable:
                time.sleep(min(rest, _POLL_SECONDS) if rest > 0 else _POLL_SECONDS)
            elif frame := self._source.read(_POLL_SECONDS):
                self._process(frame)
            if not self._camera_lost and self._source.state != "ok":
                self._note_camera_lost()
            if time.monotonic() >= self._next_status:
                self._report()
        notify("STOPPING=1")
        self._report()
        log.info("%s", self._meter.summary())

    def _process(self, frame: Frame) -> None:
        live, pipeline = self._source.live, self._updates.running.pipeline
        began = frame.captured if live else time.monotonic()
        self._camera_lost = False
        self._pacer.work_begins()
        if live:
            pipeline.selector.duty, pipeline.selector.source_fps = self._pacer.duty, self._source.fps
        try:
            result = track_frame(pipeline, self._runner, frame)
        except Exception as error:
            if self._updates.fails_trial(error):
                return
            raise
        self._reporter.frame(result)
        self._meter.count(result, time.monotonic() - began)
        if result.capped and not self._warned_of_cap:
            self._warned_of_cap = True
            log.warning("frame %d has more people than the detector's limit; the faintest are left out", frame.number)
        for switch in result.switches:
            log.log(
                self._switch_level, "frame %d: %s, %s: %s", frame.number, switch.combo, switch.reason, switch.detail
            )
        try:
            follow_up(pipeline, self._runner)
        except Exception as error:
            if not self._updates.fails_trial(error):
                raise
        self._updates.count(result)
        self._pacer.work_ends()

    def _note_camera_lost(self) -> None:
        """No tracks message goes out until the camera is back: an empty one would claim an empty scene."""
        self._camera_lost = True
        self._updates.running.pipeline.end_tracks()
        self._updates.pause()
        self._reporter.camera_lost()
        if self._source.state != "waiting":
            self._outages += 1
            self._report()

    def _report(self) -> None:
        """The watchdog is fed from here, so a pipeline that hangs starves it and a missing camera does not."""
        self._next_status = time.monotonic() + _STATUS_SECONDS
        pipeline = self._updates.running.pipeline
        status = self._meter.status(pipeline.selector) | self._updates.report() | self._more_status()
        celsius = self._thermometer.celsius()
        self._pacer.observe_board(celsius, self._meter.children.cores)
        status |= {
            "backend": self._runner.backend.name,
            "backend_problem": self._runner.backend.problem,
            "idle": pipeline.idle,
            "temperature": celsius,
            "limited_by": self._pacer.limited_by,
            "camera": self._source.state,
            "camera_error": self._source.problem,
            "camera_outages": self._outages,
            "source_fps": round(self._source.fps, 1),
            "clock_synchronised": clock_synchronised(),
        }
        self.latest_status = status
        self._reporter.status(status)
        if not self._updates.hung:
            notify("WATCHDOG=1", f"STATUS=camera {status['camera']}, {status['fps']:g} fps, {status['combo']}")
