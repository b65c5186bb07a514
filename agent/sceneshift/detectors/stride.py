"""Stride, the project's own int8 network. `models/cards/stride.md` describes its tensors."""

from dataclasses import replace

import cv2
import numpy as np

from sceneshift.detectors.network import Loader, Tensor, input_size_of
from sceneshift.detectors.strips import among_wanted, strips_for
from sceneshift.detectors.suppression import strongest_by_vote
from sceneshift.detectors.two_scales import fused
from sceneshift.errors import BadInput
from sceneshift.values import Detections, Flags, Floats, Image, Size
from sceneshift.values.family import SCORE_FLOOR, Family, shaped_input
from sceneshift.values.history import CHANGE_CHANNELS, History, smoothed, with_changes

_STRIDES = (8, 16, 32)
_COARSE_SHARE = 0.55  # of the size, for a second pass; it adds 30% to the pixels


class Stride:
    def __init__(self, family: Family, size: int, frame_size: Size, load: Loader) -> None:
        self._family = family
        self._fine = _Pass(family, size, frame_size, load)
        self._coarse = _Pass(family, round(_COARSE_SHARE * size), frame_size, load) if family.two_scales else None

    def resized(self, size: int, frame_size: Size) -> "Stride":
        """On the same networks, which must take any size."""
        networks = (each.network for each in (self._fine, self._coarse) if each)
        return Stride(self._family, size, frame_size, lambda _: next(networks))

    def __call__(
        self,
        image: Image,
        history: History | None = None,
        wanted: Flags | None = None,
        *,
        mirrored: bool = False,
        sharp: bool = False,
    ) -> Detections:
        """The options are a `Job`'s. The boxes are in the picture as it is."""
        if wanted is not None and not wanted.any():
            return replace(Detections.none(), partial=True)
        pixels = self._fine.resized(image)
        pixels = smoothed(pixels) if self._family.takes_history and not sharp else pixels
        found = self._fine(pixels, history, wanted, mirrored=mirrored)
        if not self._coarse:
            return found
        # One of the two passes is in a mirror, so that they share fewer of their mistakes.
        coarse = self._coarse(self._coarse.resized(pixels), history, wanted, mirrored=not mirrored)
        both = fused([found, coarse], np.array([self._fine.zoom, self._coarse.zoom]))
        reshaping = found.reshaping_seconds + coarse.reshaping_seconds
        return replace(both, partial=found.partial or coarse.partial, reshaping_seconds=reshaping)


class _Pass:
    """The network at one input size."""

    def __init__(self, family: Family, size: int, frame_size: Size, load: Loader) -> None:
        self._frame_size = frame_size
        self._name, self._takes_history = family.name, family.takes_history
        self.network = load(shape := shaped_input(size, frame_size))
        self.input_size = shape if self.network.takes_any_size else input_size_of(self.network)
        self._to_source = np.tile(np.divide(frame_size, self.input_size), 2)
        self.zoom = self.input_size[1] / frame_size[1]
        if self.network.blank.stored.dtype != np.int8:
            raise BadInput(f"{family.name} is not a Stride model: its input is not int8")
        if (channels := self.network.blank.shape[2]) != 3 + CHANGE_CHANNELS * family.takes_history:
            raise BadInput(f"{family.name} is not a {family.kind} model: its input has {channels} channels")

    def resized(self, image: Image) -> Image:
        return np.asarray(cv2.resize(image, self.input_size), np.uint8)

    def __call__(self, pixels: Image, history: History | None, wanted: Flags | None, *, mirrored: bool) -> Detections:
        if mirrored:  # before the channels are merged, since OpenCV flips five of them many times more slowly
            pixels, wanted = np.asarray(cv2.flip(pixels, 1), np.uint8), None if wanted is None else np.fliplr(wanted)
        pixels = with_changes(pixels, history, mirrored=mirrored) if self._takes_history else pixels
        found = self._people_in(pixels, wanted)
        if mirrored:
            found.boxes[:, 0] = self._frame_size[0] - found.boxes[:, 0] - found.boxes[:, 2]
        return found

    def _people_in(self, pixels: Image, wanted: Flags | None) -> Detections:
        strips = strips_for(wanted, self.input_size) if wanted is not None and self.network.takes_any_size else None
        pixels = strips.of(pixels) if strips else pixels
        outputs = self.network(np.bitwise_xor(pixels, 128).view(np.int8))
        maps = {(len(pixels) // o.shape[0], o.shape[2]): o for o in outputs if len(o.shape) == 3}
        if set(maps) != {(stride, channels) for stride in _STRIDES for channels in (1, 4)}:
            raise BadInput(f"{self._name} is not a Stride model: it lacks score and box maps at three strides")
        found = (_candidates(maps[stride, 1], maps[stride, 4], stride) for stride in _STRIDES)
        centres, reach, scores = map(np.concatenate, zip(*found, strict=True))
        corners = (strips.in_whole(centres) if strips else centres) - reach[:, :2]
        boxes = np.hstack([corners, reach[:, :2] + reach[:, 2:]]) * self._to_source
        people = replace(strongest_by_vote(boxes, scores), reshaping_seconds=self.network.reshaping_seconds)
        return among_wanted(people, wanted, self._frame_size) if strips and wanted is not None else people


def _candidates(score_map: Tensor, box_map: Tensor, stride: int) -> tuple[Floats, Floats, Floats]:
    """The centre of each cell that may show somebody, its distances to their box's edges, and its score."""
    rows, columns = np.nonzero(score_map[:, :, 0].above(SCORE_FLOOR))
    centres, reach = np.array([columns, rows]).T + 0.5, np.exp(box_map[rows, columns].real())
    return stride * centres, stride * reach, score_map[rows, columns, 0].real()
