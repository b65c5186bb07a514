"""The options that every command of the device takes."""

import argparse
from pathlib import Path


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags override them")
    parser.add_argument("--state-dir", metavar="DIR", help="where this agent keeps what it must remember")
