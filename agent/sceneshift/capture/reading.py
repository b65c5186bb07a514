"""Reads recorded footage frame by frame, and goes on past damage."""

import contextlib
import functools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from sceneshift.capture.aspect import with_square_pixels
from sceneshift.capture.bunches import Bunches
from sceneshift.capture.pictures import FULL_DEPTH, read_image
from sceneshift.capture.timeline import Timeline, stamp_in_seconds
from sceneshift.capture.turning import Turn
from sceneshift.errors import BadInput
from sceneshift.values import Image, Size

log = logging.getLogger(__name__)

ASSUMED_FPS = 25.0
_SHORTEST_SEEK = 50  # frames; a seek decodes from a key frame, so a shorter one saves nothing
_MOST_FAILURES = 10_000  # OpenCV fails alike at a damaged frame and at the end, where a try takes microseconds
_MOST_WARNINGS = 10  # for one reading


class Reader(Protocol):
    """A damaged frame keeps its place, so that frame numbers and labels after it stay right."""

    @property
    def time(self) -> float:
        """Seconds from the first frame."""

    @property
    def steady(self) -> bool:
        """The frames so far were evenly spaced."""

    @property
    def damaged(self) -> bool:
        """Known after `image`, which then gives the picture of a sound frame beside it."""

    def advance(self) -> bool:
        """Move to the next frame, as cheaply as the format allows. False at the end."""

    def image(self) -> Image: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Footage:
    name: str
    files: tuple[Path, ...]  # one video, or every frame
    is_video: bool
    fps: float
    size: Size  # with square pixels, and turned
    length: int  # for a video, what its header claims, or 0
    rate_assumed: bool = False
    seekable: bool = True
    stills: bool = False  # unrelated pictures of any size, each fitted into `size`
    stamped: bool = False  # frames are timed by their own timestamps, and `fps` is only their mean or usual rate
    own_fps: float = ASSUMED_FPS  # what a video states, which its timestamps are compared with
    stored_width: int | None = None  # where the stored pixels are not square
    depth: int = FULL_DEPTH  # the bits in use, if the pictures have 16
    turn: Turn = field(default_factory=Turn)

    @property
    def stored_size(self) -> Size:
        width, height = self.turn.size(self.size)
        return self.stored_width or width, height

    @property
    def aspect(self) -> float:
        """A stored pixel's width over its height."""
        return self.turn.size(self.size)[0] / self.stored_size[0]

    def as_seen(self, stored: Image) -> Image:
        return self.turn.image(with_square_pixels(stored, self.aspect))

    def reader(self) -> Reader:
        return _VideoReader(self) if self.is_video else _FolderReader(self)

    def images(self, start: int = 0, *, seek: bool = False) -> Iterator[Image]:
        """From frame start + 1. Seeking is quick, but may land a few frames off in a video whose rate varies."""
        with contextlib.closing(self.reader()) as reader:
            if seek and start and self.seekable and isinstance(reader, _VideoReader):
                reader.seek(start)
            else:
                for _ in range(start):
                    reader.advance()
            while reader.advance():
                yield reader.image()

    def images_at(self, indices: Iterable[int]) -> Iterator[Image]:
        """Frames by rising index from 0, as far as the footage goes. It seeks across long gaps."""
        position = 0
        with contextlib.closing(self.reader()) as reader:
            for index in indices:
                if index - position > _SHORTEST_SEEK and self.seekable and isinstance(reader, _VideoReader):
                    reader.seek(position := index)
                if not all(reader.advance() for _ in range(position, index + 1)):
                    return
                position = index + 1
                yield reader.image()

    def count_frames(self) -> int:
        with contextlib.closing(self.reader()) as reader:
            return sum(iter(reader.advance, False))


def fitting_scale(size: Size, frame: Size) -> float:
    return min(frame[0] / size[0], frame[1] / size[1])


def first_sound(files: Iterable[Path], depth: int) -> Image | None:
    for file in files:
        with contextlib.suppress(BadInput):
            return read_image(file, depth)
    return None


def grab_sound(capture: cv2.VideoCapture) -> int | None:
    """Moves to the next sound frame. Returns the failures on the way, or None at the end."""
    return next((failures for failures in range(_MOST_FAILURES) if capture.grab()), None)


def bunches_in(path: Path) -> Bunches:
    """Reads the whole file, but decodes none of it."""
    capture, stamps = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1]), []
    while grab_sound(capture) is not None:
        stamps.append(stamp_in_seconds(capture.get(cv2.CAP_PROP_POS_MSEC)))
    capture.release()
    return Bunches(np.array(stamps[:1] + [stamp for stamp in stamps[1:] if stamp]))  # 0 stands for none


def open_capture(path: Path) -> cv2.VideoCapture:
    """One decoding thread: more would cost more CPU in all, and take it from the detector."""
    return cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])


