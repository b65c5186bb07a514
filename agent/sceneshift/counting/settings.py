"""The config keys that say what is counted."""

from typing import Annotated, Literal

import msgspec

from sceneshift.counting.ground import Ground
from sceneshift.counting.places import Line, Mask, Zone, check_distinct

_MOST_PLACES = 32  # of each kind


class CountingRules(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    anchor: Literal["feet", "centre", "center"] = "feet"
    margin: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.1  # of the person's height in the picture

    @property
    def height_share(self) -> float:
        """How far down a person's box their anchor is."""
        return 1.0 if self.anchor == "feet" else 0.5


class CountingSettings(msgspec.Struct, frozen=True, kw_only=True):
    rules: CountingRules = msgspec.field(default=CountingRules(), name="counting")
    zones: Annotated[tuple[Zone, ...], msgspec.Meta(max_length=_MOST_PLACES)] = ()
    lines: Annotated[tuple[Line, ...], msgspec.Meta(max_length=_MOST_PLACES)] = ()
    masks: Annotated[tuple[Mask, ...], msgspec.Meta(max_length=_MOST_PLACES)] = ()
    ground: Ground | None = None

    def __post_init__(self) -> None:
        check_distinct(self.zones)
        check_distinct(self.lines)
