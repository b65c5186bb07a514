"""Opens recorded footage: a video file, a folder of frames, or a MOTChallenge sequence that holds either."""

import configparser
import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from sceneshift.capture.aspect import pixel_aspect, square_size
from sceneshift.capture.bunches import FASTEST_FPS
from sceneshift.capture.pictures import used_depth
from sceneshift.capture.raw_video import is_raw, raw_frame_rate
from sceneshift.capture.reading import ASSUMED_FPS, Footage, bunches_in, first_sound, grab_sound, open_capture
from sceneshift.capture.recording import is_recorded_clip
from sceneshift.capture.settings import CameraSettings
from sceneshift.errors import BadInput
from sceneshift.values import Image, Size

log = logging.getLogger(__name__)

_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".mpeg", ".ts", ".h264", ".wmv", ".mjpeg"}
_HIGHEST_FPS = 1000
LONGEST_SIDE = 8192


@dataclass(frozen=True)
class Seqinfo:
    name: str
    fps: float | None
    size: Size | None


def open_footage(path: Path, *, warn: bool = True, camera: CameraSettings | None = None) -> Footage:
    """It is stretched, turned and flipped as the settings of the `camera` that took it say."""
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    if camera is None or is_recorded_clip(path):
        camera = CameraSettings()
    aspect, turn = camera.pixel_aspect, camera.turn
    footage = _open_folder(path, aspect) if path.is_dir() else _open_video(path, path.stem, None, aspect)
    footage = replace(footage, size=turn.size(footage.size), turn=turn)
    if warn:
        warn_of_assumed_rate(footage)
    return footage


def warn_of_assumed_rate(footage: Footage) -> None:
    if footage.rate_assumed:
        log.warning("note: %s has no frameRate in a seqinfo.ini, so %g is assumed", footage.name, footage.fps)


def is_picture(path: Path) -> bool:
    """Hidden files are what macOS leaves behind."""
    return path.suffix.lower() in _IMAGE_SUFFIXES and not path.name.startswith(".")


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


def _open_folder(path: Path, aspect: float | None) -> Footage:
    """A video outranks a single picture beside it, which is its preview."""
    info, has_img1 = read_seqinfo(path), (path / "img1").is_dir()
    frames = _files_in(path / "img1" if has_img1 else path, _IMAGE_SUFFIXES)
    videos = _files_in(path, VIDEO_SUFFIXES)
    if frames and (has_img1 or len(frames) > 1 or not videos):
        return _open_frames(path, frames, info, aspect or 1.0)
    if len(videos) != 1:
        raise BadInput(f"{path}: expected frames, an img1 folder or one video, and found {len(videos)} videos")
    return _open_video(videos[0], info.name, info.fps, aspect)


def _open_frames(path: Path, frames: tuple[Path, ...], info: Seqinfo, aspect: float) -> Footage:
    depth = used_depth(frames)
    if (first := first_sound(frames, depth)) is None:
        raise BadInput(f"{frames[0]}: cannot be decoded as a picture")
    size, stored_width = _sizes(first, aspect, path)
    fps = info.fps or ASSUMED_FPS
    return Footage(
        info.name, frames, False, fps, size, len(frames), not info.fps, stored_width=stored_width, depth=depth
    )


def _files_in(folder: Path, suffixes: set[str]) -> tuple[Path, ...]:
    """In counting order, so that 2.jpg comes before 10.jpg."""
    files = [f.absolute() for f in folder.iterdir() if f.suffix.lower() in suffixes and not f.name.startswith(".")]
    return tuple(sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)))


def _open_video(path: Path, name: str, fps: float | None, aspect: float | None) -> Footage:
    """A given `fps` outranks the video's own rate and timestamps."""
    path.open("rb").close()  # so that a refusal to read is reported as that
    capture = open_capture(path)
    # FFmpeg will play a text file as a picture of its text.
    is_text = int(capture.get(cv2.CAP_PROP_FOURCC)) == cv2.VideoWriter.fourcc(*"ansi")
    own_fps = raw_frame_rate(path) if is_raw(path, capture) else capture.get(cv2.CAP_PROP_FPS)
    length, aspect = capture.get(cv2.CAP_PROP_FRAME_COUNT), pixel_aspect(capture, aspect)
    first = capture.retrieve()[1] if grab_sound(capture) is not None else None
    capture.release()
    if first is None or is_text:
        raise BadInput(f"{path}: cannot be decoded as video")
    size, stored_width = _sizes(np.asarray(first, np.uint8), aspect, path)
    if own_fps > FASTEST_FPS and length > 0 and (mean_fps := bunches_in(path).fps) < 0.9 * own_fps:
        own_fps = mean_fps  # FFmpeg took the rate within a bunch for the video's
    stated = 0 < own_fps <= _HIGHEST_FPS
    return Footage(
        name,
        (path.absolute(),),
        True,
        fps or (own_fps if stated else ASSUMED_FPS),
        size,
        max(int(length), 0),
        rate_assumed=not (fps or stated or length > 0),
        seekable=length > 0,
        stamped=fps is None,
        stored_width=stored_width,
        own_fps=own_fps if stated else ASSUMED_FPS,
    )


def _sizes(image: Image, aspect: float, path: Path) -> tuple[Size, int | None]:
    """The size with square pixels, and the stored width if that is another."""
    stored_width = image.shape[1]
    width, height = square_size((stored_width, image.shape[0]), aspect)
    if max(width, height) > LONGEST_SIDE:
        raise BadInput(f"{path}: frames are {width}×{height}, and the limit is {LONGEST_SIDE} pixels a side")
    return (width, height), None if width == stored_width else stored_width
