"""The config keys that steer selection."""

from typing import Annotated, Literal

import msgspec

from sceneshift.selection.effort import Effort

HIGHEST_FPS = 1000
DEFAULT_EFFORT: Effort = "balanced"


class SelectionSettings(msgspec.Struct, frozen=True, kw_only=True):
    fps: Annotated[float, msgspec.Meta(gt=0, le=HIGHEST_FPS)] | None = None  # the artifact's, unless given
    effort: Effort = DEFAULT_EFFORT
    combo: str | None = None
    policy: Literal["weighted", "nearest"] = "weighted"
    idle: bool = True
