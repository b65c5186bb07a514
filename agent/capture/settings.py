"""The `[camera]` table of the config, and which sources are cameras."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec

Side = Annotated[int, msgspec.Meta(ge=16, le=8192)]

_CAMERA = re.compile(r"\d+|/dev/(video|v4l/).*|(rpicam|jetson)(:\d+)?|pipe|\w+://.*", re.DOTALL)


class CameraSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    width: Side = 1280  # asked of a local camera; a stream has its own size and rate
    height: Side = 720
    fps: Annotated[float, msgspec.Meta(ge=1, le=240)] = 30
    rotate: Literal[0, 90, 180, 270] = 0  # clockwise
    flip: Literal["none", "horizontal", "vertical"] = "none"  # after rotating
    timeout: Annotated[float, msgspec.Meta(ge=0.5, le=60)] = 3.0  # without a frame, before the camera counts as lost
    frozen_after: Annotated[float, msgspec.Meta(ge=0, le=86400)] = 60.0  # of one unchanging picture; 0 never
    max_lag: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 5.0  # behind an RTSP stream's own clock; 0 any
    decoder_threads: Annotated[int, msgspec.Meta(ge=1, le=16)] = 1
    password_file: str | None = None
    command: tuple[str, ...] = ()  # writes JPEG frames to its standard output, for the source `pipe`


def names_camera(source: str) -> bool:
    """A file or folder that happens to be called `0` or `jetson` is still footage."""
    return bool(_CAMERA.fullmatch(source)) and ("/" in source or not Path(source).exists())
