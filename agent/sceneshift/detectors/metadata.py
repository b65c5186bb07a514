"""What Ultralytics' exporters write into a model's file about it."""

import ast
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import msgspec

_PERSON_NAMES = ("person", "pedestrian", "people", "human")
_LARGEST_TEXT = 1_000_000


class Metadata(msgspec.Struct, frozen=True, kw_only=True):
    """Every field is optional, and other exporters' files have none of them."""

    author: str = ""
    task: str = "detect"
    end2end: bool = False
    names: dict[int, str] | list[str] = []

    @property
    def by_ultralytics(self) -> bool:
        return self.author == "Ultralytics"

    @property
    def person_class(self) -> int | None:
        numbered = self.names.items() if isinstance(self.names, dict) else enumerate(self.names)
        classes = {name.lower(): number for number, name in numbered}
        return next((classes[name] for name in _PERSON_NAMES if name in classes), None)


def tflite_metadata(weights: bytes) -> Metadata:
    """It is the one file of a zip archive that follows the model."""
    try:
        with zipfile.ZipFile(io.BytesIO(weights)) as archive, archive.open(archive.namelist()[0]) as file:
            return _checked(_parsed(file.read(_LARGEST_TEXT).decode()))
    except (zipfile.BadZipFile, zlib.error, IndexError, ValueError, RuntimeError, EOFError):
        return Metadata()


def onnx_metadata(properties: Mapping[str, str]) -> Metadata:
    return _checked({key: _parsed(text[:_LARGEST_TEXT]) for key, text in properties.items()})


def _parsed(text: str) -> Any:
    """JSON in some releases, and Python's notation in others."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def _checked(fields: Any) -> Metadata:
    try:
        return msgspec.convert(fields, Metadata, strict=False)
    except msgspec.ValidationError:
        return Metadata()
