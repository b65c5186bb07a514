"""The config keys that steer selection."""

from typing import Annotated, Literal

import msgspec


class SelectionSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    fps: Annotated[float, msgspec.Meta(gt=0, le=1000)] | None = None  # the artifact's, unless given
    combo: str | None = None
    policy: Literal["weighted", "nearest"] = "weighted"
    idle: bool = True
    cpu_share: Annotated[float, msgspec.Meta(ge=0.02, le=256)] | None = None  # in cores, for the whole process
    max_temperature: Annotated[float, msgspec.Meta(ge=30, le=150)] = 78.0  # a Raspberry Pi throttles from 80 °C
