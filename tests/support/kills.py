"""Kills a child process at a chosen line of our code."""

import os
import signal
import sys


def killed_after(lines, modules, act):
    """Acts in a child that is killed after that many lines of those modules. True if it was."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert os.WIFSIGNALED(status) or status == 0
        return os.WIFSIGNALED(status)
    files = [module.__file__ for module in modules]

    def trace(frame, event, _argument):
        nonlocal lines
        if frame.f_code.co_filename not in files:
            return None
        lines -= event == "line"
        if lines < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    try:
        sys.settrace(trace)
        act()
        os._exit(0)
    finally:
        os._exit(1)
