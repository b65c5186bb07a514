"""What runs the networks. An accelerator that is missing or fails is reported, and the CPU takes over."""

import logging
import os
from collections.abc import Callable

from agent.detectors.family import Family
from agent.detectors.network import Network
from agent.detectors.settings import BackendName, DetectorSettings
from agent.errors import BadInput
from agent.values import Size

log = logging.getLogger(__name__)

_Load = Callable[[Family, int, Size | None, int], Network]


class Backend:
    """`name` is what really runs, and `problem` says why that is not what the settings ask for."""

    def __init__(self, settings: DetectorSettings | None = None) -> None:
        settings = settings or DetectorSettings()
        self.name: BackendName = settings.backend
        self.problem: str | None = None
        self._accelerated: _Load | None = None
        self._refused: set[str] = set()
        if settings.backend != "litert":
            try:
                self._accelerated = _delegate(settings) if settings.backend == "delegate" else _onnx(settings)
            except BadInput as error:
                self.give_up(str(error))

    def load(self, family: Family, size: int, input_size: Size | None, threads: int) -> Network:
        combo = family.combo_name(size)
        if self._accelerated and combo not in self._refused:
            try:
                return self._accelerated(family, size, input_size, threads)
            except BadInput as error:
                self._refused.add(combo)
                self._report(f"{self.name} cannot run {combo}, which stays on the CPU: {error}")
        from agent.detectors.litert import LiteRtNetwork

        return LiteRtNetwork(family.weights, input_size, threads)

    def give_up(self, cause: str) -> None:
        self._report(f"{self.name} is not available, so the detectors run on the CPU: {cause}")
        self.name, self._accelerated = "litert", None

    def _report(self, problem: str) -> None:
        self.problem = " ".join(problem.split())
        log.warning("%s", self.problem)


def _onnx(settings: DetectorSettings) -> _Load:
    # Read as the runtime loads. Without it, it reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        from agent.detectors.onnx_runtime import OnnxNetwork, check_provider
    except ImportError as error:
        raise BadInput(f'{error}; install the onnx extra: pip install ".[onnx]"') from error
    check_provider(settings)
    return lambda family, _, input_size, threads: OnnxNetwork(family.weights, input_size, threads, settings)


def _delegate(settings: DetectorSettings) -> _Load:
    from agent.detectors.delegate import Delegate

    return Delegate(settings.delegate).load
