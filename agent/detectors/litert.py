"""The TFLite runtime, which hands int8 graphs to XNNPACK by default."""

import contextlib
import os
import threading
from collections.abc import Iterator

from ai_edge_litert.interpreter import Interpreter

from agent.errors import BadInput
from agent.values import Size

_first_load = threading.Lock()


def load_interpreter(weights: bytes, input_size: Size, threads: int) -> Interpreter:
    try:
        interpreter = Interpreter(model_content=weights, num_threads=threads)
        interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], [1, *input_size[::-1], 3])
        with _banner_hidden() if _first_load.acquire(blocking=False) else contextlib.nullcontext():
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise BadInput(f"the TFLite runtime cannot load this model: {' '.join(str(error).split())}") from error
    return interpreter


@contextlib.contextmanager
def _banner_hidden() -> Iterator[None]:
    """The runtime announces XNNPACK once, straight to standard error, and has no switch for that."""
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
