"""A family is one detector; a combo is that detector at one input size."""

import math
from typing import Annotated, Literal, Protocol

import msgspec

from sceneshift.values import Detections, Image, Size

InputSize = Annotated[int, msgspec.Meta(ge=32, le=2048)]
ClassIndex = Annotated[int, msgspec.Meta(ge=0, le=9999)]
LayoutName = Literal["ssd", "yolox", "yolov8", "yolov5", "yolo26"]
Colours = Literal["rgb", "bgr"]
PixelRange = Literal["0..1", "-1..1", "0..255"]

PIXEL_SHARE = 0.6  # of the square of a combo's size, in its input
SCORE_FLOOR = 0.1
"""No detector reports less. The tracker uses weak detections too, but only to continue a track."""


class Detector(Protocol):
    def __call__(self, image: Image) -> Detections:
        """People in a frame of the size that this detector was built for."""


class Conventions(msgspec.Struct, frozen=True, kw_only=True):
    """What the file of someone else's model does not say about it. None is whatever its layout usually has."""

    layout: LayoutName
    person_class: ClassIndex = 0
    colours: Colours | None = None
    pixels: PixelRange | None = None
    letterbox: bool | None = None
    centred: bool = False  # a letterboxed frame sits in the middle of the input, and not in its corner
    input_step: Literal[32, 64] | None = None  # an input of open size is shaped like the frame, in multiples of this


class Family(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    kind: str  # how to run it: see `sceneshift.detectors.kinds`
    sizes: tuple[InputSize, ...]
    weights: bytes = b""
    conventions: Conventions | None = None
    two_scales: bool = False  # a Stride network also makes a coarse pass over each frame

    @property
    def takes_history(self) -> bool:
        """Such a network is the one for near people and views from above, and boxes what shows of a person."""
        return self.kind == "stride-door"

    @property
    def is_stride(self) -> bool:
        return self.kind in ("stride", "stride-door")

    def combo_name(self, size: int) -> str:
        return f"{self.name}@{size}"


class Combo(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    family: str
    size: int
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]
    caution: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0  # scales the tracker's margins against false boxes


def shaped_input(size: int, frame_size: Size, multiple: int = 32) -> Size:
    """About `PIXEL_SHARE` × size² pixels in the frame's shape."""
    aspect = frame_size[0] / frame_size[1]
    sides = (size * (PIXEL_SHARE * ratio) ** 0.5 for ratio in (aspect, 1 / aspect))
    width, height = (multiple * max(1, round(side / multiple)) for side in sides)
    return width, height


def nominal_size(input_size: Size) -> int:
    """The size that `shaped_input` would need for as many pixels, to the nearest 32."""
    return min(32 * max(1, round(math.sqrt(input_size[0] * input_size[1] / PIXEL_SHARE) / 32)), 2048)
