"""`sceneshift profile`."""

import argparse
import logging
import socket
from pathlib import Path

import msgspec

from agent.config import load_config
from agent.detectors.kinds import bundled_families
from agent.errors import BadInput
from agent.profile import profile_json
from agent.profiling import measure_profile
from agent.storage import check_writable, write_atomically

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PROFILE.json")
    parser.add_argument("--name", default=socket.gethostname(), help="the platform's name (default: the host's)")
    parser.add_argument("--cost", type=float, metavar="N", help="the board's price, for choosing between platforms")
    parser.add_argument("--watts", type=float, metavar="N", help="the board's power under load")
    parser.add_argument("--threads", type=int, metavar="N", help="for the detector (default: 1)")


def run(args: argparse.Namespace) -> None:
    config = load_config(args.config, {"threads": args.threads})
    if not all(0 <= amount <= 1e9 for amount in (args.cost, args.watts) if amount is not None):
        raise BadInput("--cost and --watts must be numbers from 0 up")
    check_writable(args.output)
    profile = measure_profile(bundled_families().values(), args.name, config.threads)
    write_atomically(args.output, profile_json(msgspec.structs.replace(profile, cost=args.cost, watts=args.watts)))
    for combo, seconds in profile.latencies.items():
        log.info("%-14s %7.1f ms", combo, 1e3 * seconds)
    log.info("wrote %s", args.output)
