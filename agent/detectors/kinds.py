"""The ways of running a family, and the families that come with the package."""

import importlib
from importlib.resources import files
from types import ModuleType

from agent.detectors.backend import Backend
from agent.detectors.family import Detector, Family
from agent.errors import BadInput
from agent.values import Size

# The class, and the modules whose code decides what it finds. The first holds the class; none loads until it is used.
_KINDS = {
    "stride": ("Stride", ("stride", "suppression")),
    "hog": ("Hog", ("hog", "suppression")),
    "channels": ("ChannelDetector", ("channels.detector", "channels.pyramid", "channels.features", "channels.forest")),
    "tflite": ("ForeignDetector", ("foreign", "layouts", "suppression")),
}

STRIDE_SIZES = (224, 320, 416, 512, 640, 800)
CLASSIC_SIZES = (320, 640)
_CHANNEL_FAMILIES = ("acf", "ldcf")


def build_detector(
    family: Family, size: int, frame_size: Size, threads: int = 1, backend: Backend | None = None
) -> Detector:
    kind, runner = getattr(modules_of(family)[0], _KINDS[family.kind][0]), backend or Backend()
    detector: Detector = kind(family, size, frame_size, lambda shape: runner.load(family, size, shape, threads))
    return detector


def modules_of(family: Family) -> list[ModuleType]:
    if family.kind not in _KINDS:
        raise BadInput(
            f"{family.name} is a {family.kind!r} detector, which this release cannot run; upgrade Sceneshift"
        )
    return [importlib.import_module(f"agent.detectors.{name}") for name in _KINDS[family.kind][1]]


def default_families() -> dict[str, Family]:
    """The Stride networks and HOG."""
    networks = [
        Family(name=file.name.removesuffix(".tflite"), kind="stride", sizes=STRIDE_SIZES, weights=file.read_bytes())
        for file in sorted(files("sceneshift_models").iterdir(), key=lambda file: file.name)
        if file.name.endswith(".tflite")
    ]
    return {family.name: family for family in [*networks, Family(name="hog", kind="hog", sizes=CLASSIC_SIZES)]}


def bundled_families() -> dict[str, Family]:
    return default_families() | {
        name: Family(name=name, kind="channels", sizes=CLASSIC_SIZES, weights=file.read_bytes())
        for name in _CHANNEL_FAMILIES
        if (file := files("sceneshift_models") / f"{name}.forest").is_file()
    }
