"""The agent's main loop: newest frame, pipeline, outputs."""

import logging
import threading
import time

from agent.artifact.file import Loaded
from agent.capture.source import Source
from agent.config import Config
from agent.health.status import Meter
from agent.health.thermal import Thermometer
from agent.outputs.fanout import Outputs
from agent.pipeline import Pipeline
from agent.selection.pacing import Pacer
from agent.values import Frame

log = logging.getLogger(__name__)

_STATUS_SECONDS = 1.0
_POLL_SECONDS = 0.2


class Service:
    def __init__(self, config: Config, loaded: Loaded, pipeline: Pipeline, source: Source, outputs: Outputs) -> None:
        self._loaded = loaded
        self._pipeline = pipeline
        self._source = source
        self._outputs = outputs
        self._pacer = Pacer(config, Thermometer())
        self._meter = Meter()

    def run(self, stop: threading.Event) -> None:
        self._source.start()
        next_status = time.monotonic() + _STATUS_SECONDS
        while not stop.is_set() and not self._source.finished:
            if self._source.live and (rest := self._pipeline.rest_until - time.monotonic()) > 0:
                stop.wait(min(rest, _POLL_SECONDS))
            elif frame := self._source.read(_POLL_SECONDS):
                self._process(frame)
            if time.monotonic() >= next_status:
                next_status = time.monotonic() + _STATUS_SECONDS
                self._report()
        self._report()
        log.info("%s", self._meter.summary())

    def _process(self, frame: Frame) -> None:
        live, pipeline = self._source.live, self._pipeline
        began = frame.captured if live else time.monotonic()
        self._pacer.work_begins()
        if live:
            pipeline.selector.duty, pipeline.selector.source_fps = self._pacer.duty, self._source.fps
        result = pipeline.step(frame)
        if result.detected or not live:
            self._outputs.frame(result)
        self._meter.count(result, time.monotonic() - began)
        for switch in result.switches:
            log.info("frame %d: %s, %s: %s", frame.number, switch.combo, switch.reason, switch.detail)
        pipeline.reflect(frame)
        self._pacer.work_ends()

    def _report(self) -> None:
        self._pacer.read_temperature()
        self._outputs.status(
            self._meter.status(self._pipeline.selector)
            | {
                "artifact": self._loaded.id,
                "idle": self._pipeline.idle,
                "temperature": self._pacer.celsius,
                "limited_by": self._pacer.limited_by,
                "camera": self._source.state,
            }
        )
