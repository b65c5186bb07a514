"""The ways of running a family, and the families that come with the package."""

import importlib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import PurePath
from types import ModuleType

from sceneshift.detectors.backend import Backend, require_onnx
from sceneshift.errors import BadInput
from sceneshift.values import Size
from sceneshift.values.family import Detector, Family

_SLIDING = ("channels.pyramid", "channels.features", "channels.windows")
# The class, and the modules whose code decides what it finds. The first holds the class; none loads until it is used.
_KINDS = {
    "stride": ("Stride", ("stride", "two_scales", "suppression")),
    "stride-door": ("Stride", ("stride", "suppression")),
    "hog": ("Hog", ("hog", "suppression")),
    "channels": ("ChannelDetector", ("channels.detector", "channels.forest", *_SLIDING)),
    "dpm": ("PartDetector", ("channels.parts", "channels.linear", "channels.histograms", *_SLIDING)),
    "cascade": ("CascadeDetector", ("channels.convex", "channels.linear", "channels.histograms", *_SLIDING)),
    "tflite": ("ForeignDetector", ("foreign", "layouts", "suppression")),
    "onnx": ("ForeignDetector", ("foreign", "layouts", "suppression")),
}

STRIDE_SIZES = (224, 320, 416, 512, 640, 800)
DOOR_SIZES = (160, 224, 272, 320, 416, 512)
_TWO_SCALE_SIZES = (640, 800)  # below these, near people are not too large for one pass
CLASSIC_SIZES = (320, 640)
KIND_OF_SUFFIX = {".forest": "channels", ".parts": "dpm", ".stages": "cascade"}
CLASSIC_FILES = {"acf": "acf.forest", "ldcf": "ldcf.forest", "dpm": "dpm.parts", "cascade": "cascade.stages"}


def build_detector(
    family: Family, size: int, frame_size: Size, threads: int = 1, backend: Backend | None = None
) -> Detector:
    kind, loader = getattr(modules_of(family)[0], _KINDS[family.kind][0]), backend or Backend()
    detector: Detector = kind(family, size, frame_size, lambda shape: loader.load(family, size, shape, threads))
    return detector


def check_runnable(families: Iterable[Family]) -> None:
    """Without loading them. A combo that is first chosen hours into a run must not be what ends it."""
    for family in families:
        _modules_named(family)
        if family.kind == "onnx":
            require_onnx(family.name)


def modules_of(family: Family) -> list[ModuleType]:
    return [importlib.import_module(f"sceneshift.detectors.{name}") for name in _modules_named(family)]


def _modules_named(family: Family) -> tuple[str, ...]:
    if family.kind not in _KINDS:
        raise BadInput(
            f"{family.name} is a {family.kind!r} detector, which this release cannot run; upgrade Sceneshift"
        )
    return _KINDS[family.kind][1]


def default_families() -> dict[str, Family]:
    """The Stride networks and HOG."""
    models = files("sceneshift_models")
    door, medium, small = ((models / f"stride-{shape}.tflite").read_bytes() for shape in ("door", "m", "s"))
    families = [
        Family(name="stride-door", kind="stride-door", sizes=DOOR_SIZES, weights=door),
        Family(name="stride-m", kind="stride", sizes=STRIDE_SIZES, weights=medium),
        Family(name="stride-m2", kind="stride", sizes=_TWO_SCALE_SIZES, weights=medium, two_scales=True),
        Family(name="stride-s", kind="stride", sizes=STRIDE_SIZES, weights=small),
        Family(name="hog", kind="hog", sizes=CLASSIC_SIZES),
    ]
    return {family.name: family for family in families}


def bundled_families() -> dict[str, Family]:
    return default_families() | {
        name: Family(
            name=name, kind=KIND_OF_SUFFIX[PurePath(file).suffix], sizes=CLASSIC_SIZES, weights=path.read_bytes()
        )
        for name, file in CLASSIC_FILES.items()
        if (path := files("sceneshift_models") / file).is_file()
    }
