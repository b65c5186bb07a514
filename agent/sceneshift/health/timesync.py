"""Whether the wall clock can be believed. The kernel knows, whichever NTP client is installed."""

import ctypes
import sys

_TIME_ERROR = 5
_TIMEX_BYTES = 512  # room for a `struct timex`; all zeros asks, and changes nothing


def clock_synchronised() -> bool | None:
    """None where the system does not say."""
    if sys.platform != "linux":
        return None
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    return None if state < 0 else bool(state != _TIME_ERROR)
