"""A square of the frame, enlarged and turned so that the people in it stand upright at a size that teachers know."""

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshift.values import Detections, Floats, Image
from sceneshift.values.boxes import centres

SIDE = 256
HEIGHTS = 4  # of a person, across a close-up

_MARGIN = 0.02  # of the side; whoever reaches into it is cut
_ROUNDNESS = 2.0  # 2 takes a person for the ellipse in their box, and 1 for the whole box


@dataclass(frozen=True)
class CloseUp:
    centre: tuple[float, float]
    span: float  # source pixels across
    lean: float  # degrees anticlockwise by which the picture is turned
    side: int = SIDE

    def picture(self, image: Image) -> Image:
        matrix = self._matrix()
        if (step := int(self.span / self.side)) > 1:  # warping alone would alias
            image = np.asarray(cv2.blur(image, (step, step)), np.uint8)
        size = (self.side, self.side)
        return np.asarray(cv2.warpAffine(image, matrix, size, flags=cv2.INTER_CUBIC, borderValue=(114,) * 3), np.uint8)

    def in_frame(self, found: Detections) -> tuple[Detections, Floats]:
        """The uncut detections as level boxes in the frame, and each one's length from head to foot."""
        near, far = found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:]
        uncut = np.minimum(near, self.side - far).min(1) > _MARGIN * self.side
        back = cv2.invertAffineTransform(self._matrix())
        middles = centres(found.boxes[uncut]) @ back[:, :2].T + back[:, 2]
        sides = found.boxes[uncut, 2:]
        level = (sides**_ROUNDNESS @ np.abs(back[:, :2].T) ** _ROUNDNESS) ** (1 / _ROUNDNESS)
        boxes = np.hstack([middles - level / 2, level])
        return Detections(boxes, found.scores[uncut]), sides.max(1) * self.span / self.side

    def _matrix(self) -> Floats:
        matrix = np.asarray(cv2.getRotationMatrix2D(self.centre, self.lean, self.side / self.span), np.float64)
        matrix[:, 2] += self.side / 2 - np.array(self.centre)
        return matrix
