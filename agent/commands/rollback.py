"""`sceneshift rollback`."""

import argparse

from agent.config import service_config, state_directory
from agent.errors import BadInput
from agent.flashing.slots import Slots


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    state_dir = state_directory(service_config(args.config, {"state_dir": args.state_dir}))
    slots = Slots(state_dir)
    if (current := slots.ledger().current) is None:
        raise BadInput(f"nothing to roll back: no artifact is flashed in {state_dir}")
    slots.roll_back(current, "by hand")
    print(f"rolled back from {current} to {slots.ledger().current or 'the bundled artifact'}")
