"""The frame rate of H.264 or H.265 that is in no container."""

import struct
import tempfile
from pathlib import Path

import cv2

_START_CODES = (b"\0\0\1", b"\0\0\0\1")
_CODECS = {cv2.VideoWriter.fourcc(*name) for name in ("h264", "hevc")}
_PROBED_BYTES = 5_000_000  # FFmpeg looks no further
_PACKET_BYTES = 2000


def is_raw(path: Path, capture: cv2.VideoCapture) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith(_START_CODES) and int(capture.get(cv2.CAP_PROP_FOURCC)) in _CODECS


def raw_frame_rate(path: Path) -> float:
    """As the stream's own headers state it, or 90,000 if they do not.

    OpenCV reports 25 for every raw stream. In MPEG packets that have no timestamps, it reports the codec's rate.
    """
    with path.open("rb") as file, tempfile.NamedTemporaryFile(suffix=".mpg") as packets:
        while file.tell() < _PROBED_BYTES and (payload := file.read(_PACKET_BYTES)):
            packets.write(struct.pack(">4sH3s", b"\0\0\1\xe0", len(payload) + 3, b"\x80\0\0") + payload)
        packets.flush()
        capture = cv2.VideoCapture(packets.name, cv2.CAP_FFMPEG)
        fps = capture.get(cv2.CAP_PROP_FPS)
        capture.release()
    return fps
