"""One camera's decisions: which detector a frame needs, and what its detections mean."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sceneshift.scene.analyser import SceneAnalyser, SceneMatcher
from sceneshift.scene.background import Background
from sceneshift.scene.stillness import Stillness
from sceneshift.selection.active_area import ActiveArea
from sceneshift.selection.band import Band, on_whole_frame
from sceneshift.selection.crop import Crop
from sceneshift.selection.selector import Selector
from sceneshift.selection.spot_checks import misses
from sceneshift.selection.survey import Survey
from sceneshift.tracking.camera_motion import CameraMotion, Motion
from sceneshift.tracking.flow import Glimpse
from sceneshift.tracking.tracker import Tracker
from sceneshift.values import (
    Box,
    Demand,
    Flags,
    Floats,
    Frame,
    Image,
    Polygon,
    Result,
    Size,
    Switch,
    Track,
    View,
    Viewpoint,
)
from sceneshift.values.boxes import boxes_of
from sceneshift.values.clock import Clock
from sceneshift.values.family import Combo
from sceneshift.values.jobs import Job, JobResult
from sceneshift.values.thumbnails import FrameSummaries, FromPixels
from sceneshift.values.turns import turned_boxes, turned_image, turned_size, turned_tracks, turned_vector

_SIGHTED_SHARE = 0.5  # of the threshold; a weaker detection is not even blurred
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
        summaries: FrameSummaries | None = None,
    ) -> None:
        self.selector = selector
        self.tracker = tracker or Tracker()
        self._analyser = SceneAnalyser(matcher, clock, may_repeat=not selector.follows_paper) if matcher else None
        self._clock = clock
        self._summaries = summaries or FromPixels()
        self._stillness = Stillness() if may_idle else None
        self._camera = CameraMotion()
        self._band, self._crop = Band(), Crop() if summaries is None else None
        self._active = ActiveArea() if summaries is None and selector.may_leave_out else None
        # A replay has no pixels, and the door detector's answers are in its recording.
        self._background = Background() if summaries is None and selector.artifact.door_combos.any() else None
        self._survey, self._view = Survey(selector, may_turn=summaries is None), View()
        self._tracks: list[Track] = []  # in the picture as it is turned upright
        self._tracked: Floats = boxes_of([])  # their boxes in the frame
        self._switches: list[Switch] = []
        self._thumbnail: Image | None = None
        self._motion: Motion | None = None
        self._started = self._detected = self._surveying = False
        self._planning_seconds = self._absorbed_at = 0.0
        self.idle = False

    def warm_up_job(self, size: Size) -> Job:
        combo, blank = self.selector.combo, np.zeros((size[1], size[0], 3), np.uint8)
        return Job(self.selector.artifact.family_of(combo), combo, Frame(1, 0.0, 0.0, size, blank))

    def calibrate(self, warm_ups: Sequence[JobResult]) -> None:
        self.selector.calibrate(min(map(self._seconds_of, warm_ups)))

    def plan(self, frame: Frame) -> Job | None:
        """None while an empty, still scene needs no detector, and for a frame that the effort leaves out."""
        self._frame, self._thumbnail = frame, None
        self.selector.frame_pixels = frame.size[0] * frame.size[1]
        if not self._started:
            self._started = True
            self._sample_scene()
            self._choose_combo()
        began = self._clock.now()
        if not self.selector.takes_frame(frame.captured):
            return None
        if self._background and not self._survey.settled_street:
            self._background.watch(frame)
        self._survey.watch(frame, self._thumbnail_of(frame))
        if self._spares_detector():
            return None
        door = self.selector.artifact.family_of(self.selector.combo).takes_history
        # Before the detector, which would push the frame out of the processor's cache.
        self._motion = self._camera.update(frame, self._thumbnail_of, light_only=door)
        view = self._survey.view
        if view.turns != self._view.turns:
            self.tracker.forget_all()
        part = None if view.turns else self._part_of(frame)
        wanted = None if part else self._wanted_of(frame, door=door)
        self._view, job = view, self._job(self.selector.combo, part or frame, wanted)
        self._planning_seconds = self._clock.now() - began
        return job

    def absorb(self, done: JobResult | None) -> Result:
        """Takes the result of the job that `plan` gave, or None if it gave none."""
        self._detected = done is not None
        tracks, capped, sighted = self._track(done) if done else ([], False, [])
        switches, self._switches = self._switches, []
        combo, scenario, ended = self.selector.combo.name, self.selector.scenario, self.tracker.take_ended()
        return Result(
            self._frame,
            combo,
            scenario,
            tracks,
            ended,
            switches,
            self._detected,
            capped,
            sighted,
            view=self._view,
            by_flow=self.tracker.by_flow,
        )

    def analyse(self) -> Job | None:
        """Learns of the scene. Now and then it gives a probe: another combo to try on the same frame."""
        if not self._detected:
            return None
        self._band.add_tracks(self._frame.captured, self._tracks)
        self._sample_scene()
        self.selector.observe_overhead(self._planning_seconds + self._clock.now() - self._absorbed_at)
        # A door's first visitor is gone in a second, so spot checks wait until walkers have shown a street.
        peopled = bool(self._tracks) and self._survey.allows_street
        combo = self.selector.probe(self._frame.captured, idle=self.idle, peopled=peopled)
        self._surveying = combo is None
        if combo:
            return replace(self._job(combo, self._frame), probe=True)
        if not (trial := self._survey.probe(self._tracked)):
            return None
        # Somebody near needs the whole frame, since few of their boxes pick the view and the size.
        area = self._active.moving(self._survey.movement()) if self._active and self._survey.little_moves else None
        job = self._job(trial[0], self._frame, area, trial[1])
        # Smoothed, a street with near walkers gets enough votes to pass for a door.
        return replace(job, probe=True, sharp=job.family.takes_history and not self.selector.at_door)

    def review(self, probe: JobResult | None) -> Job | None:
        """Chooses the next frame's combo. After a switch it gives a job for that combo, to be loaded and not run."""
        if probe:
            seconds = self._seconds_of(probe)
            if not probe.detections.partial and probe.job.combo != self.selector.combo:
                self.selector.observe_probe(probe.job.combo, seconds)
            if self._surveying or probe.job.family.takes_history:
                self._survey.add_probe(probe, self._tracked)
            else:
                self._note_missed(probe)
        if not (self._detected and self._choose_combo()):
            return None
        return self._job(self.selector.combo, self._frame)

    @property
    def demand(self) -> Demand:
        """After a frame, for the source."""
        time, selector = self._frame.captured, self.selector
        if selector.saves_cpu and self._stillness and self._stillness.settled(time):
            return Demand(max(time + _IDLE_LOOK_SECONDS, selector.next_frame_at), changes_only=True)
        return Demand(selector.next_frame_at)

    @property
    def view(self) -> View:
        return self._view

    @property
    def viewpoint(self) -> Viewpoint | None:
        return self._survey.viewpoint

    def recall(self, viewpoint: Viewpoint | None) -> None:
        """What an earlier pipeline learnt of the same camera. It is ignored once this one has had a frame."""
        if viewpoint and not self._started:
            self._survey.recall(viewpoint)
            self._view = self._survey.view

    def count_at(self, places: Sequence[Polygon], masks: Sequence[Polygon] = ()) -> None:
        """At any time. The detector is chosen for those who come to the places, and rests whatever a mask hides."""
        self._survey.count_at(places, masks)
        if self._stillness:
            self._stillness.ignore(masks)

    def thumbnail(self) -> Image:
        """Of the latest frame, for others who look at it. Their work is not charged to the pipeline's clock."""
        return self._summaries.thumbnail_of(self._frame) if self._thumbnail is None else self._thumbnail

    def end_tracks(self) -> None:
        """For a camera that has been lost. Whoever calls this tells the consumers."""
        self.tracker.forget_all()
        self.tracker.take_ended()

    def _note_missed(self, probe: JobResult) -> None:
        """Only those who move tell against the running combo, since a larger one also finds more dummies and posts."""
        combo, sure = probe.job.combo, probe.detections.scores >= probe.job.combo.threshold
        self.selector.crowd.add_probe(probe.detections.boxes[sure], boxes_of(self._tracks), self._frame.size)
        moving = self._survey.movement().within(probe.turned_back().boxes[sure])
        self.selector.observe_misses(combo, len(moving), misses(moving, self._tracked))
        if len(moving) and not self._tracks:
            self.tracker.suspect_clutter()  # they may be snow, and their finder may be about to take over

    def _part_of(self, frame: Frame) -> Frame | None:
        """A crop or a band, if the input is better spent on that."""
        selector, crop = self.selector, None
        combo, zoom = selector.combo, selector.zoom
        if self._crop and Crop.suits(frame) and selector.may_crop:
            crop = self._crop.cut(frame, combo.size, self._tracked, self._survey.movement(), empty=self.tracker.empty)
        return crop or (self._band.cut(frame, (combo.size / zoom.size) ** 2) if zoom else None)

    def _wanted_of(self, frame: Frame, *, door: bool) -> Flags | None:
        """None for all of it."""
        if not self._active or self._active.whole_is_due(frame.captured) or self.idle or self.selector.needs_timing:
            return None
        # The door detector tells somebody who stands from the furniture by all that is round them.
        return None if door and self.tracker.somebody_stands else self._active.wanted(self._survey.movement())

    def _track(self, done: JobResult) -> tuple[list[Track], bool, list[Box]]:
        """Also says whether the limit on detections left somebody out, and what may have been a person."""
        self.selector.observe_detection(self._seconds_of(done), partial=done.detections.partial)
        self._absorbed_at = self._clock.now()
        frame, seen_as, door, motion = self._frame, done.job.combo, done.job.family.takes_history, self._motion
        # A door's people are tracked any way up, so a change of its detector's turn ends no track.
        detections, turns = (done.turned_back(), 0) if door else (done.detections, done.job.turns)
        if self._crop and done.job.frame.size[0] < frame.size[0]:
            detections = self._crop.far_people(on_whole_frame(detections, done.job.frame))
        elif done.job.frame is not frame and (zoom := self.selector.zoom):
            # People in a band are seen at the scale of a larger combo, so its threshold is the one that applies.
            detections, seen_as = on_whole_frame(detections, done.job.frame), zoom
        adjustment = self.selector.adjustment(seen_as)
        threshold = adjustment.threshold_for(seen_as)
        size, motion = (
            turned_size(frame.size, turns),
            motion and motion._replace(shift=turned_vector(motion.shift, turns)),
        )
        glimpse = Glimpse(turned_image(self._thumbnail_of(frame), turns), done.job.history and done.job.history.now)
        self.tracker.expect(door=door)
        tracks = self.tracker.update(frame.captured, size, detections, threshold, motion, seen_as.caution, glimpse)
        self._clock.charge("tracking")
        self._tracks = adjustment.reshaped(tracks)
        published = turned_tracks(self._tracks, size, -turns)
        self._tracked = boxes_of(published)
        if self._background:
            self._background.people = self._tracked
        if door:
            self._survey.add_door_detections(detections)
        sighted = turned_boxes(detections.boxes[detections.scores >= _SIGHTED_SHARE * threshold], size, -turns)
        if self._active:
            sought = np.vstack([self._tracked, turned_boxes(self.tracker.sought, size, -turns)])
            whole = done.job.frame is frame and not done.detections.partial
            sighted = self._active.add(frame.captured, sought, sighted, self._survey.movement(), whole=whole)
        return published, detections.best_dropped >= threshold, sighted.tolist()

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
            near = self._survey.of_interest(self._tracked) if self._tracks else ()
            self.selector.crowd.add_tracks(frame.captured, list(compress(self._tracks, near)), frame.size)
            colours = self._summaries.colours_of(frame) if self._analyser.needs_colours else None
            if resemblance := self._analyser.add(frame.number, self._thumbnail_of(frame), colours):
                self.selector.observe_scene(resemblance)

    def _choose_combo(self) -> bool:
        if switch := self.selector.review(self._frame.captured):
            self._switches.append(switch)
        return switch is not None

    def _job(self, combo: Combo, frame: Frame, wanted: Flags | None = None, turns: int | None = None) -> Job:
        """`turns` are for a trial. Any other job has those that suit its combo."""
        family = self.selector.artifact.family_of(combo)
        history = self._background.history(frame) if self._background and family.takes_history else None
        turns = self._survey.turns_for(combo) if turns is None else turns
        wanted = wanted if family.is_stride else None
        return Job(family, combo, frame, history, turns, wanted, self._survey.mirrors(combo))

    def _seconds_of(self, done: JobResult) -> float:
        return self._clock.charge_detection(done.job.combo.name, done.seconds)

    def _thumbnail_of(self, frame: Frame) -> Image:
        if self._thumbnail is None:
            self._thumbnail = self._summaries.thumbnail_of(frame)
            self._clock.charge("thumbnail")
        return self._thumbnail
