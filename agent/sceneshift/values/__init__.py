"""The small values that stages pass to each other.

A box is always left, top, width, height, in source pixels counted from 0. It may reach outside the frame.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Image = NDArray[np.uint8]  # (height, width, 3) in BGR, or (height, width) in grey
Size = tuple[int, int]  # width, height
Box = tuple[float, float, float, float]
Fault = Literal["covered", "blurred", "frozen", "dark", "dazzled", "moved"]
DoubtKind = Literal["missing_people", "extra_people", "too_slow", "damaged_picture"]
Polygon = Sequence[tuple[float, float]]  # corners, or a line's ends, in shares of the picture's sides
Steadiness = Literal["steady", "jolted", "shifted"]  # the last is a jolt's end, if the picture did not come back


@dataclass(frozen=True)
class Frame:
    number: int  # counts source frames from 1, dropped ones included
    captured: float  # seconds on the pipeline's clock, which never steps
    stamp: float  # what messages call `time`: Unix seconds, or media time
    size: Size
    image: Image  # empty in replays, which recall what was seen in it
    top: int = 0  # where a band or a crop lies in its whole frame
    left: int = 0


@dataclass(frozen=True)
class Demand:
    """Which of a live source's frames a pipeline has a use for. The others need not be converted, or even decoded."""

    not_before: float = float("-inf")  # on the clock of `Frame.captured`
    changes_only: bool = False  # the scene is empty and still, so one picture a second will do until it changes


@dataclass(frozen=True)
class Detections:
    boxes: Floats  # (n, 4)
    scores: Floats  # (n,), 0..1
    appearances: Floats | None = None  # (n, APPEARANCE_LENGTH) colours, where the frame was at hand
    best_dropped: float = 0.0  # the highest score that a limit on their number left out
    partial: bool = False  # parts of the picture in which nobody was wanted were left out
    reshaping_seconds: float = 0.0  # spent on giving the network another input shape

    @staticmethod
    def none() -> "Detections":
        return Detections(np.empty((0, 4)), np.empty(0))


@dataclass(frozen=True)
class Track:
    """One person on one frame."""

    id: int
    box: Box  # left, top, width, height
    velocity: tuple[float, float]  # of the centre, in pixels a second
    score: float
    predicted: bool = False  # no detection on this frame


@dataclass(frozen=True)
class Resemblance:
    """How far one window of video is from each scenario."""

    flow: Floats  # (scenarios,) GFK distances
    plain: Floats  # (scenarios,) squared distances between means
    unexplained: float = 0.0  # what `plain` leaves out, since the design footage never varied in that way
    cut: bool = False  # the scene has just changed altogether, so earlier windows say nothing of it

    @property
    def nearest(self) -> int:
        return int(self.flow.argmin())


@dataclass(frozen=True)
class View:
    """How a camera sees people. The default is a street's."""

    door: bool = False  # from above or from near, as the door detector has learnt them
    feet: bool = True  # they stand upright, with their feet at the bottom of their boxes
    turns: Annotated[int, msgspec.Meta(ge=0, le=3)] = 0  # quarter turns, anticlockwise, that set the picture upright


@dataclass(frozen=True)
class Viewpoint:
    """What a pipeline has learnt of its camera, for the next one to begin with."""

    view: View
    height: Annotated[float, msgspec.Meta(gt=0)]  # of its people, over the root of the frame's area
    edges: bytes = b""  # of the thumbnail, once the view is settled; they tell whether the camera has been moved since


@dataclass(frozen=True)
class Switch:
    previous: str | None  # None for a run's first choice
    combo: str
    reason: str  # one word for programs
    detail: str  # one sentence for people


@dataclass(frozen=True)
class Result:
    """What the pipeline made of one frame."""

    frame: Frame
    combo: str
    scenario: int
    tracks: list[Track]
    ended: list[int]  # ids that were published once and will never be again
    switches: list[Switch]  # changes of combo since the result before
    detected: bool = True  # False when an empty, still scene spared the detector, or the effort left the frame out
    capped: bool = False  # the limit on detections left somebody out
    sighted: Sequence[Box] = ()  # all that the detector took for somebody, however faintly
    blur: Sequence[Box] = ()  # what a picture for viewing must not show
    view: View = View()
    by_flow: bool = False  # predicted tracks have moved as their pixels did, and are no mere guess
    strange: Image | None = None  # nor this: a small mask of all that may not be the empty scene


@dataclass(frozen=True)
class Doubt:
    """A reason to think that counts are wrong, although the camera has no fault."""

    kind: DoubtKind
    detail: str  # what was seen, and what to do about it
    place: tuple[str, str] | None = None  # such as ("lines", "gate"); None for all of the camera's places


@dataclass(frozen=True)
class Condition:
    """How far one frame can be believed."""

    fault: Fault | None = None
    seconds: float = 0.0  # since the fault's first signs
    blind: bool = False  # people may be there unseen
    steadiness: Steadiness = "steady"
    doubts: tuple[Doubt, ...] = ()
    shift: float = math.inf  # pixels: the furthest that a jolt has carried the picture, if that is known


HEALTHY = Condition()
