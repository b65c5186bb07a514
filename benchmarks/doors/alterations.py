"""The same crossings as another camera might have shown them, so that no result rests on a few lucky frames."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneshift.counting.geometry import Segment
from sceneshift.counting.places import Line
from sceneshift.values import Floats, Frame, Image, Size

_ROLL_DEGREES, _ROLL_ZOOM = 10, 1.1
_NEARER_ZOOM = 1.4
_MARGIN_COLOUR = (90, 95, 100)
_NOISE_LEVELS, _JPEG_QUALITY = 6, 15
_WALL_COLOUR = (150, 160, 165)
_TREMOR_RATES = (27.5, 17.5)  # radians a second, across and down


@dataclass(frozen=True)
class Alteration:
    warp: Callable[[Size], Floats] = lambda _: np.eye(2, 3)
    colours: Callable[[Image], Image] = lambda image: image
    tremor: float = 0.0  # of the picture's sides, either way
    wall: Segment | None = None  # it hides all on the right of this line
    margin: tuple[int, int, int] | None = None  # the colour of what the picture no longer covers

    def image(self, frame: Frame) -> Image:
        warp = self.warp(frame.size)
        warp[:, 2] += self.tremor * np.sin(np.multiply(_TREMOR_RATES, frame.captured)) * frame.size
        border = cv2.BORDER_CONSTANT if self.margin else cv2.BORDER_REPLICATE
        warped = cv2.warpAffine(frame.image, warp, frame.size, borderMode=border, borderValue=self.margin or (0, 0, 0))
        if self.wall:
            start, end = np.multiply(self.wall, frame.size)
            far = (end - start) * sum(frame.size) / np.hypot(*(end - start))
            depth = np.array([-far[1], far[0]])
            corners = np.array([start - far, end + far, end + far + depth, start - far + depth])
            cv2.fillConvexPoly(warped, np.rint(corners).astype(np.int32), _WALL_COLOUR)
        return self.colours(np.asarray(warped, np.uint8))

    def line(self, line: Line, size: Size) -> Line:
        """In a mirror its ends change places, so that "in" stays "in"."""
        warp = self.warp(size)
        start, end = (np.c_[np.multiply(line.points, size), (1, 1)] @ warp.T / size).clip(0, 1).tolist()
        ends = (end, start) if np.linalg.det(warp[:, :2]) < 0 else (start, end)
        return Line(name=line.name, points=(tuple(ends[0]), tuple(ends[1])))


def _mirror(size: Size) -> Floats:
    return np.array([[-1.0, 0, size[0] - 1], [0, 1, 0]])


def rolled(degrees: float, zoom: float = 1) -> Alteration:
    return Alteration(lambda size: np.asarray(cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, zoom)))


def further(zoom: float) -> Alteration:
    """In a plain margin, since a smear of the picture's edge would move with whoever touches that."""
    return replace(rolled(0, zoom), margin=_MARGIN_COLOUR)


def nearer(line: Segment) -> Alteration:
    """About the middle of the line, so that near people fill the picture as they cross."""

    def warp(size: Size) -> Floats:
        return np.asarray(cv2.getRotationMatrix2D((np.mean(line, 0) * size).tolist(), 0, _NEARER_ZOOM), np.float64)

    return Alteration(warp)


def _dim_grey(image: Image) -> Image:
    levels = (0.8 * 255 * np.linspace(0, 1, 256) ** 1.3).astype(np.uint8)
    return np.asarray(cv2.cvtColor(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), levels), cv2.COLOR_GRAY2BGR))


def _noisy_night(image: Image) -> Image:
    """The picture seeds its own noise, so that runs repeat."""
    grey = cv2.cvtColor(_dim_grey(image), cv2.COLOR_BGR2GRAY)
    grain = np.random.default_rng(int(grey.sum())).normal(0, _NOISE_LEVELS, grey.shape)
    return np.asarray(cv2.cvtColor((0.7 * grey + grain).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR))


def _compressed(image: Image) -> Image:
    encoded = cv2.imencode(".jpg", cv2.resize(image, None, fx=0.5, fy=0.5), (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))
    return np.asarray(cv2.resize(np.asarray(cv2.imdecode(encoded[1], cv2.IMREAD_COLOR)), image.shape[1::-1]))


POOR_PICTURES = Alteration(colours=_noisy_night), Alteration(colours=_compressed)
ALTERATIONS = {
    "mirrored": Alteration(_mirror),
    f"rolled by {_ROLL_DEGREES}°": rolled(_ROLL_DEGREES, _ROLL_ZOOM),
    "dim and grey": Alteration(colours=_dim_grey),
    "trembling by 0.6%": Alteration(tremor=0.006),
}
