"""Turns results into messages and gives them to every configured destination."""

import contextlib
import dataclasses
import itertools
import logging
from pathlib import Path

from agent.capture.source import Source
from agent.clock import unix_time
from agent.config import Config
from agent.identity import Identity
from agent.mqtt.link import Link
from agent.outputs.counting.census import Census, Counts
from agent.outputs.counting.tallies import Event
from agent.outputs.destinations import open_sinks
from agent.outputs.messages import Message, heading, tracks_message
from agent.values import Result

log = logging.getLogger(__name__)


class Outputs:
    def __init__(
        self, config: Config, identity: Identity, source: Source, link: Link | None, state_dir: Path | None
    ) -> None:
        self._identity = identity
        self._live = source.live
        self._sequence = itertools.count(1)
        self._census = Census(config)
        self._counts: Counts | None = None
        self._stamp = 0.0  # of the latest frame
        self._sinks = open_sinks(config, identity, source, link, state_dir, self._census)

    def frame(self, result: Result) -> None:
        """While a camera idles, only the frames that a detector saw get a message. Any frame may bring a switch."""
        self._stamp, events = result.frame.stamp, list[Event]()
        if result.detected or not self._live:
            result, events = self._census.see(result)
            self._share_counts(self._stamp)
            message = tracks_message(self._identity, result)
            for sink in self._sinks:
                sink.frame(result, message)
        for switch in result.switches:
            self.event("switch", dataclasses.asdict(switch) | {"scenario": result.scenario}, self._stamp)
        self._tell(events, self._stamp)

    def status(self, fields: Message) -> None:
        """Called about once a second, with or without frames."""
        message = heading(self._identity) | fields
        for sink in self._sinks:
            sink.status(message)

    def event(self, kind: str, fields: Message, stamp: float | None = None) -> None:
        seq = next(self._sequence)
        stamp = self._now() if stamp is None else stamp
        numbering = {"time": round(stamp, 4), "seq": seq, "id": f"{self._identity.run}-{seq}", "type": kind}
        message = heading(self._identity) | numbering | fields
        for sink in self._sinks:
            sink.event(message)

    def camera_lost(self) -> None:
        """Every track has ended, and nothing is known of the scene until the next frame."""
        self._tell(self._census.end_all("camera"), self._now())
        self._share_counts(self._now())

    def close(self) -> None:
        with contextlib.ExitStack() as closing:  # one that fails must not keep the others open
            for sink in self._sinks:
                closing.callback(sink.close)
            self._tell(self._census.end_all("shutdown"), self._now())
            if self._counts:
                # The last occupancy stands, as after a crash: `availability` says whether it is current.
                self._share_counts(self._now(), dataclasses.replace(self._counts, lines=self._census.counts().lines))
                self._log_totals(self._counts)

    def _now(self) -> float:
        return unix_time() if self._live else self._stamp

    def _tell(self, events: list[Event], stamp: float) -> None:
        for kind, fields in events:
            self.event(kind, fields, stamp)

    def _share_counts(self, stamp: float, counts: Counts | None = None) -> None:
        counts = counts or self._census.counts()
        if counts != self._counts:
            self._counts = counts
            for sink in self._sinks:
                sink.counts(counts, stamp)

    @staticmethod
    def _log_totals(counts: Counts) -> None:
        for name, (_, entries) in counts.zones.items():
            log.info("zone %s: %d entered", name, entries)
        for name, (inward, outward) in counts.lines.items():
            log.info("line %s: %d in, %d out", name, inward, outward)
