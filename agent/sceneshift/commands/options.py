"""The options that the commands of the device share."""

import argparse
from pathlib import Path


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags override them")
    parser.add_argument("--state-dir", metavar="DIR", help="where this agent keeps what it must remember")


def add_camera(parser: argparse.ArgumentParser) -> None:
    text = "only this one of the [[cameras]]; may be repeated"
    parser.add_argument("--camera", dest="cameras", action="append", metavar="NAME", help=text)
