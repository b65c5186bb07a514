"""All that follows the pipeline: counts each result's people, and hands tracks, counts and events to the outputs."""

import contextlib
import dataclasses
import logging
from collections.abc import Sequence

from sceneshift.camera_health.monitor import EXPLANATIONS
from sceneshift.counting.counter import Counts
from sceneshift.counting.ground import Floor
from sceneshift.counting.tallies import Event
from sceneshift.messages.fields import Message
from sceneshift.outputs.areas.keeper import AreaKeeper
from sceneshift.outputs.context import CameraContext, RunContext
from sceneshift.outputs.destinations import open_outputs
from sceneshift.outputs.fanout import Fanout, Outputs
from sceneshift.outputs.privacy import Blurring
from sceneshift.outputs.settings import OutputSettings
from sceneshift.values import HEALTHY, Condition, Fault, Result
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)


class DeviceReporter:
    """Opens and closes the outputs, and speaks for the device. Each camera has a `Reporter` in `cameras`."""

    def __init__(self) -> None:
        self._fanout: Fanout | None = None
        self.cameras: list[Reporter] = []
        self.areas = AreaKeeper(self.event)

    def open(self, settings: OutputSettings, context: RunContext, cameras: Sequence[CameraContext]) -> None:
        """Called again for a changed config. A camera that stays then keeps its counter, with the new places."""
        known = {reporter.name: reporter for reporter in self.cameras}
        cameras = [known[camera.name].carry_over(camera) if camera.name in known else camera for camera in cameras]
        self.areas.configure(settings.areas, context)
        self._fanout = open_outputs(settings, context, cameras, self.areas, self._fanout)
        self.cameras = []
        for camera in cameras:
            outputs = self._fanout.cameras[camera.name]
            self.cameras.append(known.get(camera.name) or Reporter(camera, outputs, self.areas, live=context.live))
            self.cameras[-1].speak_through(outputs, blur=settings.privacy.blur)

    def status(self, fields: Message) -> None:
        assert self._fanout
        self._fanout.device.status(fields)

    def event(self, kind: str, fields: Message, stamp: float | None = None) -> None:
        assert self._fanout
        self._fanout.device.event(kind, fields, unix_time() if stamp is None else stamp)

    def close(self) -> None:
        with contextlib.closing(self._fanout) if self._fanout else contextlib.nullcontext():
            for camera in self.cameras:
                camera.end_tracks()
                camera.log_totals()
            self.areas.close()


class Reporter:
    """For one camera. All but `status` is called on that camera's thread."""

    def __init__(self, camera: CameraContext, outputs: Outputs, areas: AreaKeeper, *, live: bool) -> None:
        self.name, self._counter, self._outputs, self._live = camera.name, camera.counter, outputs, live
        self._areas = areas
        self._floor: Floor | None = None
        self._blurring: Blurring | None = None
        self._counts: Counts | None = None
        self._stamp = 0.0  # of the latest frame
        self._fault: Fault | None = None

    def carry_over(self, camera: CameraContext) -> CameraContext:
        self._send_events(self._counter.reconfigure(camera.counter.settings), self._now())
        return dataclasses.replace(camera, counter=self._counter)

    def speak_through(self, outputs: Outputs, *, blur: bool) -> None:
        """New outputs know nothing yet of the counts."""
        counting = self._counter.settings
        self._floor = Floor(counting.ground, counting.rules.height_share) if counting.ground else None
        self._blurring = (self._blurring or Blurring()) if blur else None
        self._outputs, had_counts, self._counts = outputs, self._counts, None
        if had_counts:
            self._send_counts(self._counter.counts(), self._now())

    def frame(self, result: Result, condition: Condition = HEALTHY) -> None:
        """While a camera idles, only the frames that a detector saw get a message. Any frame may bring a switch."""
        self._stamp, events = result.frame.stamp, list[Event]()
        self._counter.observe(condition)
        if condition.fault != self._fault:
            self._announce(condition)
        if result.detected or not self._live:
            if self._blurring:
                result = self._blurring.mark(result, blind=condition.blind)
            result, events = self._counter.update(result)
            self._send_counts(self._counter.counts(), self._stamp)
            # An empty list would claim an empty scene, and a frozen picture's people left long ago.
            misleading = condition.fault == "frozen" or (condition.fault and condition.blind and not result.tracks)
            if misleading and self._live:
                self._outputs.picture(result)
            else:
                on_floor = self._floor.locate(result) if self._floor else None
                self._outputs.tracks(result, on_floor, trusted=not (condition.fault or condition.blind))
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

    def end_tracks(self) -> None:
        """No more frames will come."""
        self._send_events(self._counter.end_all("shutdown"), self._now())
        if self._counts:
            # The last occupancy stands, as after a crash: `availability` says whether it is current.
            self._send_counts(dataclasses.replace(self._counts, lines=self._counter.counts().lines), self._now())

    def log_totals(self) -> None:
        if counts := self._counts:
            camera = f"{self.name}/" if self.name else ""
            for name, (_, entries) in counts.zones.items():
                log.info("zone %s%s: %d entered", camera, name, entries)
            for name, (inward, outward) in counts.lines.items():
                log.info("line %s%s: %d in, %d out", camera, name, inward, outward)

    def _announce(self, condition: Condition) -> None:
        previous, self._fault = self._fault, condition.fault
        fields = {
            "camera": condition.fault or "ok",
            "previous": previous or "ok",
            "since": round(self._stamp - condition.seconds, 3),
            "detail": EXPLANATIONS[condition.fault] if condition.fault else "the picture is good again",
        }
        self._send_events([("camera", fields)], self._stamp)
        self._send_counts(self._counter.counts(), self._stamp)

    def _now(self) -> float:
        return unix_time() if self._live else self._stamp

    def _send_events(self, events: list[Event], stamp: float) -> None:
        for kind, fields in events:
            self._outputs.event(kind, fields, stamp)
            if kind == "cross":
                self._areas.cross((self.name, fields["line"]), fields["direction"], stamp)

    def _send_counts(self, counts: Counts, stamp: float) -> None:
        if counts != self._counts:
            self._counts = counts
            self._outputs.counts(counts, stamp)
            self._areas.observe(self.name, stamp, sees_well=counts.trusted and counts.people is not None)
