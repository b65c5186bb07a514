"""`sceneshift reload`."""

import argparse

import msgspec

from sceneshift.config.file import service_config
from sceneshift.errors import BadInput
from sceneshift.health.local import DROP_PUSHED, RELOAD, Reloaded, ask
from sceneshift.system.state import state_directory

_PATIENCE_SECONDS = 170.0  # a small board takes many seconds to warm up every camera's network


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--drop-pushed", action="store_true", help="forget the pushed config, and go by the file alone")


def run(args: argparse.Namespace) -> None:
    """The agent reads the file that it was started with. --config and --state-dir only say which agent is meant."""
    try:
        state_dir = state_directory(args.state_dir or service_config(args.config, {}).state_dir)
    except BadInput as error:
        raise BadInput(f"not reloaded: {error}") from error
    if (channel := ask(state_dir, DROP_PUSHED if args.drop_pushed else RELOAD)) is None:
        raise OSError(f"no agent is running on {state_dir}; name another with --config or --state-dir")
    channel.settimeout(_PATIENCE_SECONDS)
    with channel, channel.makefile("rb") as stream:
        try:
            answer = msgspec.json.decode(stream.read(), type=Reloaded)
        except (OSError, msgspec.DecodeError):
            raise OSError("the agent did not answer: it has stopped, is still busy, or is an older release") from None
    if answer.error:
        raise BadInput(f"not reloaded: {answer.error}")
    print(f"config {answer.config} is in force" if answer.changed else f"config {answer.config} is unchanged")
    if answer.pushed:
        print(f"a pushed config sets {', '.join(answer.pushed)}; --drop-pushed undoes that")
