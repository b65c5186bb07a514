"""How far a moving or shaking camera has carried the picture since the last frame, and whether its light jumped."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from sceneshift.values import Floats, Frame, Image, Ints
from sceneshift.values.thumbnails import THUMBNAIL_SIZE, changed_pixels, next_sample_after

_GRID = np.mgrid[8 : THUMBNAIL_SIZE[0] : 16, 8 : THUMBNAIL_SIZE[1] : 16].reshape(2, -1).T.astype(np.float32).copy()
_CHANGED_LEVELS = 3
# The result is a median, so a picture that is mostly unchanged has not moved, and the flow can be spared.
_LEAST_CHANGED_SHARE = 0.2
_STOP_AT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)
_LEAST_MOTION = 0.1  # pixels of the thumbnail; passers-by sway the median by less
_CHECKED_FROM = 0.5  # pixels of the thumbnail; a smaller shift blurs it more than it aligns it
_REST_SECONDS = 2.0
_SUDDEN_LIGHT = 20  # grey levels; the mean change of the picture's quantiles, which a pan leaves alone


class Motion(NamedTuple):
    """Of the whole picture."""

    shift: tuple[float, float]  # source pixels, since the last check
    seconds: float  # that it took
    relit: bool = False  # as when a lamp or the infrared comes on; the shift is then unknown


class CameraMotion:
    """A camera that has been at rest for a while is checked only on sampled frames, until it moves."""

    def __init__(self) -> None:
        self._previous: Image | None = None
        self._checked_at = self._moved_at = 0.0
        self._next_check = 0
        self._quantiles: Ints | None = None

    def update(
        self, frame: Frame, thumbnail_of: Callable[[Frame], Image], *, light_only: bool = False
    ) -> Motion | None:
        """None for a camera at rest. `thumbnail_of` makes a frame's thumbnail. `light_only` spares the search."""
        thumbnail = thumbnail_of(frame)
        before, self._quantiles = self._quantiles, np.sort(thumbnail[::4, ::4], axis=None).astype(np.int64)
        relit = before is not None and np.abs(self._quantiles - before).mean() > _SUDDEN_LIGHT
        if light_only:
            self._previous = None
        if (light_only or frame.number < self._next_check) and not relit:
            return None
        previous, self._previous = self._previous, thumbnail
        seconds, self._checked_at = frame.captured - self._checked_at, frame.captured
        if relit:  # optical flow assumes a steady light, and would carry every track away
            return Motion((0.0, 0.0), seconds, relit=True)
        flow = None if previous is None else _median_flow(previous, self._previous)
        if previous is None or (flow is not None and max(map(abs, flow.tolist())) >= _LEAST_MOTION):
            self._moved_at = frame.captured
        resting = frame.captured - self._moved_at >= _REST_SECONDS
        self._next_check = next_sample_after(frame.number) if resting else 0
        if flow is None or resting or seconds <= 0:
            return None
        return Motion(tuple((flow * np.divide(frame.size, THUMBNAIL_SIZE)).tolist()), seconds)


def _median_flow(previous: Image, thumbnail: Image) -> Floats | None:
    if changed_pixels(previous, thumbnail, _CHANGED_LEVELS) < _LEAST_CHANGED_SHARE * thumbnail.size:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        previous, thumbnail, _GRID, _GRID.copy(), winSize=(11, 11), maxLevel=2, criteria=_STOP_AT
    )
    flow = np.sort((moved - _GRID)[found[:, 0] > 0], axis=0)
    if len(flow) < len(_GRID) // 4:
        return None
    median: Floats = flow[len(flow) // 2]
    return median if np.abs(median).max() < _CHECKED_FROM or _fits_better(previous, thumbnail, median) else None


def _fits_better(previous: Image, thumbnail: Image, shift: Floats) -> bool:
    """Snow, or somebody near, carries most of the flow with it, while the scenery between stays where it was."""
    moved = cv2.warpAffine(previous, np.c_[np.eye(2), shift], THUMBNAIL_SIZE, borderMode=cv2.BORDER_REPLICATE)
    return changed_pixels(np.asarray(moved, np.uint8), thumbnail, _CHANGED_LEVELS) < changed_pixels(
        previous, thumbnail, _CHANGED_LEVELS
    )
