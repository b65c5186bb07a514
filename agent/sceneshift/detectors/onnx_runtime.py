"""ONNX Runtime, on its CPU, CUDA or TensorRT provider."""

import contextlib
import hashlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as native

from sceneshift.detectors.network import Tensor
from sceneshift.detectors.onnx_file import fix_input, read_onnx
from sceneshift.detectors.onnx_graph import INPUT, to_onnx
from sceneshift.detectors.settings import DetectorSettings
from sceneshift.errors import BadInput
from sceneshift.values import Size

_CPU, _CUDA, _TENSORRT = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt"))
_PROVIDERS = {"onnx-cpu": (_CPU,), "onnx-cuda": (_CUDA, _CPU), "onnx-tensorrt": (_TENSORRT, _CUDA, _CPU)}
# The runtime's own errors share no base class.
_FAILURES: tuple[type[Exception], ...] = (
    RuntimeError,
    *(kind for kind in vars(native).values() if isinstance(kind, type) and issubclass(kind, Exception)),
)


class OnnxNetwork:
    """A TFLite model, converted."""

    takes_any_size, reshaping_seconds = False, 0.0

    def __init__(self, weights: bytes, input_size: Size | None, threads: int, settings: DetectorSettings) -> None:
        model, self.blank = to_onnx(weights, input_size)
        self._session = _session(model.SerializeToString(), threads, settings)

    def __call__(self, pixels: NDArray[Any]) -> list[Tensor]:
        with _failing_as(RuntimeError):
            return [Tensor(output[0]) for output in self._session.run(None, {INPUT: pixels[None].astype(np.float32)})]


class OnnxFileNetwork:
    """A model that came as ONNX."""

    takes_any_size, reshaping_seconds = False, 0.0

    def __init__(self, weights: bytes, input_size: Size | None, threads: int, settings: DetectorSettings) -> None:
        model = read_onnx(weights)
        # TensorRT builds an engine for one shape, and the cache tells engines apart by the model's bytes.
        self._input = fix_input(model, input_size)
        kind, (width, height) = self._input.dtype, self._input.size
        self.blank = Tensor(np.zeros((height, width, 3), np.float32 if kind.kind == "f" else kind))
        self._session = _session(model.SerializeToString(), threads, settings)

    def __call__(self, pixels: NDArray[Any]) -> list[Tensor]:
        ordered = pixels.transpose(2, 0, 1) if self._input.channels_first else pixels
        with _failing_as(RuntimeError):
            outputs = self._session.run(None, {self._input.name: ordered[None].astype(self._input.dtype, order="C")})
        return [Tensor(output[0] if output.ndim > 1 and len(output) == 1 else output) for output in outputs]


def check_provider(settings: DetectorSettings) -> None:
    """A build may list a provider whose driver or device is absent, so only a session shows that it works."""
    wanted, built = _PROVIDERS[settings.backend][0], onnxruntime.get_available_providers()
    if wanted not in built:
        raise BadInput(f"this onnxruntime has no {wanted}; install onnxruntime-gpu (on a Jetson, NVIDIA's build of it)")
    inputs, outputs = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, 1))] for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "probe", inputs, outputs)
    probe = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    _session(probe.SerializeToString(), 1, settings)


def _session(model: bytes, threads: int, settings: DetectorSettings) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # it would also print each error that it raises
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    wanted = _PROVIDERS[settings.backend]
    providers = [(name, _tensorrt_options(model, settings) if name == _TENSORRT else {}) for name in wanted]
    # The runtime explains a provider's failure on standard output, which may be carrying tracks.
    with _failing_as(BadInput), contextlib.redirect_stdout(io.StringIO()):
        session = onnxruntime.InferenceSession(model, options, providers)
    session.disable_fallback()
    if session.get_providers()[0] != wanted[0]:
        raise BadInput(f"{wanted[0]} did not start; check the GPU, its driver and its libraries")
    return session


def _tensorrt_options(model: bytes, settings: DetectorSettings) -> dict[str, Any]:
    if settings.engine_cache is None:
        return {"trt_fp16_enable": True}
    # A folder for each model, so that new weights never meet an engine built from the old.
    folder = Path(settings.engine_cache) / hashlib.sha256(model).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"engine_cache {settings.engine_cache}: {error.strerror}") from error
    return {"trt_fp16_enable": True, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)}


@contextlib.contextmanager
def _failing_as(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise kind(f"ONNX Runtime: {' '.join(str(error).split())}") from error
