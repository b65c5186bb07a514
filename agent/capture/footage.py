"""Recorded footage: a video file, a folder of frames, or a MOTChallenge sequence that holds either."""

import configparser
import contextlib
import logging
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from agent.errors import BadInput
from agent.values import Image, Size

log = logging.getLogger(__name__)

_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".mpeg", ".ts", ".h264", ".wmv", ".mjpeg"}
_ASSUMED_FPS = 25.0
_HIGHEST_FPS = 1000
_LONGEST_SIDE = 8192
_SHORTEST_SEEK = 50  # frames; a seek decodes from a key frame, so a shorter one saves nothing


class Reader(Protocol):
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
    size: Size
    length: int  # for a video, what its header claims, or 0
    rate_assumed: bool = False
    seekable: bool = True
    stills: bool = False  # unrelated pictures of any size, each fitted into `size`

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


@dataclass(frozen=True)
class Seqinfo:
    name: str
    fps: float | None
    size: Size | None


def open_footage(path: Path, *, warn: bool = True) -> Footage:
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    footage = _open_folder(path) if path.is_dir() else _open_video(path, path.stem, None)
    if warn:
        warn_of_assumed_rate(footage)
    return footage


def warn_of_assumed_rate(footage: Footage) -> None:
    if footage.rate_assumed:
        log.warning("note: %s has no frameRate in a seqinfo.ini, so %g is assumed", footage.name, footage.fps)


def is_picture(path: Path) -> bool:
    """Hidden files are what macOS leaves behind."""
    return path.suffix.lower() in _IMAGE_SUFFIXES and not path.name.startswith(".")


def fitting_scale(size: Size, frame: Size) -> float:
    return min(frame[0] / size[0], frame[1] / size[1])


def read_seqinfo(folder: Path) -> Seqinfo:
    path, ini = (
        folder / "seqinfo.ini",
        configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#")),
    )
    try:
        ini.read(path, "utf-8-sig")
        stated = next((dict(ini[section]) for section in ini if section.strip().lower() == "sequence"), {})
        fps = float(rate.replace(",", ".")) if (rate := stated.get("framerate")) else None
        width, height = (int(stated.get(key) or 0) for key in ("imwidth", "imheight"))
    except (configparser.Error, ValueError) as error:
        raise BadInput(f"{path}: {error}") from error
    if fps is not None and not 0 < fps <= _HIGHEST_FPS:
        raise BadInput(f"{path}: frameRate must be above 0 and at most {_HIGHEST_FPS}, not {fps:g}")
    return Seqinfo(stated.get("name") or folder.resolve().name, fps, (width, height) if width and height else None)


def _open_folder(path: Path) -> Footage:
    """A video outranks a single picture beside it, which is its preview."""
    info, has_img1 = read_seqinfo(path), (path / "img1").is_dir()
    frames = _files_in(path / "img1" if has_img1 else path, _IMAGE_SUFFIXES)
    videos = _files_in(path, VIDEO_SUFFIXES)
    if frames and (has_img1 or len(frames) > 1 or not videos):
        size = _size_of(read_image(frames[0]), path)
        return Footage(info.name, frames, False, info.fps or _ASSUMED_FPS, size, len(frames), rate_assumed=not info.fps)
    if len(videos) != 1:
        raise BadInput(f"{path}: expected frames, an img1 folder or one video, and found {len(videos)} videos")
    return _open_video(videos[0], info.name, info.fps)


def _files_in(folder: Path, suffixes: set[str]) -> tuple[Path, ...]:
    """In counting order, so that 2.jpg comes before 10.jpg."""
    files = [f.absolute() for f in folder.iterdir() if f.suffix.lower() in suffixes and not f.name.startswith(".")]
    return tuple(sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)))


def _open_video(path: Path, name: str, fps: float | None) -> Footage:
    path.open("rb").close()  # so that a refusal to read is reported as that
    capture = _capture(path)
    # FFmpeg will play a text file as a picture of its text.
    is_text = int(capture.get(cv2.CAP_PROP_FOURCC)) == cv2.VideoWriter.fourcc(*"ansi")
    stated_fps, length = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
    decoded, first = capture.read()
    capture.release()
    if not decoded or is_text:
        raise BadInput(f"{path}: cannot be decoded as video")
    if fps is None:
        fps = stated_fps if math.isfinite(stated_fps) and 0 < stated_fps <= _HIGHEST_FPS else _ASSUMED_FPS
    size = _size_of(np.asarray(first, np.uint8), path)
    return Footage(name, (path.absolute(),), True, fps, size, max(int(length), 0), seekable=length > 0)


def _capture(path: Path) -> cv2.VideoCapture:
    """One decoding thread: more would cost more CPU in all, and take it from the detector."""
    return cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])


def _size_of(image: Image, path: Path) -> Size:
    height, width = image.shape[:2]
    if max(width, height) > _LONGEST_SIDE:
        raise BadInput(f"{path}: frames are {width}×{height}, and the limit is {_LONGEST_SIDE} pixels a side")
    return width, height


def read_image(path: Path) -> Image:
    content = np.fromfile(path, np.uint8)
    image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
    if image is None:
        raise BadInput(f"{path}: cannot be decoded as a picture")
    return np.asarray(image, np.uint8)


def _fitted(image: Image, frame: Size) -> Image:
    """In the top left corner, with grey in the rest."""
    size = (image.shape[1], image.shape[0])
    width, height = (max(round(side * fitting_scale(size, frame)), 1) for side in size)
    fitted = np.full((frame[1], frame[0], 3), 128, np.uint8)
    fitted[:height, :width] = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return fitted


class _VideoReader:
    def __init__(self, footage: Footage) -> None:
        self._capture = _capture(footage.files[0])

    def seek(self, start: int) -> None:
        self._capture.set(cv2.CAP_PROP_POS_FRAMES, start)

    def advance(self) -> bool:
        return self._capture.grab()

    def image(self) -> Image:
        return np.asarray(self._capture.retrieve()[1], np.uint8)

    def close(self) -> None:
        self._capture.release()


class _FolderReader:
    def __init__(self, footage: Footage) -> None:
        self._footage = footage
        self._index = -1

    def advance(self) -> bool:
        self._index += 1
        return self._index < len(self._footage.files)

    def image(self) -> Image:
        # A copy, because a Path keeps its text once it has been opened, and memory would grow with every frame.
        path, (width, height) = Path(self._footage.files[self._index]), self._footage.size
        image = read_image(path)
        if self._footage.stills:
            return _fitted(image, self._footage.size)
        if image.shape[:2] != (height, width):
            raise BadInput(f"{path}: is {image.shape[1]}×{image.shape[0]}, but the first frame is {width}×{height}")
        return image

    def close(self) -> None:
        pass
