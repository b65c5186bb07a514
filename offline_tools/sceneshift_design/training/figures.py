"""People on no background, rendered or cut out of photographs, and the archive that holds them."""

import io
import math
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import msgspec
import numpy as np

from sceneshift.errors import BadInput
from sceneshift.system.storage import write_atomically
from sceneshift.values import Image

CHEST_HEIGHT = 1.2  # metres
_AREA_FROM_ABOVE = 0.4  # square metres
FORMAT_VERSION = 1


class Sight(NamedTuple):
    """Where the camera is, seen from a person's chest."""

    elevation: float  # radians above the horizon
    distance: float  # metres


@dataclass(frozen=True)
class Figure:
    image: Image  # (height, width, 4): BGR times opacity, and opacity. Up is away from the point under the camera.
    chest: tuple[float, float]
    scale: float  # pixels in a metre, at the chest
    sight: Sight | None  # unknown for a cut-out
    person: bool = True  # or else a thing, such as a car or a dog, which moves and is nobody


def cut_out(image: Image, *, person: bool) -> Figure:
    """Whatever part of a person shows, its area is about that of somebody seen steeply from above."""
    height, width = image.shape[:2]
    scale = math.sqrt(np.count_nonzero(image[..., 3]) / _AREA_FROM_ABOVE)
    return Figure(image, (width / 2, 0.4 * height), scale, None, person)


class _Index(msgspec.Struct):
    version: int
    figures: list[tuple[tuple[float, float], float, Sight | None, bool]]


def write_figures(path: Path, figures: Sequence[Figure]) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        index = _Index(FORMAT_VERSION, [(each.chest, each.scale, each.sight, each.person) for each in figures])
        archive.writestr("figures.json", msgspec.json.encode(index))
        for number, figure in enumerate(figures):
            archive.writestr(f"{number}.png", cv2.imencode(".png", figure.image)[1].tobytes())
    write_atomically(path, content.getvalue())


def read_figures(path: Path) -> list[Figure]:
    try:
        with zipfile.ZipFile(path) as archive:
            index = msgspec.json.decode(archive.read("figures.json"), type=_Index)
            if index.version != FORMAT_VERSION:
                raise BadInput(f"{path} has format version {index.version}; this program reads {FORMAT_VERSION}")
            pictures = (np.frombuffer(archive.read(f"{number}.png"), np.uint8) for number in range(len(index.figures)))
            return [
                Figure(cast(Image, cv2.imdecode(picture, cv2.IMREAD_UNCHANGED)), *facts)
                for picture, facts in zip(pictures, index.figures, strict=True)
            ]
    except (OSError, KeyError, zipfile.BadZipFile, msgspec.DecodeError) as error:
        raise BadInput(f"{path} is not a usable archive of figures: {error}") from error
