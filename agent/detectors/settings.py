"""The config keys that say how detectors run."""

from typing import Annotated

import msgspec

from agent.selection.settings import SelectionSettings


class DetectorSettings(SelectionSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    threads: Annotated[int, msgspec.Meta(ge=1, le=64)] = 1
