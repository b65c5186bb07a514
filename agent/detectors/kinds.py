"""The ways of running a family, and the families that come with the package."""

from collections.abc import Callable
from importlib.resources import files

from agent.detectors.family import Detector, Family
from agent.detectors.hog import Hog
from agent.detectors.stride import Stride
from agent.errors import BadInput
from agent.values import Size

KINDS: dict[str, Callable[[Family, int, Size, int], Detector]] = {"stride": Stride, "hog": Hog}

STRIDE_SIZES = (224, 320, 416, 512, 640, 800)
CLASSIC_SIZES = (320, 640)


def build_detector(family: Family, size: int, frame_size: Size, threads: int = 1) -> Detector:
    if family.kind not in KINDS:
        raise BadInput(
            f"{family.name} is a {family.kind!r} detector, which this release cannot run; upgrade Sceneshift"
        )
    return KINDS[family.kind](family, size, frame_size, threads)


def bundled_families() -> dict[str, Family]:
    networks = [
        Family(name=file.name.removesuffix(".tflite"), kind="stride", sizes=STRIDE_SIZES, weights=file.read_bytes())
        for file in sorted(files("sceneshift_models").iterdir(), key=lambda file: file.name)
        if file.name.endswith(".tflite")
    ]
    return {family.name: family for family in [*networks, Family(name="hog", kind="hog", sizes=CLASSIC_SIZES)]}
