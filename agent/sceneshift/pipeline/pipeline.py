"""One camera's decisions: which detector a frame needs, and what its detections mean."""

from collections.abc import Sequence

import numpy as np

from sceneshift.scene.analyser import SceneAnalyser, SceneMatcher
from sceneshift.scene.stillness import Polygon, Stillness
from sceneshift.selection.band import Band, on_whole_frame
from sceneshift.selection.selector import Selector
from sceneshift.tracking.camera_motion import CameraMotion, Motion
from sceneshift.tracking.tracker import Tracker
from sceneshift.values import Box, Demand, Frame, Image, Result, Size, Switch, Track
from sceneshift.values.clock import Clock
from sceneshift.values.family import Combo
from sceneshift.values.jobs import Job, JobResult
from sceneshift.values.thumbnails import FrameSummaries, FromPixels

SIGHTED_SHARE = 0.5  # of the threshold; a weaker detection is not even blurred
_IDLE_LOOK_SECONDS = 0.19  # between the frames of an empty, still scene that are checked for a change


class Pipeline:
    """Each frame goes through `plan`, `absorb`, `analyse` and `review`, as `sceneshift.pipeline.steps` calls them.

    The last two hold all that can wait until the tracks have been published. It runs no network and has no thread,
    socket or file, so replays use it unchanged.
    """

    _frame: Frame

    def __init__(
        self,
        selector: Selector,
        matcher: SceneMatcher | None,
        clock: Clock,
        *,
        tracker: Tracker | None = None,
        may_idle: bool = True,
        masks: Sequence[Polygon] = (),
        summaries: FrameSummaries | None = None,
    ) -> None:
        self.selector = selector
        self.tracker = tracker or Tracker()
        self._analyser = SceneAnalyser(matcher, clock, may_repeat=not selector.follows_paper) if matcher else None
        self._clock = clock
        self._summaries = summaries or FromPixels()
        self._stillness = Stillness(masks) if may_idle else None
        self._camera = CameraMotion()
        self._band = Band()
        self._tracks: list[Track] = []
        self._switches: list[Switch] = []
        self._thumbnail: Image | None = None
        self._motion: Motion | None = None
        self._started = self._detected = False
        self._planning_seconds = self._absorbed_at = 0.0
        self.idle = False

    def warm_up_job(self, size: Size) -> Job:
        return self._job(self.selector.combo, Frame(1, 0.0, 0.0, size, np.zeros((size[1], size[0], 3), np.uint8)))

    def calibrate(self, warm_ups: Sequence[JobResult]) -> None:
        self.selector.calibrate(min(map(self._seconds_of, warm_ups)))

    def plan(self, frame: Frame) -> Job | None:
        """None while an empty, still scene needs no detector, and for a frame that the effort leaves out."""
        self._frame, self._thumbnail = frame, None
        if not self._started:
            self._started = True
            self._sample_scene()
            self._choose_combo()
        began = self._clock.now()
        if not self.selector.takes_frame(frame.captured) or self._spares_detector():
            return None
        # Before the detector, which would push the frame out of the processor's cache.
        self._motion = self._camera.update(frame, self._thumbnail_of)
        combo, zoom = self.selector.combo, self.selector.zoom
        band = self._band.cut(frame, (combo.size / zoom.size) ** 2) if zoom else None
        self._planning_seconds = self._clock.now() - began
        return self._job(combo, band or frame)

    def absorb(self, done: JobResult | None) -> Result:
        """Takes the result of the job that `plan` gave, or None if it gave none."""
        self._detected = done is not None
        tracks, capped, sighted = self._track(done) if done else ([], False, [])
        switches, self._switches = self._switches, []
        combo, scenario, ended = self.selector.combo.name, self.selector.scenario, self.tracker.take_ended()
        return Result(self._frame, combo, scenario, tracks, ended, switches, self._detected, capped, sighted)

    def analyse(self) -> Job | None:
        """Learns of the scene. Now and then it gives a probe: another combo to try on the same frame."""
        if not self._detected:
            return None
        self._band.add_tracks(self._frame.captured, self._tracks)
        self._sample_scene()
        self.selector.observe_overhead(self._planning_seconds + self._clock.now() - self._absorbed_at)
        combo = self.selector.probe(self._frame.captured, idle=self.idle)
        return self._job(combo, self._frame) if combo else None

    def review(self, probe: JobResult | None) -> Job | None:
        """Chooses the next frame's combo. After a switch it gives a job for that combo, to be loaded and not run."""
        if probe:
            combo, found = probe.job.combo, probe.detections
            self.selector.observe_probe(combo, self._seconds_of(probe))
            self.selector.crowd.add_probe(found.boxes[found.scores >= combo.threshold], self._tracks, self._frame.size)
        return self._job(self.selector.combo, self._frame) if self._detected and self._choose_combo() else None

    @property
    def demand(self) -> Demand:
        """After a frame, for the source."""
        time, selector = self._frame.captured, self.selector
        if selector.saves_cpu and self._stillness and self._stillness.settled(time):
            return Demand(max(time + _IDLE_LOOK_SECONDS, selector.next_frame_at), changes_only=True)
        return Demand(selector.next_frame_at)

    def thumbnail(self) -> Image:
        """Of the latest frame, for others who look at it. Their work is not charged to the pipeline's clock."""
        return self._summaries.thumbnail_of(self._frame) if self._thumbnail is None else self._thumbnail

    def end_tracks(self) -> None:
        """For a camera that has been lost. Whoever calls this tells the consumers."""
        self.tracker.forget_all()
        self.tracker.take_ended()

    def _track(self, done: JobResult) -> tuple[list[Track], bool, list[Box]]:
        """Also says whether the limit on detections left somebody out, and what may have been a person."""
        self.selector.observe_detection(self._seconds_of(done))
        self._absorbed_at = self._clock.now()
        frame, detections, seen_as = self._frame, done.detections, done.job.combo
        if done.job.frame is not frame and (zoom := self.selector.zoom):
            # People in a band are seen at the scale of a larger combo, so its threshold is the one that applies.
            detections, seen_as = on_whole_frame(detections, done.job.frame), zoom
        adjustment = self.selector.adjustment(seen_as)
        threshold = adjustment.threshold_for(seen_as)
        tracks = self.tracker.update(frame.captured, frame.size, detections, threshold, self._motion, seen_as.caution)
        self._clock.charge("tracking")
        self._tracks = adjustment.reshaped(tracks)
        sighted = detections.boxes[detections.scores >= SIGHTED_SHARE * threshold].tolist()
        return self._tracks, detections.best_dropped >= threshold, sighted

    def _spares_detector(self) -> bool:
        if self._stillness is None:
            return False
        time = self._frame.captured
        if not self.tracker.empty:
            self._stillness.keep_awake(time)
        spared = self.tracker.empty and self._stillness.spares_detector(time, self._thumbnail_of(self._frame))
        self.idle = self._stillness.resting(time)
        return spared

    def _sample_scene(self) -> None:
        frame = self._frame
        if self._analyser and self._analyser.wants(frame.number):
            self.selector.crowd.add_tracks(frame.captured, self._tracks, frame.size)
            colours = self._summaries.colours_of(frame) if self._analyser.needs_colours else None
            if resemblance := self._analyser.add(frame.number, self._thumbnail_of(frame), colours):
                self.selector.observe_scene(resemblance)

    def _choose_combo(self) -> bool:
        if switch := self.selector.review(self._frame.captured):
            self._switches.append(switch)
        return switch is not None

    def _job(self, combo: Combo, frame: Frame) -> Job:
        return Job(self.selector.artifact.family_of(combo), combo, frame)

    def _seconds_of(self, done: JobResult) -> float:
        return self._clock.charge_detection(done.job.combo.name, done.seconds)

    def _thumbnail_of(self, frame: Frame) -> Image:
        if self._thumbnail is None:
            self._thumbnail = self._summaries.thumbnail_of(frame)
            self._clock.charge("thumbnail")
        return self._thumbnail
