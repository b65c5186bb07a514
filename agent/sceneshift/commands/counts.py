"""`sceneshift counts`."""

import argparse
import contextlib
import csv
import heapq
import itertools
import json
import logging
import sqlite3
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from sceneshift.commands.options import add_camera
from sceneshift.config.cameras import check_known
from sceneshift.config.file import service_config
from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message
from sceneshift.outputs.history.figures import bucket_fields
from sceneshift.outputs.history.store import Store
from sceneshift.outputs.history.totals import FILE_NAME, folder_of, stored_cameras
from sceneshift.system.state import state_directory
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)

_COLUMNS = ("start", "seen", "clock_trusted", "kind", "name", "entries", "peak", "mean", "in", "out")
_FLAGS = ("finished", "trusted")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="a line for each bucket, with the fields of its message")
    add_camera(parser)


def run(args: argparse.Namespace) -> None:
    state_dir = state_directory(service_config(args.config, {"state_dir": args.state_dir}).state_dir)
    paths = {name: folder_of(state_dir, name) / FILE_NAME for name in stored_cameras(state_dir)}
    check_known(args.cameras or [], [name for name in paths if name])
    paths = {name: path for name, path in paths.items() if path.exists() and name in (args.cameras or paths)}
    if not paths:
        raise BadInput(f"{state_dir} holds no counts; they are kept once a camera runs with a zone or line")
    table = csv.DictWriter(sys.stdout, (*_COLUMNS, *_FLAGS, *["camera"] * any(paths)), lineterminator="\n")
    buckets = heapq.merge(*itertools.starmap(_buckets, paths.items()), key=lambda bucket: bucket["start"])
    first, noted = list(itertools.islice(buckets, 1)), False  # every file is opened before anything is printed
    if not args.json:
        table.writeheader()
    for bucket in itertools.chain(first, buckets):
        if not (bucket["finished"] or noted):
            noted = True
            log.info("note: the present quarter of an hour is unfinished, and counted only up to the last stop")
        if args.json:
            print(json.dumps(bucket))
        else:
            table.writerows(_rows(bucket))


def _buckets(camera: str | None, path: Path) -> Iterator[Message]:
    path.open("rb").close()  # SQLite does not say why it cannot open a file
    try:
        with contextlib.closing(Store(path, read_only=True)) as store:
            for start in store.starts():
                bucket = bucket_fields(start, store.figures(start))
                bucket["finished"] = not 0 <= unix_time() - start < bucket["seconds"]
                yield bucket | ({"camera_name": camera} if camera else {})
    except sqlite3.Error as error:
        raise BadInput(f"{path}: {error}") from error


def _rows(bucket: Message) -> Iterator[Message]:
    start = datetime.fromtimestamp(bucket["start"]).astimezone().isoformat()
    shared = {"start": start, "seen": bucket["seen"], "clock_trusted": int(bucket["clock_trusted"])}
    shared |= {flag: int(bucket[flag]) for flag in _FLAGS}
    if "camera_name" in bucket:
        shared["camera"] = bucket["camera_name"]
    yield shared | {"kind": "view"} | bucket["view"]
    for kind in ("zone", "line"):
        for name, figures in bucket[f"{kind}s"].items():
            yield shared | {"kind": kind, "name": name} | figures
