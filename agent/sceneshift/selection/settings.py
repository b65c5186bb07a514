"""The config keys that steer selection."""

from typing import Annotated, Literal

import msgspec

HIGHEST_FPS = 1000


class SelectionSettings(msgspec.Struct, frozen=True, kw_only=True):
    fps: Annotated[float, msgspec.Meta(gt=0, le=HIGHEST_FPS)] | None = None  # the artifact's, unless given
    combo: str | None = None
    policy: Literal["weighted", "nearest"] = "weighted"
    idle: bool = True
