"""The arguments that commands share, and types that refuse a value by naming its range."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Number = TypeVar("Number", int, float)

AUTO = "auto"
PROFILE_HELP = "a file from `sceneshift profile`, or an estimate: pi-zero-2w, pi4, pi5 or orin-nano"


def between(kind: type[Number], least: float, most: float) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:g} to {most:g}, not {text}")
        return value

    return number


def auto_or_between(least: int, most: int) -> Callable[[str], int | str]:
    def number(text: str) -> int | str:
        return AUTO if text == AUTO else between(int, least, most)(text)

    return number


FPS = between(float, 0.01, 1000)


def add_shared(parser: argparse.ArgumentParser) -> None:
    """For the commands that sweep footage and replay it."""
    add = parser.add_argument
    add(
        "sequences",
        nargs="+",
        type=Path,
        metavar="SEQUENCE",
        help="a folder with gt/gt.txt and img1/ or one video, a folder of such, or COCO or YOLO stills",
    )
    add("--threads", type=between(int, 1, 64), metavar="N", help="the detector's on the board (default: the profile's)")
    add("--report", type=Path, metavar="FILE.html", help="also write one self-contained page of tables and plots")
    add("--scheduler", metavar="ADDRESS", help="run the detectors on this Dask cluster (default: on all cores here)")
