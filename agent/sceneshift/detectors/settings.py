"""The config keys that say how detectors run."""

from typing import Annotated, Literal

import msgspec

MOST_THREADS = 64

BackendName = Literal["litert", "delegate", "onnx-cpu", "onnx-cuda", "onnx-tensorrt"]


class DelegateSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    library: Annotated[str, msgspec.Meta(min_length=1)] = "libedgetpu.so.1"
    options: dict[str, str | int | float | bool] = {}
    models: dict[str, str] = {}  # by combo: a file compiled for the accelerator, run in place of the artifact's


class DetectorSettings(msgspec.Struct, frozen=True, kw_only=True):
    threads: Annotated[int, msgspec.Meta(ge=1, le=MOST_THREADS)] = 1
    backend: BackendName = "litert"
    delegate: DelegateSettings = DelegateSettings()
    engine_cache: str | None = None  # a folder for TensorRT's engines, which take minutes to build
