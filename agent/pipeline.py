"""The core: frames and a clock in, results out. It has no thread, socket or file, so replays run it unchanged."""

from collections.abc import Sequence

import numpy as np

from agent.artifact.content import Combo
from agent.clock import Clock
from agent.perception import Perception
from agent.scene.analyser import SceneAnalyser, SceneMatcher
from agent.scene.stillness import Polygon, Stillness
from agent.selection.band import Band, on_whole_frame
from agent.selection.selector import Selector
from agent.tracking.camera_motion import CameraMotion
from agent.tracking.tracker import Tracker
from agent.values import Detections, Frame, Image, Result, Size, Switch, Track


class Pipeline:
    """Call `step`, publish its result, then call `reflect`: all that can wait is done after the tracks have left."""

    def __init__(
        self,
        selector: Selector,
        matcher: SceneMatcher | None,
        perception: Perception,
        clock: Clock,
        *,
        tracker: Tracker | None = None,
        may_idle: bool = True,
        masks: Sequence[Polygon] = (),
    ) -> None:
        self.selector = selector
        self.tracker = tracker or Tracker()
        self._analyser = SceneAnalyser(matcher, clock, may_repeat=not selector.follows_paper) if matcher else None
        self._perception = perception
        self._clock = clock
        self._stillness = Stillness(masks) if may_idle else None
        self._camera = CameraMotion()
        self._band = Band()
        self._tracks: list[Track] = []
        self._switches: list[Switch] = []
        self._thumbnail: Image | None = None
        self._started = self._capped = False
        self._began = self._detecting = 0.0
        self.idle = False

    def warm_up(self, size: Size) -> None:
        """Time one combo on a blank picture, so that the first choice already fits this device."""
        blank = Frame(1, 0.0, 0.0, size, np.zeros((size[1], size[0], 3), np.uint8))
        combo = self.selector.combo
        self._perception.prepare(combo, size)
        timings = []
        for _ in range(3):
            began = self._clock.now()
            self._perception.detect(combo, blank)
            self._clock.charge_detection(combo.name)
            timings.append(self._clock.now() - began)
        self.selector.calibrate(min(timings))

    def step(self, frame: Frame) -> Result:
        self._thumbnail = None
        if not self._started:
            self._started = True
            self._analyse(frame)
            self._review(frame)
        combo = self.selector.combo
        self._began, self._detecting, self._capped = self._clock.now(), 0.0, False
        detected = not self._spares_detector(frame)
        tracks = self._track(frame, combo) if detected else []
        switches, self._switches = self._switches, []
        ended = self.tracker.take_ended()
        return Result(frame, combo.name, self.selector.scenario, tracks, ended, switches, detected, self._capped)

    def reflect(self, frame: Frame) -> None:
        if self._detecting:
            self._band.see(frame.captured, self._tracks)
            self._analyse(frame)
            self.selector.observe_overhead(self._clock.now() - self._began - self._detecting)
            self._probe(frame)
            self._review(frame)

    def _track(self, frame: Frame, combo: Combo) -> list[Track]:
        # Before the detector, which would push the frame out of the processor's cache.
        motion = self._camera.see(frame, self._glance)
        detections, seen_as = self._detect(frame, combo)
        adjustment = self.selector.adjustment(seen_as)
        self._capped = detections.best_dropped >= adjustment.believed(seen_as)
        tracks = self.tracker.update(frame.captured, frame.size, detections, adjustment.believed(seen_as), motion)
        self._clock.charge("tracking")
        self._tracks = adjustment.reshaped(tracks)
        return self._tracks

    def _detect(self, frame: Frame, combo: Combo) -> tuple[Detections, Combo]:
        """Also gives the combo at whose scale the people were seen, since its threshold is the one that applies."""
        zoom = self.selector.zoom
        band = self._band.cut(frame, (combo.size / zoom.size) ** 2) if zoom else None
        self._perception.prepare(combo, (band or frame).size)
        began = self._clock.now()
        detections = self._perception.detect(combo, band or frame)
        self._clock.charge_detection(combo.name)
        self._detecting = self._clock.now() - began
        self.selector.observe_detection(self._detecting)
        return (on_whole_frame(detections, band), zoom) if band and zoom else (detections, combo)

    def _probe(self, frame: Frame) -> None:
        if combo := self.selector.probe(frame.captured, idle=self.idle):
            self._perception.prepare(combo, frame.size)
            began = self._clock.now()
            found = self._perception.detect(combo, frame)
            self._clock.charge_detection(combo.name)
            self.selector.observe_probe(combo, self._clock.now() - began)
            self.selector.crowd.see_probe(found.boxes[found.scores >= combo.threshold], self._tracks, frame.size)

    def _spares_detector(self, frame: Frame) -> bool:
        if self._stillness is None:
            return False
        if not self.tracker.empty:
            self._stillness.keep_awake(frame.captured)
        spared = self.tracker.empty and self._stillness.spares_detector(frame.captured, self._glance(frame))
        self.idle = self._stillness.resting(frame.captured)
        return spared

    def _analyse(self, frame: Frame) -> None:
        if self._analyser and self._analyser.wants(frame.number):
            self.selector.crowd.see_tracks(frame.captured, self._tracks, frame.size)
            if resemblance := self._analyser.add(frame.number, self._glance(frame)):
                self.selector.see(resemblance)

    def _review(self, frame: Frame) -> None:
        if switch := self.selector.review(frame.captured):
            self._switches.append(switch)
            self._perception.prepare(self.selector.combo, frame.size)

    def _glance(self, frame: Frame) -> Image:
        if self._thumbnail is None:
            self._thumbnail = self._perception.thumbnail(frame)
            self._clock.charge("glance")
        return self._thumbnail
