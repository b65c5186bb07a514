"""`sceneshift doctor`."""

import argparse

from sceneshift.commands.doctor_checks import examine
from sceneshift.commands.options import add_camera
from sceneshift.config.file import service_path


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="default: the config's")
    add("--mqtt", metavar="URL", help="default: the config's")
    add("--artifact", metavar="FILE", help="default: the one that `run` would use")
    add("--fps", type=float, metavar="N", help="the budget to check")
    add_camera(parser)


def run(args: argparse.Namespace) -> int:
    flags = {name: getattr(args, name) for name in ("source", "artifact", "fps", "state_dir", "cameras")}
    failed = False
    for finding in examine(service_path(args.config, flags), flags | {"mqtt.url": args.mqtt}):
        print(f"{finding.verdict:6}{finding.part:10}{finding.text}", flush=True)
        if finding.fix:
            print(f"{'':16}fix: {finding.fix}", flush=True)
        failed |= finding.verdict == "FAIL"
    return int(failed)
