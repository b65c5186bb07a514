"""All that follows the pipeline: counts each result's people, and hands tracks, counts and events to the outputs."""

import dataclasses
import logging

from sceneshift.counting.counter import Counts, PeopleCounter
from sceneshift.counting.settings import CountingSettings
from sceneshift.counting.tallies import Event
from sceneshift.messages.fields import Message
from sceneshift.outputs.context import RunContext
from sceneshift.outputs.destinations import open_sinks
from sceneshift.outputs.fanout import Outputs
from sceneshift.outputs.settings import OutputSettings
from sceneshift.values import Result
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, counting: CountingSettings, outputs: OutputSettings, context: RunContext) -> None:
        self._live = context.live
        self._counter = PeopleCounter(counting)
        self._counts: Counts | None = None
        self._stamp = 0.0  # of the latest frame
        self._outputs = Outputs(context.identity, open_sinks(outputs, context, self._counter))

    def frame(self, result: Result) -> None:
        """While a camera idles, only the frames that a detector saw get a message. Any frame may bring a switch."""
        self._stamp, events = result.frame.stamp, list[Event]()
        if result.detected or not self._live:
            result, events = self._counter.update(result)
            self._send_counts(self._counter.counts(), self._stamp)
            self._outputs.tracks(result)
        switches = [
            ("switch", dataclasses.asdict(switch) | {"scenario": result.scenario}) for switch in result.switches
        ]
        self._send_events(switches + events, self._stamp)

    def status(self, fields: Message) -> None:
        """Called about once a second, with or without frames."""
        self._outputs.status(fields)

    def event(self, kind: str, fields: Message) -> None:
        self._outputs.event(kind, fields, self._now())

    def camera_lost(self) -> None:
        """Every track has ended, and nothing is known of the scene until the next frame."""
        self._send_events(self._counter.end_all("camera"), self._now())
        self._send_counts(self._counter.counts(), self._now())

    def close(self) -> None:
        try:
            self._send_events(self._counter.end_all("shutdown"), self._now())
            if self._counts:
                # The last occupancy stands, as after a crash: `availability` says whether it is current.
                self._send_counts(dataclasses.replace(self._counts, lines=self._counter.counts().lines), self._now())
                _log_totals(self._counts)
        finally:
            self._outputs.close()

    def _now(self) -> float:
        return unix_time() if self._live else self._stamp

    def _send_events(self, events: list[Event], stamp: float) -> None:
        for kind, fields in events:
            self._outputs.event(kind, fields, stamp)

    def _send_counts(self, counts: Counts, stamp: float) -> None:
        if counts != self._counts:
            self._counts = counts
            self._outputs.counts(counts, stamp)


def _log_totals(counts: Counts) -> None:
    for name, (_, entries) in counts.zones.items():
        log.info("zone %s: %d entered", name, entries)
    for name, (inward, outward) in counts.lines.items():
        log.info("line %s: %d in, %d out", name, inward, outward)
