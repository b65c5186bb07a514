"""Detections that are made as a replay asks for them. It asks for one combo a frame, where a sweep runs them all."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from sceneshift.capture.reading import Footage
from sceneshift.errors import BadInput
from sceneshift.values import Detections, Image
from sceneshift.values.family import Family
from sceneshift.values.thumbnails import thumbnail
from sceneshift_design.sweep.combos import detector_key, runnable
from sceneshift_design.sweep.recording import RecordedDetections, Recording, to_arrays
from sceneshift_design.sweep.watching import Watcher


@dataclass(frozen=True)
class _Unswept(RecordedDetections):
    detect: Callable[[int], Detections]

    def of(self, frame: int) -> Detections:
        # Rounded as the sweep stores them, so that both ways give the same score.
        return RecordedDetections.joined(self.key, [to_arrays([self.detect(frame)])]).of(1)


def first_index(recording: Recording) -> int:
    """How many frames of its sequence come before it."""
    return first_index(recording.whole[0]) + recording.whole[1].start if recording.whole else recording.start


def on_demand(footage: Footage, recording: Recording, swept: Iterable[Family], wanted: Iterable[Family]) -> Recording:
    """The recording, for one replay with the `wanted` families. What it holds of the `swept` ones is not run again."""
    known = {
        detector_key(family, size): recording.detections[name]
        for family in runnable(swept)
        for size in family.sizes
        if (name := family.combo_name(size)) in recording.detections
    }
    pictures = _Pictures(footage, recording)
    detections = {
        family.combo_name(size): known.get(detector_key(family, size)) or _unswept(family, size, pictures)
        for family in wanted
        for size in family.sizes
    }
    return replace(recording, detections=detections)


class _Pictures:
    """A recording's frames, in rising order. Seeking may land on the wrong one, which its thumbnail shows."""

    def __init__(self, footage: Footage, recording: Recording) -> None:
        self.footage, self._recording = footage, recording
        self._frame = 0
        self._image: Image | None = None
        self._open(seek=True)

    def at(self, frame: int) -> Image:
        while self._frame < frame:
            self._frame, self._image = self._frame + 1, next(self._images, None)
        if self._image is not None and np.array_equal(thumbnail(self._image), self._recording.thumbnails[frame - 1]):
            return self._image
        if not self._sought:
            raise BadInput(f"{self.footage.files[0]}: the frames differ from one reading to the next")
        self._open(seek=False)
        return self.at(frame)

    def _open(self, *, seek: bool) -> None:
        self._images = self.footage.images(first_index(self._recording), seek=seek)
        self._sought, self._frame = seek, 0


def _unswept(family: Family, size: int, pictures: _Pictures) -> RecordedDetections:
    detector = functools.cache(lambda: Watcher(family, size, pictures.footage))
    nothing = np.empty(0)
    return _Unswept(
        family.combo_name(size),
        nothing.astype(np.int64),
        nothing.astype(np.float32),
        nothing.astype(np.uint8),
        lambda frame: detector()(frame, pictures.at(frame)),
        door=family.takes_history,
    )
