"""The agent's main loop: newest frame, pipeline, outputs."""

import logging
import threading
import time
from collections.abc import Callable

from agent.capture.source import Source
from agent.config import Config
from agent.flashing.succession import Succession
from agent.health.notify import notify, under_systemd
from agent.health.status import Meter
from agent.health.thermal import Thermometer
from agent.health.timesync import clock_synchronised
from agent.outputs.fanout import Outputs
from agent.outputs.messages import Message
from agent.selection.pacing import Pacer
from agent.values import Frame

log = logging.getLogger(__name__)

_STATUS_SECONDS = 1.0
_POLL_SECONDS = 0.1


class Service:
    def __init__(
        self, config: Config, source: Source, succession: Succession, outputs: Outputs, more: Callable[[], Message]
    ) -> None:
        """`more` gives the fields of `status` that the loop knows nothing of."""
        self._source, self._succession, self._outputs, self._more = source, succession, outputs, more
        self._pacer, self._thermometer = Pacer(config), Thermometer()
        self._pacer.observe_board(self._thermometer.celsius(), 0)
        self._meter = Meter()
        # A journal is kept on the card, and switches never end. They are still events.
        self._switch_level = logging.DEBUG if under_systemd() else logging.INFO
        self._blind = self._warned_of_cap = False
        self._outages = 0
        self._next_status = 0.0
        self.latest_status: Message = {}

    def run(self, stop: threading.Event) -> None:
        self._source.start()
        self._next_status = time.monotonic() + _STATUS_SECONDS
        notify("READY=1")
        while not stop.is_set() and not self._source.finished:
            self._succession.between_frames()
            rest = self._pacer.rest_until - time.monotonic() if self._source.live else 0
            if rest > 0 or not self._succession.usable:
                time.sleep(min(rest, _POLL_SECONDS) if rest > 0 else _POLL_SECONDS)
            elif frame := self._source.read(_POLL_SECONDS):
                self._process(frame)
            if not self._blind and self._source.state != "ok":
                self._lose_sight()
            if time.monotonic() >= self._next_status:
                self._report()
        notify("STOPPING=1")
        self._report()
        log.info("%s", self._meter.summary())

    def _process(self, frame: Frame) -> None:
        live, pipeline = self._source.live, self._succession.engine.pipeline
        began = frame.captured if live else time.monotonic()
        self._blind = False
        self._pacer.work_begins()
        if live:
            pipeline.selector.duty, pipeline.selector.source_fps = self._pacer.duty, self._source.fps
        try:
            result = pipeline.step(frame)
        except Exception as error:
            if self._succession.absorbs(error):
                return
            raise
        self._outputs.frame(result)
        self._meter.count(result, time.monotonic() - began)
        if result.capped and not self._warned_of_cap:
            self._warned_of_cap = True
            log.warning("frame %d has more people than the detector's limit; the faintest are left out", frame.number)
        for switch in result.switches:
            log.log(
                self._switch_level, "frame %d: %s, %s: %s", frame.number, switch.combo, switch.reason, switch.detail
            )
        try:
            pipeline.reflect(frame)
        except Exception as error:
            if not self._succession.absorbs(error):
                raise
        self._succession.count(result)
        self._pacer.work_ends()

    def _lose_sight(self) -> None:
        """No tracks message goes out until the camera is back: an empty one would claim an empty scene."""
        self._blind = True
        tracker = self._succession.engine.pipeline.tracker
        tracker.forget_all()
        tracker.take_ended()
        self._succession.pause()
        self._outputs.camera_lost()
        if self._source.state != "waiting":
            self._outages += 1
            self._report()

    def _report(self) -> None:
        """The watchdog is fed from here, so a pipeline that hangs starves it and a missing camera does not."""
        self._next_status = time.monotonic() + _STATUS_SECONDS
        pipeline = self._succession.engine.pipeline
        status = self._meter.status(pipeline.selector) | self._succession.report() | self._more()
        celsius = self._thermometer.celsius()
        self._pacer.observe_board(celsius, self._meter.children.cores)
        status |= {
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
        self._outputs.status(status)
        if not self._succession.hung:
            notify("WATCHDOG=1", f"STATUS=camera {status['camera']}, {status['fps']:g} fps, {status['combo']}")
