"""Keeps glibc from holding on to freed memory. Other C libraries have neither the calls nor the need."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """With a heap for each thread, what one camera has freed is of no use to another. Call before any starts."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
