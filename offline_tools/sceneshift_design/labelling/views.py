"""Finds which footage shows the same view from a fixed camera, and learns each view from all of it."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from tqdm import tqdm

from sceneshift.capture.reading import Footage
from sceneshift.values import Floats32, Image
from sceneshift_design.labelling.background import Background, difference, exposed_like, median_of, shrunk
from sceneshift_design.labelling.light import lit
from sceneshift_design.labelling.perspective import Perspective, survey
from sceneshift_design.labelling.stretches import STRETCH_SECONDS, Stretch

_Item = TypeVar("_Item")

_SAMPLES = 9  # frames in a plate
_MOST_PLATES = 15  # in a shared background
_EXTRA_PLATES = 8  # from the parts of long footage that are not labelled
_SAME_VIEW = 0.6  # the share of the edges that two pictures have in common
_SAME_CROWDED_VIEW = 0.3  # the same, where near people hide much of it
_SURVEYED_FRAMES, _SURVEYED_BLOBS = 45, 4
_CHANGED = 25  # grey levels
_MOST_RELIT = 0.35  # of the picture; a patch of sunlight changes less


@dataclass(frozen=True)
class View:
    perspective: Perspective | None  # None if nothing ever stood out
    unrest: Floats32  # the share of its plates in which each pixel is unlike the shared background
    seconds: float  # between its first and last frames, summed over its videos


@dataclass(frozen=True)
class Setting:
    """What is known of the camera up to frame `stop` of a stretch."""

    stop: int
    view: View | None = None  # None where the camera moves
    background: Background | None = None


def study(stretches: Sequence[Stretch], near: Collection[Footage] = ()) -> list[list[Setting]]:
    """The settings of each stretch, in order. People often stand still through one clip, but seldom through all."""
    parts = [_parts(stretch) for stretch in stretches]
    wanted = dict.fromkeys([*(part for own in parts for part in own), *_extra_parts(stretches)])
    groups: list[dict[Stretch, Image]] = []
    for part in tqdm(wanted, "learning the view", unit="part", delay=1, disable=None, leave=False):
        if (plate := _plate(part, near=part.footage in near)) is not None:
            group = next((each for each in groups if _same_view_and_light(next(iter(each.values())), plate)), {})
            groups += [] if group else [group]
            group[part] = plate
    labelled = {part for own in parts for part in own}
    known = {part: pair for group in groups if labelled & set(group) for part, pair in _learn(group, near).items()}
    return [
        [Setting(part.stop - stretch.start, *known.get(part, ())) for part in own]
        for stretch, own in zip(stretches, parts, strict=True)
    ]


def _parts(stretch: Stretch) -> list[Stretch]:
    count = max(round((stretch.stop - stretch.start) / stretch.footage.fps / STRETCH_SECONDS), 1)
    cuts = np.unique(np.linspace(stretch.start, stretch.stop, count + 1).astype(int)).tolist()
    return [Stretch(stretch.footage, start, stop) for start, stop in itertools.pairwise(cuts)]


def _extra_parts(stretches: Sequence[Stretch]) -> list[Stretch]:
    sampled = dict.fromkeys(stretch.footage for stretch in stretches if not stretch.whole)
    return _spaced([part for each in sampled for part in _parts(Stretch(each, 0, each.length))], _EXTRA_PLATES)


def _spaced(items: Sequence[_Item], most: int) -> list[_Item]:
    count = min(len(items), most)
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _frames(part: Stretch, count: int) -> Iterator[Image]:
    return map(lit, part.footage.images_at(_spaced(range(part.start, part.stop), count)))


def _plate(part: Stretch, *, near: bool) -> Image | None:
    """None if the camera moves."""
    if not (frames := [shrunk(image) for image in _frames(part, _SAMPLES)]):
        return None
    plate = median_of(frames)
    return (
        plate
        if np.median([_likeness(plate, frame) for frame in frames]) >= (_SAME_CROWDED_VIEW if near else _SAME_VIEW)
        else None
    )


def _same_view_and_light(first: Image, second: Image) -> bool:
    """Day and infrared have the same edges, but against a background made from both, half the picture stands out."""
    return _likeness(first, second) >= _SAME_VIEW and bool(
        (difference(exposed_like(second, first), first) > _CHANGED).mean() <= _MOST_RELIT
    )


def _likeness(first: Image, second: Image) -> float:
    """The share of the picture in which the slopes of brightness agree, whatever the exposure."""
    if first.shape != second.shape:
        return 0
    slopes = []
    for image in (first, exposed_like(second, first)):
        grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32), (0, 0), 2)
        slopes.append(cv2.Sobel(grey, -1, 1, 0) + 1j * cv2.Sobel(grey, -1, 0, 1))
    strength = np.abs(slopes[0]) + np.abs(slopes[1])
    telling = strength >= np.median(strength)
    return float((np.abs(slopes[0] - slopes[1]) <= 0.4 * strength)[telling].mean())


def _learn(plates: dict[Stretch, Image], near: Collection[Footage]) -> dict[Stretch, tuple[View, Background]]:
    chosen = _spaced(list(plates.values()), _MOST_PLATES)
    shared = median_of(chosen)
    departures = np.array([difference(exposed_like(plate, shared), shared) for plate in chosen])
    # The lower of two middle values, or whoever stands in one of two plates would pass for unsteady light.
    spread = np.sort(departures, axis=0)[(len(chosen) - 1) // 2]
    backgrounds = {part: Background(plate, shared, spread) for part, plate in plates.items()}
    surveyed = _spaced(list(plates), _MOST_PLATES)
    samples = (
        (image, backgrounds[part].foreground(image).blobs()[:_SURVEYED_BLOBS])
        for part in surveyed
        for image in _frames(part, min(_SURVEYED_FRAMES // len(surveyed), 2 * _SAMPLES))
    )
    perspective = survey(samples, near=any(part.footage in near for part in plates))
    seconds = sum(
        np.ptp([end for part in plates if part.footage == footage for end in (part.start, part.stop)]) / footage.fps
        for footage in {part.footage for part in plates}
    )
    view = View(perspective, (departures > _CHANGED).mean(0, dtype=np.float32), float(seconds))
    return {part: (view, background) for part, background in backgrounds.items()}
