"""How far a moving or shaking camera has carried the whole picture since the last frame."""

import cv2
import numpy as np

from agent.scene.features import THUMBNAIL_SIZE
from agent.values import Floats, Image, Size

_GRID = np.mgrid[8 : THUMBNAIL_SIZE[0] : 16, 8 : THUMBNAIL_SIZE[1] : 16].reshape(2, -1).T.astype(np.float32).copy()
_CHANGED_LEVELS = 3
# The result is a median, so a picture that is mostly unchanged has not moved, and the flow can be spared.
_LEAST_CHANGED_SHARE = 0.2
_STOP_AT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)


class CameraMotion:
    def __init__(self) -> None:
        self._previous: Image | None = None

    def shift(self, thumbnail: Image, size: Size) -> Floats | None:
        """In source pixels, or None for a camera at rest."""
        previous, self._previous = self._previous, thumbnail
        if previous is None:
            return None
        if np.count_nonzero(cv2.absdiff(previous, thumbnail) > _CHANGED_LEVELS) < _LEAST_CHANGED_SHARE * thumbnail.size:
            return None
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            previous, thumbnail, _GRID, _GRID.copy(), winSize=(11, 11), maxLevel=2, criteria=_STOP_AT
        )
        flow = np.sort((moved - _GRID)[found[:, 0] > 0], axis=0)
        if len(flow) < len(_GRID) // 4:
            return None
        return np.asarray(flow[len(flow) // 2] * np.divide(size, THUMBNAIL_SIZE))
