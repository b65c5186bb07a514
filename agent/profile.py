"""What each stage costs on one platform, and the JSON file that says so."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from agent.errors import BadInput

Seconds = Annotated[float, msgspec.Meta(gt=0, le=600)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Stage = Literal["tracking", "glance", "features", "matching"]

FORMAT = 1


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    machine: str = ""  # the processor's architecture, such as aarch64
    backend: str = "litert"  # what ran the networks
    threads: Annotated[int, msgspec.Meta(ge=1)] = 1
    cost: Amount | None = None
    watts: Amount | None = None
    estimated: bool = False  # worked out from published figures, not measured
    latencies: dict[str, Seconds]  # by combo, for one frame
    tracking: Seconds  # the tracker, for one frame
    glance: Seconds  # a thumbnail, for one frame
    features: Seconds  # for one sampled frame
    matching: Seconds  # PCA, subspace, GFK and policy, for one window

    def frame_seconds(self, combo: str) -> float:
        """From taking a frame to having its tracks."""
        return self.latencies[combo] + self.tracking


class _Versioned(msgspec.Struct):
    format: int = FORMAT


def read_profile(path: Path) -> Profile:
    try:
        text = path.read_text("utf-8-sig")
        if (found := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise BadInput(f"{path}: profile format {found} is newer than this release reads; upgrade Sceneshift")
        return msgspec.json.decode(text, type=Profile)
    except (UnicodeDecodeError, msgspec.DecodeError) as error:
        raise BadInput(f"{path}: not a profile: {error}") from error


def profile_json(profile: Profile) -> bytes:
    return msgspec.json.format(msgspec.json.encode(profile)) + b"\n"
