"""What the live view may ask of the agent that serves it."""

import hashlib
from typing import Any, Literal, Protocol, get_args

import msgspec

from sceneshift.counting.settings import CountingSettings

Kind = Literal["zones", "lines", "masks", "ground"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""The config keys that are a camera's shapes."""


class Change(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    action: Literal["save", "undo", "drop"]
    revision: str  # of the shapes that whoever asks has seen
    shapes: dict[Kind, Any] = {}  # for `save`; a kind that is left out stays as it is


class Origins(msgspec.Struct, frozen=True, kw_only=True):
    """Where a camera's shapes come from. The kinds that are not listed are the config file's."""

    saved: list[Kind] = []
    pushed: list[Kind] = []
    replaced: list[Kind] = []  # were saved, until the config had the later word
    can_undo: bool = False


class NotNow(Exception):
    """The shapes have changed since they were seen, or the agent is busy."""


class ShapeChanger(Protocol):
    def origins(self, camera: str | None) -> Origins: ...

    def change_shapes(self, camera: str | None, change: Change) -> None:
        """Returns once it is stored and in force. Raises BadInput, NotNow or OSError, and then changes nothing."""


def shapes_of(counting: CountingSettings) -> dict[str, Any]:
    keys = msgspec.to_builtins(counting)
    return {kind: keys.get(kind) for kind in KINDS}


def revision_of(counting: CountingSettings) -> str:
    return hashlib.sha256(msgspec.json.encode(shapes_of(counting))).hexdigest()[:16]
