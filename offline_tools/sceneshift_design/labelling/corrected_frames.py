"""Reads what a person made of the frames for review, from the COCO export of CVAT or of Label Studio."""

import re
import urllib.parse
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from sceneshift.errors import BadInput
from sceneshift.values import Floats
from sceneshift_design.datasets.classes import people_among
from sceneshift_design.labelling.review import DISTRACTOR, REVIEW


@dataclass(frozen=True)
class CorrectedFrame:
    sequence: str
    frame: int
    size: tuple[int | None, int | None]  # Label Studio states none for a frame without boxes
    boxes: Floats  # (n, 5), each followed by whether it is scored


class _Picture(msgspec.Struct):
    id: int
    file_name: str
    width: int | None = None
    height: int | None = None


class _Annotation(msgspec.Struct):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: int | bool = 0


class _Category(msgspec.Struct):
    id: int
    name: str


class _Coco(msgspec.Struct):
    images: list[_Picture]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_corrected(path: Path, sequences: Sequence[str]) -> list[CorrectedFrame]:
    """`path` is the ZIP file as it was downloaded, or the JSON file in it."""
    try:
        coco = msgspec.json.decode(_document(path).removeprefix(b"\xef\xbb\xbf"), type=_Coco)
    except (msgspec.DecodeError, UnicodeDecodeError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInput(f"{path}: is not a COCO export; choose COCO as the format ({error})") from error
    if not coco.images:
        raise BadInput(f"{path}: holds no frames; in Label Studio, submit each one before you export")
    names = {category.id: category.name for category in coco.categories}
    scored = dict.fromkeys(people_among(names, path), True) | {n: False for n in names if names[n] == DISTRACTOR}
    frames = []
    for picture in coco.images:
        own = [each for each in coco.annotations if each.image_id == picture.id and each.category_id in scored]
        boxes = [[*each.bbox, scored[each.category_id] and not each.iscrowd] for each in own if min(each.bbox[2:]) > 0]
        sequence, frame = _origin(picture.file_name, sequences, path)
        frames.append(CorrectedFrame(sequence, frame, (picture.width, picture.height), np.reshape(boxes, (-1, 5))))
    return frames


def _document(path: Path) -> bytes:
    if not path.is_file():
        raise BadInput(f"{path}: is not a file; name the ZIP or JSON file that was exported")
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        documents = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*\.json$", name)]
        if len(documents) != 1:
            raise BadInput(f"{path}: holds {len(documents)} JSON files, and a COCO export of one task holds one")
        return archive.read(documents[0])


def _origin(file_name: str, sequences: Sequence[str], path: Path) -> tuple[str, int]:
    """Label Studio puts a folder and a hash before the name, and may leave it quoted."""
    for name in (file_name, urllib.parse.unquote(file_name)):
        found = re.fullmatch(r"(?:.*[/\\])?(.+)-frame(\d{6,})\.\w+", name)
        for stem in (found[1], re.sub(r"^[0-9a-f]{8}(-|__)", "", found[1])) if found else ():
            if found and stem in sequences:
                return stem, int(found[2])
    raise BadInput(f"{path}: {Path(file_name).name} is not a frame from {REVIEW}/ of a model-labelled sequence here")
