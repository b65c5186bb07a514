"""`sceneshift inspect`."""

import argparse
import json

from agent.artifact.active import active_artifact
from agent.artifact.description import as_text, describe
from agent.config import load_config


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("artifact", nargs="?", metavar="ARTIFACT", help="default: the one that `run` would use")
    parser.add_argument("--json", action="store_true", help="for programs")


def run(args: argparse.Namespace) -> None:
    config = load_config(args.config, {"artifact": args.artifact, "state_dir": args.state_dir})
    description = describe(active_artifact(config))
    print(json.dumps(description, indent=2) if args.json else as_text(description))
