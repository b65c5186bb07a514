"""Networks on a TFLite delegate, such as the Coral's."""

import contextlib
import sys
from importlib.resources import files
from pathlib import Path

import msgspec

from sceneshift.detectors.litert import LiteRtNetwork, open_delegate
from sceneshift.detectors.network import Network, blank_outputs
from sceneshift.detectors.settings import DelegateSettings
from sceneshift.errors import BadInput
from sceneshift.system.child import call_in_child
from sceneshift.values import Size
from sceneshift.values.family import Family

_PATIENCE_SECONDS = 60


class Delegate:
    def __init__(self, settings: DelegateSettings) -> None:
        self._paths = settings.models
        try:
            self._compiled = {combo: Path(path).read_bytes() for combo, path in settings.models.items()}
        except OSError as error:
            raise BadInput(f"{error.filename}: {error.strerror}") from error
        # A plugin that was built for another version of the runtime raises no error: it ends the process.
        call_in_child(try_delegate, msgspec.json.encode(settings), _PATIENCE_SECONDS, settings.library)
        self._delegates = [open_delegate(settings)]

    def load(self, family: Family, size: int, input_size: Size | None, threads: int) -> Network:
        if family.kind == "onnx":
            raise BadInput("it is an ONNX model, and a delegate takes only TFLite")
        if (combo := family.combo_name(size)) not in self._compiled:
            return LiteRtNetwork(family.weights, input_size, threads, self._delegates)
        network = LiteRtNetwork(self._compiled[combo], None, threads, self._delegates)
        if _tensor_layout(network) != _tensor_layout(LiteRtNetwork(family.weights, input_size, 1)):
            raise BadInput(f"{self._paths[combo]} has other tensors than {family.name}")
        return network


def try_delegate(request: bytes) -> bytes:
    """In the child: runs every compiled file once, and one plain network."""
    settings = msgspec.json.decode(request, type=DelegateSettings)
    try:
        delegates = [open_delegate(settings)]
    except BadInput as error:
        sys.exit(" ".join(str(error).split()))
    plain = (files("sceneshift_models") / "stride-s.tflite").read_bytes()
    for weights in (plain, *(Path(path).read_bytes() for path in settings.models.values())):
        with contextlib.suppress(BadInput):  # a refusal is reported when that combo is loaded
            _tensor_layout(LiteRtNetwork(weights, None, 1, delegates))
    return b""


def _tensor_layout(network: Network) -> object:
    """What compiling a network, even at another input size, leaves as it is."""
    outputs = blank_outputs(network)
    return network.blank.stored.dtype, sorted((len(output.shape), output.shape[-1:]) for output in outputs)
