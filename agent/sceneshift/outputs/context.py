"""What outputs know of the run that they report on."""

from dataclasses import dataclass
from pathlib import Path

from sceneshift.messages.identity import Identity
from sceneshift.mqtt.link import Link


@dataclass(frozen=True)
class RunContext:
    identity: Identity
    live: bool  # frames do not wait, so no output may
    fps: float
    source: str | None = None  # as the user named it, so that it is not overwritten
    link: Link | None = None
    state_dir: Path | None = None
