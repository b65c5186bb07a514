"""What runs the networks. An accelerator that is missing or fails is reported, and the CPU takes over."""

import importlib
import logging
import os
from collections.abc import Callable

from sceneshift.detectors.network import Network, blank_outputs
from sceneshift.detectors.settings import BackendName, DetectorSettings
from sceneshift.errors import BadInput
from sceneshift.values import Size
from sceneshift.values.family import Family

log = logging.getLogger(__name__)

_Load = Callable[[Family, int, Size | None, int], Network]


class Backend:
    """`name` is what really runs, and `problem` says why that is not what the settings ask for."""

    def __init__(self, settings: DetectorSettings | None = None) -> None:
        settings = settings or DetectorSettings()
        self.name: BackendName = settings.backend
        self.problem: str | None = None
        self._accelerated: _Load | None = None
        self._refused: set[tuple[int, int]] = set()
        if settings.backend != "litert":
            try:
                self._accelerated = _delegate(settings) if settings.backend == "delegate" else _onnx(settings)
            except BadInput as error:
                self.give_up(str(error))

    def accelerates(self, family: Family, size: int) -> bool:
        on_cpu = ("litert", "onnx-cpu") if family.kind == "onnx" else ("litert",)
        return self.name not in on_cpu and _combo_key(family, size) not in self._refused

    def load(self, family: Family, size: int, input_size: Size | None, threads: int) -> Network:
        if family.kind == "onnx":
            require_onnx(family.name)
        if self.accelerates(family, size) and (accelerated := self._accelerated):
            try:
                return accelerated(family, size, input_size, threads)
            except BadInput as error:
                self.refuse(family, size, str(error))
        return _on_cpu(family, input_size, threads)

    def refuse(self, family: Family, size: int, cause: str) -> None:
        self._refused.add(_combo_key(family, size))
        self._report(f"{self.name} cannot run {family.combo_name(size)}, which stays on the CPU: {cause}")

    def give_up(self, cause: str) -> None:
        self._report(f"{self.name} is not available, so the detectors run on the CPU: {cause}")
        self.name, self._accelerated = "litert", None

    def _report(self, problem: str) -> None:
        self.problem = " ".join(problem.split())
        log.warning("%s", self.problem)


def require_onnx(name: str) -> None:
    """`name` is the model that needs it."""
    try:
        _import_onnx()
    except BadInput as error:
        raise BadInput(f"{name} is an ONNX model, which cannot run here: {error}") from error


def _on_cpu(family: Family, input_size: Size | None, threads: int) -> Network:
    if family.kind == "onnx":
        from sceneshift.detectors.onnx_runtime import OnnxFileNetwork

        return OnnxFileNetwork(family.weights, input_size, threads, DetectorSettings(backend="onnx-cpu"))
    from sceneshift.detectors.litert import LiteRtNetwork

    return LiteRtNetwork(family.weights, input_size, threads)


def _combo_key(family: Family, size: int) -> tuple[int, int]:
    """By content, since the next artifact may hold other weights under the same name."""
    return hash(family), size


def _import_onnx() -> None:
    # Read as the runtime loads. Without it, it reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        importlib.import_module("sceneshift.detectors.onnx_runtime")
    except ImportError as error:
        raise BadInput(f'{error}; install the onnx extra: pip install ".[onnx]"') from error


def _onnx(settings: DetectorSettings) -> _Load:
    _import_onnx()
    from sceneshift.detectors.onnx_runtime import OnnxFileNetwork, OnnxNetwork, check_provider

    def load(family: Family, size: int, input_size: Size | None, threads: int) -> Network:
        if family.kind != "onnx":
            return OnnxNetwork(family.weights, input_size, threads, settings)
        network = OnnxFileNetwork(family.weights, input_size, threads, settings)
        blank_outputs(network)  # someone else's graph may load on a GPU and still not run there
        return network

    check_provider(settings)
    return load


def _delegate(settings: DetectorSettings) -> _Load:
    from sceneshift.detectors.delegate import Delegate

    return Delegate(settings.delegate).load
