"""Arrays on disk, found by the content they were computed from."""

import functools
import hashlib
import io
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sceneshift.system.storage import write_atomically

Arrays = dict[str, NDArray[Any]]


def cache_directory() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SCENESHIFT_CACHE") or home / "sceneshift")


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def code_digest(*modules: ModuleType) -> str:
    """Part of a key, so that no result outlives the code that computed it."""
    return hashlib.sha256(b"".join(Path(module.__file__ or "").read_bytes() for module in modules)).hexdigest()


def is_cached(key: str) -> bool:
    return _path(key).exists()


def load(key: str) -> Arrays:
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
