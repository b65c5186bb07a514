"""`sceneshift counts`."""

import argparse
import contextlib
import csv
import json
import logging
import sqlite3
import sys
from collections.abc import Iterator
from datetime import datetime

from sceneshift.config.file import service_config
from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message
from sceneshift.outputs.history.figures import bucket_fields
from sceneshift.outputs.history.store import FILE_NAME, Store
from sceneshift.system.state import state_directory
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)

_COLUMNS = ("start", "seen", "clock_trusted", "kind", "name", "entries", "peak", "mean", "in", "out", "finished")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="a line for each bucket, with the fields of its message")


def run(args: argparse.Namespace) -> None:
    path = state_directory(service_config(args.config, {"state_dir": args.state_dir}).state_dir) / FILE_NAME
    try:
        path.open("rb").close()  # SQLite does not say why it cannot open a file
    except FileNotFoundError:
        raise BadInput(f"{path.parent} holds no counts; they are kept once a camera runs with a zone or line") from None
    table = csv.DictWriter(sys.stdout, _COLUMNS, lineterminator="\n")
    try:
        with contextlib.closing(Store(path, read_only=True)) as store:
            if not args.json:
                table.writeheader()
            for start in store.starts():
                bucket = bucket_fields(start, store.figures(start))
                bucket["finished"] = not 0 <= unix_time() - start < bucket["seconds"]
                if not bucket["finished"]:
                    log.info("note: the present quarter of an hour is unfinished, and counted only up to the last stop")
                if args.json:
                    print(json.dumps(bucket))
                else:
                    table.writerows(_rows(bucket))
    except sqlite3.Error as error:
        raise BadInput(f"{path}: {error}") from error


def _rows(bucket: Message) -> Iterator[Message]:
    start = datetime.fromtimestamp(bucket["start"]).astimezone().isoformat()
    shared = {"start": start, "seen": bucket["seen"], "clock_trusted": int(bucket["clock_trusted"])}
    shared["finished"] = int(bucket["finished"])
    yield shared | {"kind": "view"} | bucket["view"]
    for kind in ("zone", "line"):
        for name, figures in bucket[f"{kind}s"].items():
            yield shared | {"kind": kind, "name": name} | figures
