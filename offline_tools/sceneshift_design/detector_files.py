"""Families from a user's files: a .tflite, a .forest, or a few lines of TOML."""

import difflib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import msgspec

from sceneshift.artifact.envelope import LARGEST_FILE
from sceneshift.detectors.kinds import CLASSIC_SIZES, STRIDE_SIZES, build_detector
from sceneshift.detectors.layouts import layout_of
from sceneshift.detectors.litert import LiteRtNetwork, read_model
from sceneshift.detectors.network import input_size_of
from sceneshift.errors import BadInput
from sceneshift.health.workloads import FRAME_SIZE, street
from sceneshift.values.family import ClassIndex, Colours, Conventions, Family, LayoutName, PixelRange, nominal_size
from sceneshift_design.datasets.rows import read_text
from sceneshift_design.sweep.recorded import RecordedFamily

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_LARGEST_MODEL = 32 * LARGEST_FILE  # one that fits no artifact may still be evaluated
_Text = Annotated[str, msgspec.Meta(min_length=1)]


class _ModelFile(msgspec.Struct, frozen=True, kw_only=True):
    name: _Text
    model: _Text  # relative to the TOML file
    layout: LayoutName | None = None
    person_class: ClassIndex = 0
    colours: Colours | None = None
    pixels: PixelRange | None = None
    letterbox: bool | None = None


class _RecordedFile(msgspec.Struct, frozen=True, kw_only=True):
    name: _Text
    detections: _Text
    latency_ms: Annotated[float, msgspec.Meta(ge=0.001, le=600_000)]


def read_family(path: Path) -> Family:
    """Tried on one picture, so that a model that cannot work is refused before any sweep."""
    try:
        family = READERS[path.suffix.lower()](path)
        if not re.fullmatch(r"[^@,\x00-\x1f]{1,64}", family.name):
            raise BadInput(f"{family.name!r} cannot name a detector: use up to 64 characters, and no @ or comma")
        if not isinstance(family, RecordedFamily):
            build_detector(family, family.sizes[0], FRAME_SIZE)(street())
    except (BadInput, RuntimeError) as error:
        raise BadInput(f"{path}: {str(error).removeprefix(f'{path}:').strip()}") from error
    return family


def _from_forest(path: Path) -> Family:
    return Family(name=path.stem, kind="channels", sizes=CLASSIC_SIZES, weights=_weights(path))


def _from_tflite(path: Path) -> Family:
    return _network(_ModelFile(name=path.stem, model=path.name), path.parent)


def _from_toml(path: Path) -> Family:
    try:
        keys = {"name": path.stem} | tomllib.loads(read_text(path))
        if ("model" in keys) == ("detections" in keys):
            raise BadInput('give either model = "FILE.tflite" or detections = "det/det.txt", outside any [table]')
        known = (_ModelFile if "model" in keys else _RecordedFile).__struct_fields__
        for key in sorted(set(keys) - set(known)):
            raise BadInput(f"unknown key {key!r}; the nearest is {difflib.get_close_matches(key, known, 1, 0)[0]!r}")
        if "model" in keys:
            return _network(msgspec.convert(keys, _ModelFile), path.parent)
        stated = msgspec.convert(keys, _RecordedFile)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise BadInput(str(error)) from error
    if Path(stated.detections).is_absolute():
        raise BadInput("detections is a path inside each sequence's folder, such as det/det.txt")
    return RecordedFamily(
        name=stated.name,
        kind="recorded",
        sizes=CLASSIC_SIZES[-1:],
        detections=stated.detections,
        latency=stated.latency_ms / 1e3,
    )


def _network(stated: _ModelFile, folder: Path) -> Family:
    weights = _weights(folder / Path(stated.model).expanduser())
    if weights[4:8] != b"TFL3":
        raise BadInput(f"{stated.model} is not a TFLite model")
    if b"edgetpu-custom-op" in weights:
        raise BadInput("this file is compiled for a Coral; name its CPU twin here, and this one in [delegate.models]")
    if stated.layout is None and _is_stride(weights):
        return Family(name=stated.name, kind="stride", sizes=STRIDE_SIZES, weights=weights)
    network = LiteRtNetwork(weights, None, 1)
    size = input_size_of(network)
    conventions = Conventions(
        layout=stated.layout or layout_of([output.shape for output in network(network.blank.stored)], size),
        person_class=stated.person_class,
        colours=stated.colours,
        pixels=stated.pixels,
        letterbox=stated.letterbox,
    )
    return Family(
        name=stated.name, kind="tflite", sizes=(nominal_size(size),), weights=weights, conventions=conventions
    )


def _is_stride(weights: bytes) -> bool:
    """It shares its six outputs' shapes with some YOLOX exports, but leaves its input's size open."""
    interpreter = read_model(weights)
    return (
        -1 in interpreter.get_input_details()[0]["shape_signature"][1:] and len(interpreter.get_output_details()) == 6
    )


def _weights(path: Path) -> bytes:
    if path.stat().st_size > _LARGEST_MODEL:
        raise BadInput(f"the model is larger than the limit of {_LARGEST_MODEL // 10**6} MB")
    return path.read_bytes()


READERS: dict[str, Callable[[Path], Family]] = {".toml": _from_toml, ".tflite": _from_tflite, ".forest": _from_forest}
