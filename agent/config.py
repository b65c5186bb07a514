"""One TOML file, overridden by flags."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from agent.errors import BadInput
from agent.outputs.settings import OutputSettings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class MqttSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str | None = None
    prefix: str = "sceneshift"


class Config(OutputSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: str | None = None
    artifact: str | None = None
    realtime: bool = False
    device: str | None = None
    state_dir: str | None = None
    mqtt: MqttSettings = MqttSettings()


def load_config(path: Path | None, flags: Mapping[str, Any]) -> Config:
    """`flags` has dotted keys, such as `mqtt.url`, and None for a flag that was not given."""
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        msgspec.convert(settings, Config)
    except (ValueError, msgspec.ValidationError) as error:
        raise BadInput(f"{path}: {error}") from error
    for key, value in flags.items():
        if value is not None:
            table, _, name = key.rpartition(".")
            (settings.setdefault(table, {}) if table else settings)[name] = value
    try:
        return msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise BadInput(f"bad flag: {error}") from error
