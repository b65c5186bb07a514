"""Unrelated pictures, labelled in COCO JSON or in YOLO text."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from sceneshift.capture.footage import is_picture
from sceneshift.capture.pictures import read_image
from sceneshift.capture.reading import Footage, fitting_scale
from sceneshift.errors import BadInput
from sceneshift_design.datasets.classes import people_among
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.datasets.rows import read_rows, read_text
from sceneshift_design.datasets.yolo_names import class_names, find_class_list

log = logging.getLogger(__name__)

STILLS_FPS = 0.1
"""So far apart that the tracker carries nothing from one to the next, and that no detector is late."""


@dataclass
class _Still:
    path: Path
    size: tuple[int, int]
    boxes: list[list[float]] = field(default_factory=list)  # in pixels, each followed by whether it is scored


class _Picture(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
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


def open_stills(path: Path) -> tuple[Footage, Labels] | None:
    """`path` is a COCO file, a folder with one, or a folder in YOLO's layout. None if it is none of these."""
    if path.suffix.lower() == ".json" and path.is_file():
        return _as_footage(path.stem, _read_coco(path))
    if not path.is_dir():
        return None
    documents = [file for place in (path, path / "annotations") for file in sorted(place.glob("[!.]*.json"))]
    if coco := [file for file in documents if b'"annotations"' in file.read_bytes()]:
        if len(coco) > 1:
            raise BadInput(f"{path}: holds several COCO files; name one, such as {coco[0]}")
        return _as_footage(path.resolve().name, _read_coco(coco[0]))
    stills = _read_yolo(path)
    return _as_footage(path.resolve().name, stills) if stills else None


def _as_footage(name: str, stills: list[_Still]) -> tuple[Footage, Labels]:
    """Every picture is fitted into one of the median size, and every box is a person of its own."""
    stills = sorted(stills, key=lambda still: (still.path.name, still.path))
    width, height = (int(side) for side in np.median([still.size for still in stills], axis=0))
    rows: list[list[float]] = []
    for frame, still in enumerate(stills, 1):
        scale = fitting_scale(still.size, (width, height))
        for *box, scored in sorted(still.boxes):
            rows.append([frame, len(rows) + 1, *(scale * side for side in box), scored])
    files = tuple(still.path.absolute() for still in stills)
    footage = Footage(name, files, False, STILLS_FPS, (width, height), len(files), stills=True)
    return footage, Labels.of(np.array(rows).reshape(-1, 7))


def _open(path: Path) -> _Still:
    height, width = read_image(path).shape[:2]
    return _Still(path, (width, height))


def _read_coco(path: Path) -> list[_Still]:
    coco = _decode(path)
    if not coco.images:
        raise BadInput(f"{path}: lists no images")
    people = people_among({category.id: category.name for category in coco.categories}, path)
    stills = {}
    for picture in coco.images:
        still = stills[picture.id] = _open(_locate(picture.file_name, path))
        if picture.width and (picture.width, picture.height) != still.size:
            sizes = f"{still.size[0]}×{still.size[1]}, but was labelled at {picture.width}×{picture.height}"
            raise BadInput(f"{path}: {picture.file_name} is {sizes}")
    empty = []
    for index, annotation in enumerate(coco.annotations):
        if annotation.image_id not in stills:
            raise BadInput(f"{path}: annotations[{index}] is for image {annotation.image_id!r}, which is not listed")
        if annotation.category_id in people:
            if min(annotation.bbox[2:]) > 0:
                stills[annotation.image_id].boxes.append([*annotation.bbox, not annotation.iscrowd])
            else:
                empty.append(f"{path}: annotations[{index}]")
    _warn_of_empty_boxes(empty)
    return list(stills.values())


def _warn_of_empty_boxes(places: list[str]) -> None:
    """A slip of the labeller's mouse leaves these, and other readers of such sets skip them too."""
    if places:
        log.warning("%s: a box without width or height is left out (%d in all)", places[0], len(places))


def _decode(path: Path) -> _Coco:
    try:
        return msgspec.convert(json.loads(read_text(path)), _Coco, strict=False)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}:{error.lineno}: not JSON: {error.msg}") from error
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: not COCO's layout: {error}") from error


def _locate(file_name: str, document: Path) -> Path:
    """Beside the file or its folder, perhaps under images/ or the split's name, as in instances_val2017.json."""
    name, split = file_name.replace("\\", "/"), document.stem.rpartition("_")[2]
    for root in (document.parent, document.absolute().parent.parent):
        for folder in ("", "images", "data", split, f"images/{split}"):
            if (found := root / folder / name).is_file():
                return found
    raise BadInput(f"{document}: cannot find {file_name} beside it or under images/")


def _read_yolo(folder: Path) -> list[_Still]:
    """Labels lie beside their pictures, or under labels/ as those do under images/. No file means nobody."""
    pictures = sorted(filter(is_picture, folder.rglob("*")))
    texts = {picture: _yolo_text(folder, picture) for picture in pictures}
    if not any(texts.values()):
        return []
    class_list = find_class_list(folder)
    people = people_among(class_names(class_list), class_list) if class_list else {0}
    empty, classes = [], set()
    stills = [_open(picture) for picture in pictures]
    for still in stills:
        for row in read_rows(text).rows if (text := texts[still.path]) else []:
            if len(row.values) not in (5, 6) or row.values[0] % 1:
                raise BadInput(f"{row.place}: expected a class, then a box's centre, width and height")
            x, y, width, height = row.values[1:5]
            if not (min(x, y, width, height) >= 0 and max(x, y, width, height) <= 1.01):
                raise BadInput(f"{row.place}: YOLO boxes are shares of the picture, from 0 to 1")
            classes.add(row.values[0])
            if row.values[0] in people and min(width, height) == 0:
                empty.append(row.place)
            elif row.values[0] in people:
                box = np.multiply([x - width / 2, y - height / 2, width, height], still.size * 2)
                still.boxes.append([*box.tolist(), True])
    _warn_of_empty_boxes(empty)
    if class_list is None and len(classes) > 1:
        log.warning("%s: nothing names its %d classes, so class 0 is taken for people", folder, len(classes))
    return stills


def _yolo_text(folder: Path, picture: Path) -> Path | None:
    beside = picture.relative_to(folder).with_suffix(".txt")
    mirrored = Path(*("labels" if part == "images" else part for part in beside.parts))
    return next((folder / text for text in (beside, mirrored) if (folder / text).is_file()), None)