@functools.lru_cache(256)
def _warn_once(message: str) -> None:
    """The workstation reads the same footage many times."""
    log.warning("%s", message)


def _fitted(image: Image, frame: Size) -> Image:
    """In the top left corner, with grey in the rest."""
    size = (image.shape[1], image.shape[0])
    width, height = (max(round(side * fitting_scale(size, frame)), 1) for side in size)
    fitted = np.full((frame[1], frame[0], 3), 128, np.uint8)
    fitted[:height, :width] = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return fitted


class _WarningReader:
    def __init__(self, footage: Footage) -> None:
        self._footage = footage
        self._index = -1
        self._warnings = 0

    def _warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS:
            _warn_once(message + ("; no more is said of this footage" if self._warnings == _MOST_WARNINGS else ""))


class _VideoReader(_WarningReader):
    def __init__(self, footage: Footage) -> None:
        super().__init__(footage)
        self._capture = open_capture(footage.files[0])
        self._timeline = Timeline(footage.own_fps)
        self._bunches: Bunches | None = None  # looked for once the rate has varied
        self._lost = 0  # frames from the present one to the one that is decoded
        self._ended = False
        self._may_look_ahead = footage.stamped

    @property
    def time(self) -> float:
        return self._index / self._footage.fps if self.steady else self._timeline.time

    @property
    def steady(self) -> bool:
        return self._timeline.steady or not self._footage.stamped

    @property
    def damaged(self) -> bool:
        return self._lost > 0

    def seek(self, start: int) -> None:
        """Only the pictures are right after this, not the times."""
        self._capture.set(cv2.CAP_PROP_POS_FRAMES, start)
        self._timeline = Timeline(self._footage.own_fps)
        self._index, self._lost, self._ended = start - 1, 0, False
        self._may_look_ahead = False

    def advance(self) -> bool:
        self._index += 1
        if self._lost:
            self._lost -= 1
            return True
        while not self._ended:
            if (failures := grab_sound(self._capture)) is None:
                self._ended = True
            elif (lost := self._place(failures)) is not None:
                self._lost = lost
                return True
        return False

    def image(self) -> Image:
        return self._footage.as_seen(np.asarray(self._capture.retrieve()[1], np.uint8))

    def close(self) -> None:
        self._capture.release()

    def _place(self, failures: int) -> int | None:
        timeline, path = self._timeline, self._footage.files[0]
        had_kept_rate, before = timeline.steady and timeline.index > 1, timeline.time
        stamp = stamp_in_seconds(self._capture.get(cv2.CAP_PROP_POS_MSEC))
        if self._bunches is None and self._may_look_ahead and not timeline.keeps_rate(stamp):
            self._bunches = bunches_in(path)
        lost = timeline.place(self._bunches.spread(stamp) if self._bunches else stamp, failures)
        if failures:
            self._warn(f"{path}: is damaged near frame {self._index + 1}; reading on")
        elif had_kept_rate and not timeline.steady and timeline.time - before > 1.5 / self._footage.own_fps:
            self._warn(f"{path}: frames are missing before frame {self._index + 1}, or its rate drops there")
        return lost


class _FolderReader(_WarningReader):
    steady = True

    def __init__(self, footage: Footage) -> None:
        super().__init__(footage)
        self.damaged = False
        self._stand_in: tuple[int, Image] | None = None  # with the index of the last frame that it stood for

    @property
    def time(self) -> float:
        return self._index / self._footage.fps

    def advance(self) -> bool:
        self._index += 1
        return self._index < len(self._footage.files)

    def image(self) -> Image:
        # A copy, because a Path keeps its text once it has been opened, and memory would grow with every frame.
        path, footage = Path(self._footage.files[self._index]), self._footage
        if footage.stills:
            return _fitted(read_image(path), footage.size)
        try:
            image, self.damaged, self._stand_in = read_image(path, footage.depth), False, None
        except BadInput as error:
            self._warn(f"{error}; reading on")
            image, self.damaged = self._neighbour(error), True
        width, height = footage.stored_size
        if image.shape[:2] != (height, width):
            raise BadInput(f"{path}: is {image.shape[1]}×{image.shape[0]}, but the first frame is {width}×{height}")
        return footage.as_seen(image)

    def close(self) -> None:
        pass

    def _neighbour(self, error: BadInput) -> Image:
        """The nearest sound picture before this one, or else after it, wherever the reading began."""
        files, index = self._footage.files, self._index
        if self._stand_in and self._stand_in[0] == index - 1:
            image = self._stand_in[1]
        elif (found := first_sound((*reversed(files[:index]), *files[index:]), self._footage.depth)) is not None:
            image = found
        else:
            raise error
        self._stand_in = (index, image)
        return image
