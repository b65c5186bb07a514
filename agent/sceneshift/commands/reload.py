"""`sceneshift reload`."""

import argparse

import msgspec

from sceneshift.config.file import service_config
from sceneshift.config.in_force import saved_in_words
from sceneshift.errors import BadInput
from sceneshift.health.local import DROP_PUSHED, DROP_SAVED, RELOAD, Reloaded, ask
from sceneshift.system.state import state_directory

_PATIENCE_SECONDS = 170.0  # a small board takes many seconds to warm up every camera's network


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--drop-pushed", action="store_true", help="forget the pushed config")
    add("--drop-saved", action="store_true", help="go by the config's shapes, and not those saved in the live view")


def run(args: argparse.Namespace) -> None:
    """The agent reads the file that it was started with. --config and --state-dir only say which agent is meant."""
    try:
        state_dir = state_directory(args.state_dir or service_config(args.config, {}).state_dir)
    except BadInput as error:
        raise BadInput(f"not reloaded: {error}") from error
    question = DROP_PUSHED if args.drop_pushed else DROP_SAVED if args.drop_saved else RELOAD
    if (channel := ask(state_dir, question)) is None:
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
    if answer.saved:
        print(f"{saved_in_words(answer.saved)}; --drop-saved undoes that")
    if answer.replaced:
        print(f"it replaces the {', '.join(answer.replaced)} saved in the live view, where that can be undone")
