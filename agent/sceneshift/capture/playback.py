"""Recorded footage as a source: frame by frame, or as a camera would give it."""

import contextlib
import logging
import threading
import time

from sceneshift.capture.newest import NewestFrame
from sceneshift.capture.reading import Footage, Reader
from sceneshift.capture.tap import Tap
from sceneshift.values import Demand, Frame
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)

_HEAD_START_SECONDS = 0.1  # for decoding the first frame


def _note_early_end(footage: Footage, decoded: int) -> None:
    # Headers are often out by a frame or two.
    if decoded < 0.98 * footage.length - 2:
        log.warning("%s ended after %d of the %d frames its header claims", footage.files[0], decoded, footage.length)


class EveryFrame:
    live = False
    state = "ok"
    problem = None

    def __init__(self, footage: Footage) -> None:
        self.fps, self.size = footage.fps, footage.size
        self.finished = False
        self._footage = footage
        self._reader = footage.reader()
        self._number = 0

    def start(self) -> None:
        pass

    def read(self, timeout: float) -> Frame | None:
        while self._reader.advance():
            self._number += 1
            image, media_time = self._reader.image(), self._reader.time
            if not self._reader.damaged:
                return Frame(self._number, media_time, media_time, self.size, image)
        self.finished = True
        _note_early_end(self._footage, self._number)
        return None

    def expect(self, demand: Demand) -> None:
        pass

    def close(self) -> None:
        self._reader.close()


class RealtimePlayback:
    """Decodes each frame ahead of its moment, as a camera's own hardware would."""

    live = True
    state = "ok"
    problem = None

    def __init__(self, footage: Footage) -> None:
        self.fps, self.size = footage.fps, footage.size
        self._footage = footage
        self.tap = Tap()
        self._newest = NewestFrame()
        self._stop = threading.Event()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._play, name="playback", daemon=True)

    @property
    def finished(self) -> bool:
        return self._newest.drained and self._failure is None

    def start(self) -> None:
        self._thread.start()

    def read(self, timeout: float) -> Frame | None:
        if self._failure:
            raise self._failure
        return self._newest.take(timeout)

    def expect(self, demand: Demand) -> None:
        self._newest.demand = demand

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def _play(self) -> None:
        try:
            with contextlib.closing(self._footage.reader()) as reader:
                self._offer_frames(reader)
        except Exception as error:  # noqa: BLE001  `read` raises it on the main thread
            self._failure = error
        finally:
            self._newest.close()

    def _offer_frames(self, reader: Reader) -> None:
        number, period = 0, 1 / self.fps
        began, last_offered = time.monotonic() + _HEAD_START_SECONDS, 0.0
        while not self._stop.is_set() and reader.advance():
            due, number, now = began + reader.time, number + 1, time.monotonic()
            # A decoder that has fallen behind catches up by converting only a few frames a second.
            stale = now > due + period and now - last_offered < 2 * period
            # Where the rate varies, the next frame may be long in coming.
            replaced = reader.steady and not self.tap.in_use and not self._newest.wanted(due, due + period)
            if number < self._footage.length and (stale or replaced):
                self._stop.wait(due - now)
                continue
            image = reader.image()
            if reader.damaged:
                continue
            self._stop.wait(due - time.monotonic())
            last_offered = time.monotonic()
            self._newest.put(frame := Frame(number, due, unix_time() - (last_offered - due), self.size, image))
            self.tap.put(frame)
        if not self._stop.is_set():
            _note_early_end(self._footage, number)
