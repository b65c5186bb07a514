"""Finds and reads the list of a YOLO data set's classes."""

import re
from pathlib import Path

import msgspec

from sceneshift.errors import BadInput
from sceneshift_design.datasets.rows import read_text

_USUAL_NAMES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")
_YAML = (".yaml", ".yml")
_NAMES_KEY = re.compile(rb"""\bnames["']?\s*:""")


class _Names(msgspec.Struct):
    names: list[str] | dict[int, str]


def find_class_list(folder: Path) -> Path | None:
    """As in Ultralytics, a YAML file may have any name, and of several the one named like the folder is meant."""
    for name in _USUAL_NAMES:
        for file in (folder / name, folder / "labels" / name):
            if file.is_file():
                return file
    whole = folder.resolve()
    beside = [whole.parent / f"{whole.name}{suffix}" for suffix in _YAML]
    for candidates in (folder.glob("[!.]*"), folder.rglob("[!.]*"), beside):
        files = sorted(filter(_lists_classes, candidates))
        files = [file for file in files if file.stem == whole.name] or files
        if any(class_names(file) != class_names(files[0]) for file in files[1:]):
            names = ", ".join(file.name for file in files)
            raise BadInput(f"{folder}: {names} list different classes; copy the right one to {folder / 'data.yaml'}")
        if files:
            return files[0]
    return None


def class_names(path: Path) -> dict[int, str]:
    if path.suffix.lower() not in _YAML:
        return dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
    try:
        names = msgspec.yaml.decode(read_text(path), type=_Names).names
    except msgspec.DecodeError as error:
        raise BadInput(f"{path}: {error}") from error
    return dict(enumerate(names)) if isinstance(names, list) else names


def _lists_classes(path: Path) -> bool:
    """Training settings lie in the same folders, as YAML without `names`."""
    return path.suffix.lower() in _YAML and path.is_file() and bool(_NAMES_KEY.search(path.read_bytes()))
