"""The config keys that say where tracks go."""

import ipaddress
from typing import Annotated, Literal

import msgspec

from sceneshift.counting.areas import MOST_AREAS, Area


class PublishSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    tracks: bool = True
    tracks_fps: Annotated[float, msgspec.Meta(gt=0, le=1000)] | None = None  # every processed frame, unless given
    status_seconds: Annotated[float, msgspec.Meta(ge=1, le=86400)] | None = None  # every report, unless given
    encoding: Literal["json", "msgpack"] = "json"


class SerialSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    port: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    baud: Annotated[int, msgspec.Meta(ge=1200, le=4_000_000)] = 115_200


class HomeAssistantSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = False
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        prefix = self.discovery_prefix
        if not prefix.isprintable() or set(prefix) & set("+#") or "" in prefix.split("/"):
            raise ValueError(f"discovery_prefix {prefix!r} cannot begin a topic: no + or #, and no / at either end")


class LiveViewSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = False
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 8090
    token_file: str | None = None
    picture: bool = True  # False leaves the tracks, the timeline, /metrics and /healthz
    allow_changes: bool = False  # saving shapes, and correcting an area's occupancy

    def __post_init__(self) -> None:
        if self.enabled and not self.token_file and not is_loopback(self.host):
            raise ValueError(f"other machines could reach the live view on {self.host!r}, so it needs a token_file")
        if self.enabled and self.allow_changes and not self.token_file:
            raise ValueError("allow_changes needs a token_file, or any user of this machine could make changes")


class PrivacySettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    blur: bool = False


class OutputSettings(msgspec.Struct, frozen=True, kw_only=True):
    outputs: tuple[str, ...] = ()
    events_file: str | None = None
    areas: Annotated[tuple[Area, ...], msgspec.Meta(max_length=MOST_AREAS)] = ()
    privacy: PrivacySettings = PrivacySettings()
    publish: PublishSettings = PublishSettings()
    serial: SerialSettings = SerialSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    live_view: LiveViewSettings = LiveViewSettings()


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
