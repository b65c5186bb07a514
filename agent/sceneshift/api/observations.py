"""What counting needs to know of a frame beyond the published tracks, and how it travels with them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from sceneshift.camera_health.monitor import HealthMonitor
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.protocol.messages import rounded
from sceneshift.values import Condition, Image, Polygon, Result, Track

NO_PICTURE: Image = np.empty((0, 0, 3), np.uint8)


class CountedPlaces:
    """Where the counters of one tracker's messages count. It chooses its detector for those, as the command does."""

    def __init__(self) -> None:
        self.places: tuple[Polygon, ...] = ()
        self.masks: tuple[Polygon, ...] | None = None  # those that all the counters have

    def add(self, places: Iterable[Polygon], masks: Collection[Polygon]) -> None:
        self.places = tuple(dict.fromkeys([*self.places, *places]))
        self.masks = tuple(masks) if self.masks is None else tuple(mask for mask in self.masks if mask in masks)


@dataclass(frozen=True)
class Observation:
    number: int  # from 1, so that a counter can tell when it has not been given every one
    result: Result  # without its picture, since programs keep these
    thumbnail: Image  # doubts are judged from it, and depend on the counter's places
    condition: Condition
    after_outage: bool  # every track before it has ended
    counted: CountedPlaces  # the tracker's own, for a counter to add to

    def of(self, tracks: Iterable[Track]) -> Result:
        """With only those tracks. One that is unchanged gets back the digits that were rounded off."""
        exact = {rounded(track): track for track in self.result.tracks}
        return replace(self.result, tracks=[exact.get(track, track) for track in tracks])


class ObservedTracks(list[Track]):
    """To a program, a plain list."""

    observation: Observation


class Observer:
    def __init__(self) -> None:
        self._monitor = HealthMonitor()
        self._given, self._counted = 0, CountedPlaces()
        self._thumbnail = NO_PICTURE

    def watch(self, pipeline: Pipeline, result: Result) -> Condition:
        """For every frame."""
        pipeline.count_at(self._counted.places, self._counted.masks or ())
        self._thumbnail = pipeline.thumbnail() if result.detected else NO_PICTURE
        return self._monitor.update(result.frame, result.tracks, pipeline.thumbnail)

    def note(self, result: Result, condition: Condition, *, after_outage: bool = False) -> Observation:
        """For each frame that the program is given."""
        self._given += 1
        kept = replace(result, frame=replace(result.frame, image=NO_PICTURE))
        return Observation(self._given, kept, self._thumbnail, condition, after_outage, self._counted)
