"""`sceneshift counts`."""

import argparse
import contextlib
import heapq
import itertools
import json
import logging
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from sceneshift.commands.moments import EXAMPLES, parse_moment
from sceneshift.commands.options import add_camera
from sceneshift.config.cameras import check_known
from sceneshift.config.file import service_config
from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message
from sceneshift.outputs.history.figures import Figures, bucket_fields
from sceneshift.outputs.history.local_time import PERIODS, By, local_text
from sceneshift.outputs.history.periods import END_OF_TIME, periods
from sceneshift.outputs.history.store import Store
from sceneshift.outputs.history.table import bucket_csv, period_csv
from sceneshift.outputs.history.totals import FILE_NAME, folder_of, stored_cameras
from sceneshift.system.state import state_directory
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", metavar="WHEN", help=f"from this local time on, such as {EXAMPLES}")
    parser.add_argument("--until", metavar="WHEN", help="up to this time; a date means the beginning of that day")
    parser.add_argument("--by", choices=PERIODS, help="sum by the local quarter of an hour, hour or day")
    parser.add_argument("--json", action="store_true", help="a line for each period, with the fields of a bucket")
    add_camera(parser)


def run(args: argparse.Namespace) -> None:
    since, until = _moments(args)
    state_dir = state_directory(service_config(args.config, {"state_dir": args.state_dir}).state_dir)
    paths = _files(state_dir, FILE_NAME, args.cameras)
    if not paths:
        raise BadInput(f"{state_dir} holds no counts; they are kept once a camera runs with a zone or line")
    if args.by or since is not None or until is not None:
        by: By = args.by or "quarter"
        listed = _in_order({name: periods(partial(_stored, path), by, since, until) for name, path in paths.items()})
        table = period_csv(listed, cameras=any(paths))
    else:
        listed = _in_order({name: _buckets(path) for name, path in paths.items()})
        table = bucket_csv(listed, cameras=any(paths))
    sys.stdout.writelines((json.dumps(period) + "\n" for period in listed) if args.json else table)


def _moments(args: argparse.Namespace) -> tuple[float | None, float | None]:
    now = unix_time()
    since, until = (
        None if text is None else parse_moment(text, now, args.by or "quarter") for text in (args.since, args.until)
    )
    if since is not None and until is not None and since >= until:
        hint = "; a date means the beginning of that day, so for one day give the next as --until" * (since == until)
        raise BadInput(f"--since {local_text(since)} is not before --until {local_text(until)}{hint}")
    return since, until


def _files(state_dir: Path, file_name: str, cameras: list[str] | None) -> dict[str | None, Path]:
    paths = {name: folder_of(state_dir, name) / file_name for name in stored_cameras(state_dir)}
    check_known(cameras or [], [name for name in paths if name])
    return {name: path for name, path in paths.items() if path.exists() and name in (cameras or paths)}


def _stored(path: Path, since: int, until: int) -> Iterator[tuple[int, Figures]]:
    path.open("rb").close()  # SQLite does not say why it cannot open a file
    try:
        with contextlib.closing(Store(path, read_only=True)) as store:
            for start in store.starts(since, until):
                yield start, store.figures(start)
    except sqlite3.Error as error:
        raise BadInput(f"{path}: {error}") from error


def _buckets(path: Path) -> Iterator[Message]:
    for bucket in itertools.starmap(bucket_fields, _stored(path, 0, END_OF_TIME)):
        yield bucket | {"finished": not 0 <= unix_time() - bucket["start"] < bucket["seconds"]}


def _in_order(cameras: Mapping[str | None, Iterable[Message]]) -> Iterator[Message]:
    """Every file is opened before this returns, and so before anything is printed."""
    listed = heapq.merge(*itertools.starmap(_named, cameras.items()), key=lambda period: period["start"])
    first = list(itertools.islice(listed, 1))
    if not first:
        log.info("note: nothing is stored for that time")
    return _noting_the_present(itertools.chain(first, listed))


def _named(camera: str | None, listed: Iterable[Message]) -> Iterator[Message]:
    return (period | ({"camera_name": camera} if camera else {}) for period in listed)


def _noting_the_present(listed: Iterable[Message]) -> Iterator[Message]:
    noted = False
    for period in listed:
        if not (period["finished"] or noted):
            noted = True
            log.info("note: the present quarter of an hour is unfinished, and counted only up to the last stop")
        yield period
