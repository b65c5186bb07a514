"""`sceneshift occupancy`, and the running agent's half of it."""

import argparse
import contextlib
import json
import socket
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import msgspec

from sceneshift.config.file import service_config
from sceneshift.counting.areas import MOST_PEOPLE
from sceneshift.errors import BadInput
from sceneshift.health.local import CORRECT, agent_status, ask, is_privileged
from sceneshift.messages.fields import Message
from sceneshift.system.state import state_directory

_LONGEST_REQUEST = 1024


class _Answer(msgspec.Struct, frozen=True):
    was: int = 0
    error: str | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("area", nargs="?", metavar="AREA", help="default: all of them")
    parser.add_argument("people", nargs="?", type=int, metavar="PEOPLE", help="correct the area to this number")
    parser.add_argument("--json", action="store_true", help="the figures of each area, by its name")


def run(args: argparse.Namespace) -> None:
    state_dir = state_directory(service_config(args.config, {"state_dir": args.state_dir}).state_dir)
    if not (status := agent_status(state_dir)):
        raise OSError(f"no agent answers on {state_dir}; name another with --config or --state-dir")
    areas = status.get("areas", {})
    if not areas or args.area not in (None, *areas):
        raise BadInput(f"the areas are {', '.join(areas)}, not {args.area!r}" if areas else "no [[areas]] are set")
    if args.people is not None:
        figures = {"occupancy": args.people, "was": _correct(state_dir, args.area, args.people)}
        sentence = "{0}: {occupancy} inside, corrected from {was}".format(args.area, **figures)
        print(json.dumps({args.area: figures}) if args.json else sentence)
        return
    areas = {name: figures for name, figures in areas.items() if args.area in (None, name)}
    print(json.dumps(areas) if args.json else "\n".join(f"{name}: {_in_words(areas[name])}" for name in areas))


def answer(correct: Callable[[str, int], int], peer: socket.socket) -> None:
    with peer.makefile("rb") as stream:
        request = stream.readline(_LONGEST_REQUEST)
    try:
        if not is_privileged(peer):
            raise BadInput("only root and the agent's own user may correct an area; use sudo")
        reply = _Answer(correct(*msgspec.json.decode(request, type=tuple[str, int])))
    except (BadInput, ValueError, msgspec.DecodeError) as error:
        reply = _Answer(error=str(error))
    peer.sendall(msgspec.json.encode(reply))


def _correct(state_dir: Path, area: str, people: int) -> int:
    if not 0 <= people <= MOST_PEOPLE:
        raise BadInput(f"PEOPLE must be from 0 to {MOST_PEOPLE:,}")
    if channel := ask(state_dir, CORRECT + msgspec.json.encode((area, people)) + b"\n"):
        with channel, channel.makefile("rb") as stream, contextlib.suppress(OSError, msgspec.DecodeError):
            reply = msgspec.json.decode(stream.read(), type=_Answer)
            if reply.error:
                raise BadInput(reply.error)
            return reply.was
    raise OSError("the agent did not answer, so the area may not have been corrected")


def _in_words(area: Message) -> str:
    words = f"{area['occupancy']} inside"
    if area["capacity"]:
        words += f", of at most {area['capacity']}" + " (full)" * area["full"]
    if area["since"]:
        words += f", counted since {datetime.fromtimestamp(area['since']):%Y-%m-%d %H:%M}"
    return words if area["trusted"] else f"{words}; a door's camera cannot see at present"
