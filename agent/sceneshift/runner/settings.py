"""The config keys that limit the process's work."""

from typing import Annotated

import msgspec

MOST_CAMERAS = 16  # in one process


class BudgetSettings(msgspec.Struct, frozen=True, kw_only=True):
    cpu_share: Annotated[float, msgspec.Meta(ge=0.02, le=256)] | None = None  # in cores, for the whole process
    max_temperature: Annotated[float, msgspec.Meta(ge=30, le=150)] = 78.0  # a Raspberry Pi throttles from 80 °C
