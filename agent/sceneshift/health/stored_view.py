"""A camera's accepted view on disk, so that a restart does not take a knocked camera's new view for the right one."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from sceneshift.camera_health.monitor import SETTLED_SECONDS
from sceneshift.camera_health.view import View
from sceneshift.system.storage import write_atomically
from sceneshift.values.thumbnails import THUMBNAIL_SIZE

log = logging.getLogger(__name__)

FILE_NAME = "view.msgpack"
REQUEST_NAME = "accept-view"  # an empty file, which the agent removes once it has obeyed
_SHAPE = (2, *THUMBNAIL_SIZE[::-1])
_BYTES = 2 * int(np.prod(_SHAPE))


class _Stored(msgspec.Struct, frozen=True):
    format: Literal[1]
    setup: str
    sharpness: float | None
    edges: Annotated[bytes, msgspec.Meta(min_length=_BYTES, max_length=_BYTES)]  # accepted and recent, in float16


class StoredView:
    """`setup` stands for the settings under which the view was learnt. No state of the disk stops the tracking."""

    def __init__(self, folder: Path, setup: str) -> None:
        self._path, self._request, self._setup = folder / FILE_NAME, folder / REQUEST_NAME, setup

    def load(self) -> tuple[View | None, float | None]:
        """The view, and the sharpness that the camera had."""
        try:
            stored = msgspec.msgpack.decode(self._path.read_bytes(), type=_Stored)
        except FileNotFoundError:
            return None, None
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.warning("%s cannot be read (%s), so the camera's view is learnt afresh", self._path, error)
            return None, None
        accepted, recent = np.frombuffer(stored.edges, "<f2").reshape(_SHAPE).astype(np.float32)
        return (
            (View(accepted, recent, SETTLED_SECONDS), stored.sharpness) if stored.setup == self._setup else (None,) * 2
        )

    def save(self, view: View, sharpness: float | None) -> None:
        stored = _Stored(1, self._setup, sharpness, np.array([view.accepted, view.recent], "<f2").tobytes())
        try:
            # Not synced, since frames wait for this, and a lost view is learnt again.
            write_atomically(self._path, msgspec.msgpack.encode(stored), durable=False)
        except OSError as error:
            log.warning("%s: %s; the camera's view will not survive a restart", self._path, error.strerror)

    def take_request(self) -> bool:
        """True once for each `sceneshift accept-view`. It removes the stored view."""
        try:
            if not self._request.exists():
                return False
            self._path.unlink(missing_ok=True)
            self._request.unlink()
        except OSError:
            return False  # the command says that it was not obeyed
        return True
