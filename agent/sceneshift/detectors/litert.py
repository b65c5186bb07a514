"""The TFLite runtime, which hands int8 graphs to XNNPACK by default."""

import contextlib
import ctypes
import os
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate
from numpy.typing import NDArray

from sceneshift.detectors.network import CHANNEL_COUNTS, LARGEST_SIDE, Tensor
from sceneshift.detectors.settings import DelegateSettings
from sceneshift.errors import BadInput
from sceneshift.values import Size

_first_load = threading.Lock()


class LiteRtNetwork:
    def __init__(self, weights: bytes, input_size: Size | None, threads: int, delegates: Sequence[object] = ()) -> None:
        self._interpreter = load_interpreter(weights, input_size, threads, delegates)
        entry = self._interpreter.get_input_details()[0]
        self._input = entry["index"]
        self._channels_first = entry["shape"][3] not in CHANNEL_COUNTS
        shape = entry["shape"][[2, 3, 1] if self._channels_first else [1, 2, 3]]
        self.blank = Tensor(np.zeros(shape, entry["dtype"]), *_quantisation(entry))
        self.takes_any_size = bool(input_size) and not delegates
        self._shape, self.reshaping_seconds = self.blank.shape, 0.0
        self._outputs = [(output["index"], _quantisation(output)) for output in self._interpreter.get_output_details()]

    def __call__(self, pixels: NDArray[Any]) -> list[Tensor]:
        began = time.monotonic()
        if pixels.shape != self._shape:
            self._interpreter.resize_tensor_input(self._input, [1, *pixels.shape])
            self._interpreter.allocate_tensors()
            self._shape = pixels.shape
        self.reshaping_seconds = time.monotonic() - began
        self._interpreter.set_tensor(self._input, (pixels.transpose(2, 0, 1) if self._channels_first else pixels)[None])
        self._interpreter.invoke()
        return [
            Tensor(np.atleast_2d(self._interpreter.get_tensor(index))[0], *quantisation)
            for index, quantisation in self._outputs
        ]


def load_interpreter(
    weights: bytes, input_size: Size | None, threads: int, delegates: Sequence[object] = ()
) -> Interpreter:
    stored = _with_input_size(weights, input_size) if delegates and input_size else weights
    interpreter = read_model(stored, threads, delegates)
    with _explained():
        if input_size:
            entry = interpreter.get_input_details()[0]
            interpreter.resize_tensor_input(entry["index"], [1, *input_size[::-1], entry["shape"][3]])
        with _notices_hidden() if _first_load.acquire(blocking=False) else contextlib.nullcontext():
            interpreter.allocate_tensors()
    return interpreter


def read_model(weights: bytes, threads: int = 1, delegates: Sequence[object] = ()) -> Interpreter:
    """Enough to look at its tensors, not yet to run it."""
    # With other threads about, their log lines would be lost as well.
    quietly = threading.active_count() == 1 and not delegates
    with _explained(), _notices_hidden() if quietly else contextlib.nullcontext():
        interpreter = Interpreter(model_content=weights, num_threads=threads, experimental_delegates=list(delegates))
        shapes = [entry["shape"].tolist() for entry in interpreter.get_input_details()]
    shape = shapes[0] if len(shapes) == 1 else []
    if (
        len(shape) != 4
        or shape[0] != 1
        or (shape[1] != 3 and shape[3] not in CHANNEL_COUNTS)
        or max(shape) > LARGEST_SIDE
    ):
        raise BadInput(f"this model takes {shapes}, not one colour picture of up to {LARGEST_SIDE} pixels a side")
    return interpreter


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError) as error:
        raise BadInput(f"the TFLite runtime cannot load this model: {' '.join(str(error).split())}") from error


def _with_input_size(weights: bytes, input_size: Size) -> bytes:
    """A delegate takes the graph as it is stored, before it can be resized."""
    from ai_edge_litert.schema_py_generated import Model

    graph = Model.GetRootAs(content := bytearray(weights)).Subgraphs(0)
    graph.Tensors(graph.Inputs(0)).ShapeAsNumpy()[1:3] = input_size[::-1]
    return bytes(content)


def open_delegate(settings: DelegateSettings) -> object:
    options = {key: str(value).lower() if isinstance(value, bool) else value for key, value in settings.options.items()}
    try:
        # The runtime prints a traceback while it discards a library that is absent or is no delegate.
        ctypes.CDLL(settings.library)["tflite_plugin_create_delegate"]
        return load_delegate(settings.library, options)
    except (OSError, AttributeError) as error:
        raise BadInput(str(error)) from error
    except ValueError as error:
        raise BadInput(f"{error} (is its device plugged in, and open to this user?)") from error


def _quantisation(details: dict[str, Any]) -> tuple[float, int]:
    scale, zero = details["quantization"]
    return (scale, zero) if scale else (1.0, 0)


@contextlib.contextmanager
def _notices_hidden() -> Iterator[None]:
    """The runtime announces XNNPACK and unaligned tensors straight to standard error, and has no switch for that."""
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
