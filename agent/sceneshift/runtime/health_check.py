"""One camera's health in a running agent: its monitor, its doubts, the view that is kept for it, and the log."""

import hashlib
import logging
import math
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from sceneshift.camera_health.doubts import Doubts
from sceneshift.camera_health.monitor import EXPLANATIONS, FROZEN_SECONDS, SETTLED_SECONDS, HealthMonitor
from sceneshift.capture.settings import CameraSettings, CaptureSettings
from sceneshift.counting.places import points_by_place, shapes
from sceneshift.counting.settings import CountingSettings
from sceneshift.counting.tallies import Event
from sceneshift.store.view import StoredView
from sceneshift.store.viewpoint import StoredViewpoint
from sceneshift.values import Condition, Doubt, Fault, Image, Result

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_SAVE_SECONDS = 3600.0


class HealthCheck:
    """It outlasts the camera's pipelines and places, since neither changes anything about the camera."""

    def __init__(
        self, name: str | None, capture: CaptureSettings, counting: CountingSettings, folder: Path | None
    ) -> None:
        """Without a `folder` nothing is stored."""
        self._label = f"camera {name}" if name else "camera"
        self._monitor = HealthMonitor(capture.camera.ignore_faults, _frozen_seconds(capture.camera))
        self._counting = bool(counting.lines or counting.zones)
        setup = _setup(capture, counting)
        self._store = StoredView(folder, setup) if folder else None
        self.viewpoint = StoredViewpoint(folder, setup)
        self._next_poll = self._next_save = 0.0
        self._accepting = False
        self.fault: Fault | None = None
        if self._store:
            self._monitor.view, self._monitor.sharpness = self._store.load()
        self._doubts = Doubts()
        self._logged: tuple[Doubt, ...] = ()
        self._watch(counting)

    def _watch(self, counting: CountingSettings) -> None:
        places = points_by_place(counting.zones, counting.lines)
        self.places, self.masks = tuple(places.values()), tuple(mask.points for mask in counting.masks)
        self._doubts.watch(places, self.masks, counting.rules.anchor_in)

    def redraw(self, capture: CaptureSettings, counting: CountingSettings) -> None:
        """Between two frames. Places that are drawn on a moved camera's picture accept it, and cure no other fault."""
        self._watch(counting)
        setup = _setup(capture, counting)
        self.viewpoint.change_setup(setup)
        self._counting = bool(counting.lines or counting.zones)
        if self._store and self._store.setup != setup:
            self._store.setup, self._next_save = setup, 0.0
            self._accepting |= self.fault == "moved"

    def accept_view(self) -> None:
        """From any thread. It holds from the next frame on."""
        if self._store:
            self._store.forget()
        self._accepting = True

    def update(self, result: Result, thumbnail: Callable[[], Image]) -> Condition:
        if self._accepting:
            log.info("%s: its present view is accepted", self._label)
            self._monitor.accept_view()
            self._accepting, self._next_save = False, 0.0
        if self._store and time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + _POLL_SECONDS
            self._keep_view(self._store)
        condition = self._monitor.update(result.frame, result.tracks, thumbnail, counting=self._counting)
        if condition.fault != self.fault:
            self.fault = condition.fault
            if self.fault:
                log.warning("%s %s: %s", self._label, self.fault, EXPLANATIONS[self.fault])
            else:
                log.info("%s ok again", self._label)
        self._doubts.update(result, thumbnail, condition)
        if (doubts := self._doubts.present) != self._logged:
            self._log_doubts(doubts)
        return replace(condition, doubts=doubts) if doubts else condition

    def counted(self, events: list[Event]) -> None:
        """What the counter made of the latest frame."""
        self._doubts.counted(events)

    def _log_doubts(self, doubts: tuple[Doubt, ...]) -> None:
        for doubt in doubts:
            if doubt not in self._logged:
                where = f" of {'/'.join(doubt.place)}" if doubt.place else ""
                log.warning("%s: the counts%s are in doubt (%s): %s", self._label, where, doubt.kind, doubt.detail)
        if not doubts:
            log.info("%s: the counts are no longer in doubt", self._label)
        self._logged = doubts

    def _keep_view(self, store: StoredView) -> None:
        monitor = self._monitor
        view, due = monitor.view, time.monotonic() >= self._next_save
        if view and due and (view.seconds >= SETTLED_SECONDS or self.fault == "moved"):
            self._next_save = time.monotonic() + _SAVE_SECONDS
            store.save(view, monitor.sharpness)


def _frozen_seconds(settings: CameraSettings) -> float:
    """Whoever turned `frozen_after` off, or raised it, has a camera whose picture may stand still."""
    patience = settings.frozen_after or math.inf
    return patience if patience > CameraSettings().frozen_after else FROZEN_SECONDS


def _setup(capture: CaptureSettings, counting: CountingSettings) -> str:
    """Places are drawn on the present picture, so drawing them anew accepts it, as does naming another camera."""
    source = re.sub(r"(?<=://).*@|[?&].*", "", capture.source or "")  # even a hash of a password can be guessed at
    camera, places = capture.camera, sorted(shapes(counting.zones, counting.lines).values())
    described = source, camera.rotate, camera.flip, "moved" in camera.ignore_faults, places
    return hashlib.sha256(msgspec.json.encode(described)).hexdigest()[:16]
