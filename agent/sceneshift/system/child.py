"""Calls a function in a process of its own, where a library that crashes or hangs harms nobody."""

import signal
import subprocess
import sys
from collections.abc import Callable

from sceneshift.errors import BadInput

# The child imports from where this process does, and not from whichever folder `sudo` was typed in.
_PROGRAM = """
import importlib, sys
module, name, *sys.path[:] = sys.argv[1:]
answer = getattr(importlib.import_module(module), name)(sys.stdin.buffer.read())
sys.stdout.buffer.write(b"\\n" + answer)
"""


def call_in_child(function: Callable[[bytes], bytes], argument: bytes, seconds: float, subject: str) -> bytes:
    """`function` answers with one line, or exits with the cause. `subject` names what it tries, for the error."""
    command = [sys.executable, "-c", _PROGRAM, function.__module__, function.__name__, *sys.path]
    try:
        child = subprocess.run(command, input=argument, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise BadInput(f"{subject} did not finish a test picture in {seconds:g} s") from None
    if child.returncode < 0:
        raise BadInput(f"{subject} crashed on a test picture ({signal.strsignal(-child.returncode)})")
    if child.returncode:
        raise BadInput(child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300])
    return child.stdout.rpartition(b"\n")[2]
