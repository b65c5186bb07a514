"""Cameras that another program drives: `rpicam-vid` on a Raspberry Pi, and GStreamer on a Jetson.

They send JPEG, which needs no agreement on size or row padding, and costs nothing for a frame that is dropped.
"""

import os
import select
import subprocess
import time
from collections.abc import Sequence

import cv2
import numpy as np

from agent.capture.feeds import OPEN_SECONDS, CameraFault, Feed
from agent.capture.settings import CameraSettings
from agent.values import Image

_START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_LARGEST_FRAME = 32_000_000


def rpicam_command(number: int, settings: CameraSettings) -> list[str]:
    mode = f"--camera {number} --width {settings.width} --height {settings.height} --framerate {settings.fps:g}"
    return f"rpicam-vid {mode} --codec mjpeg --quality 85 --timeout 0 --nopreview --flush --verbose 0 -o -".split()


def jetson_command(number: int, settings: CameraSettings) -> list[str]:
    mode = f"width={settings.width},height={settings.height},framerate={round(settings.fps)}/1"
    return (
        f"gst-launch-1.0 -q nvarguscamerasrc sensor-id={number} ! video/x-raw(memory:NVMM),{mode} ! nvvidconv "
        "! video/x-raw,format=I420 ! jpegenc quality=85 ! fdsink fd=1 sync=false"
    ).split()


class PipeFeed(Feed):
    def __init__(self, command: Sequence[str], settings: CameraSettings) -> None:
        self._program, self._timeout, self._patience = command[0], settings.timeout, OPEN_SECONDS
        self.stated_fps = settings.fps
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
        except OSError as error:
            raise CameraFault(f"{self._program} cannot be started ({error.strerror}); is it installed?") from error
        assert self._process.stdout and self._process.stderr
        self._frames, self._log = self._process.stdout, self._process.stderr
        self._open_pipes = [self._log, self._frames]
        self._buffer, self._jpeg, self._last_words = bytearray(), bytearray(), b""
        # Somebody's own command may repeat an address with its password.
        self._quotable = tuple(command) != settings.command

    def advance(self) -> None:
        deadline = time.monotonic() + self._patience
        while not self._cut_frame():
            self._fill(deadline)
        self._patience = self._timeout

    def image(self) -> Image | None:
        image = cv2.imdecode(np.frombuffer(self._jpeg, np.uint8), cv2.IMREAD_COLOR)
        return None if image is None else np.asarray(image, np.uint8)

    def interrupt(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        # Asked first, because NVIDIA's camera daemon recovers badly from a client that was killed.
        self._process.terminate()
        self._frames.close()
        self._log.close()
        try:
            self._process.wait(0.5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _cut_frame(self) -> bool:
        """Skips what lies between frames: NVIDIA's library prints its log to standard output."""
        start = self._buffer.find(_START)
        del self._buffer[: start if start >= 0 else -len(_START)]
        if start < 0 or (end := self._buffer.find(_END)) < 0:
            return False
        self._jpeg = self._buffer[: end + len(_END)]
        del self._buffer[: len(self._jpeg)]
        return True

    def _fill(self, deadline: float) -> None:
        patience = deadline - time.monotonic()
        if patience <= 0 or len(self._buffer) > _LARGEST_FRAME:
            raise CameraFault(f"{self._program} gave no JPEG frame for {self._patience:g} s")
        for pipe in select.select(self._open_pipes, [], [], patience)[0]:
            if not (chunk := os.read(pipe.fileno(), 1 << 16)):
                self._open_pipes.remove(pipe)
            elif pipe is self._frames:
                self._buffer += chunk
            else:
                self._last_words = (self._last_words + chunk)[-1000:]
        if not self._open_pipes:
            last_line = self._last_words.decode(errors="replace").strip().rpartition("\n")[2][:200]
            raise CameraFault(f"{self._program} ended" + (f": {last_line}" if last_line and self._quotable else ""))
