"""Tables of numbers in text files, as programs write them and as spreadsheets save them."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

from sceneshift.errors import BadInput

_LARGEST = 1e9


@dataclass(frozen=True)
class Row:
    place: str  # file and line, for messages
    values: list[float]


@dataclass(frozen=True)
class Rows:
    header: list[str]  # the last line of words above the numbers
    rows: list[Row]


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise BadInput(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from error


def read_rows(path: Path) -> Rows:
    """Empty rows, # comments, and a title or a header above the first row are passed over."""
    lines = [(f"{path}:{number}", line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1)]
    header: list[str] = []
    table: list[tuple[str, list[str]]] = []
    for place, line in lines:
        if line.startswith("#") or not (cells := _cells(line, place)):
            continue
        if not table and not _is_number(cells[0]) and 2 * sum(map(_is_number, cells)) <= len(cells):
            header = cells
        else:
            table.append((place, cells))
    if header and not table and len(header) < 5:
        raise BadInput(f"{next(place for place, line in lines if line)}: expected rows of numbers")
    has_points = any("." in cell for _, cells in table for cell in cells)
    return Rows(header, [Row(place, [_number(cell, place, has_points) for cell in cells]) for place, cells in table])


def _cells(line: str, place: str) -> list[str]:
    """A comma separates unless spaces or tabs already do, as in `1 1 10,5 20,5`; then it is a decimal comma."""
    spaced = not re.search(r",\s|\s,", line) and max(line.count(","), 2) <= len(line.split())
    delimiter = ";" if ";" in line else "|" if "|" in line else " " if spaced else ","
    text = re.sub(r"\s+", " ", line)
    try:
        cells = [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error as error:
        raise BadInput(f"{place}: {error}") from error
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.IGNORECASE))


def _number(cell: str, place: str, has_points: bool) -> float:
    if "," in cell and has_points:
        raise BadInput(f"{place}: {cell!r} is ambiguous in a file that also has points; leave out thousands separators")
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) <= _LARGEST:
        raise BadInput(f"{place}: {cell[:30]!r} is not a usable number")
    return value
