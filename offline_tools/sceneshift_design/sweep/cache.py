"""Arrays on disk, found by the content they were computed from."""

import contextlib
import fcntl
import functools
import hashlib
import io
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sceneshift.errors import BadInput
from sceneshift.system.storage import write_atomically

Arrays = dict[str, NDArray[Any]]

_USUAL_LIMIT_GB = 5.0
_ENTRIES = "[0-9a-f]" * 32 + ".npz"  # the folder may hold other things, which are not ours to delete


def cache_directory() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SCENESHIFT_CACHE") or home / "sceneshift")


@contextlib.contextmanager
def limited() -> Iterator[None]:
    """Around a command. The last of those running to end trims the cache, so none loses what it has just stored."""
    limit = _limit_bytes()
    cache_directory().mkdir(parents=True, exist_ok=True)
    folder = os.open(cache_directory(), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_SH)
        yield
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _trim(limit)
    finally:
        os.close(folder)


def _limit_bytes() -> float:
    stated = os.environ.get("SCENESHIFT_CACHE_GB", "").strip()
    try:
        gigabytes = float(stated or _USUAL_LIMIT_GB)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise BadInput(f"SCENESHIFT_CACHE_GB must be a number of gigabytes, such as 5 or 0.5, not {stated!r}")
    return 1e9 * gigabytes


def _trim(limit: float) -> None:
    """Keeps what was used last."""
    entries = [(path.stat(), path) for path in cache_directory().glob(_ENTRIES)]
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        if (limit := limit - status.st_size) < 0:
            path.unlink(missing_ok=True)


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def code_digest(*modules: ModuleType) -> str:
    """Part of a key, so that no result outlives the code that computed it."""
    return hashlib.sha256(b"".join(Path(module.__file__ or "").read_bytes() for module in modules)).hexdigest()


def is_cached(key: str) -> bool:
    return _path(key).exists()


def load(key: str) -> Arrays:
    with contextlib.suppress(PermissionError):  # another user's entry, in a cache that they share
        os.utime(_path(key))
    with np.load(_path(key)) as arrays:
        return dict(arrays)


def store(key: str, arrays: Arrays) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    cache_directory().mkdir(parents=True, exist_ok=True)
    write_atomically(_path(key), content.getvalue())


def remembered(key: str, compute: Callable[[], Arrays]) -> Arrays:
    if not is_cached(key):
        store(key, compute())
    return load(key)


def _path(key: str) -> Path:
    return cache_directory() / f"{key}.npz"
