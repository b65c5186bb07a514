"""The source with its tracks drawn on."""

import colorsys
from pathlib import Path

import cv2

from agent.errors import BadInput
from agent.outputs.messages import Message
from agent.outputs.sink import Sink
from agent.values import Image, Result, Size

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_GOLDEN_RATIO = 0.618  # steps round the hue circle by this keep neighbouring ids far apart


def annotate(result: Result) -> Image:
    image = result.frame.image.copy()
    scale = max(result.frame.size[1] / 1100, 0.4)
    for track in result.tracks:
        colour = [255 * part for part in colorsys.hsv_to_rgb(track.id * _GOLDEN_RATIO % 1, 0.7, 1)]
        left, top, width, height = map(round, track.box)
        cv2.rectangle(image, (left, top, width, height), colour, 1 if track.predicted else max(2, round(3 * scale)))
        _label(image, str(track.id), (left, top), scale, colour)
    caption = f"{result.combo}   scenario {result.scenario}   {len(result.tracks)} in view"
    _label(image, caption, (0, 0), 1.2 * scale, [255, 255, 255])
    return image


def _label(image: Image, text: str, foot: tuple[int, int], scale: float, colour: list[float]) -> None:
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    left, bottom = max(foot[0], 0), max(foot[1], height + 8)
    cv2.rectangle(image, (left, bottom - height - 8), (left + width + 6, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + 3, bottom - 4), _FONT, scale, (0, 0, 0), max(1, round(2 * scale)), cv2.LINE_AA)


class AnnotatedVideo(Sink):
    def __init__(self, path: Path, fps: float) -> None:
        path.touch()  # so that a folder that cannot be written is reported now
        self._path, self._fps = path, fps
        self._writer: cv2.VideoWriter | None = None
        self._size: Size = (0, 0)
        self._written = 0

    def frame(self, result: Result, message: Message) -> None:
        if self._writer is None:
            self._size, self._written = result.frame.size, result.frame.number - 1
            # OpenCV's wheels carry no H.264 encoder.
            self._writer = cv2.VideoWriter(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), self._fps, self._size)
            if not self._writer.isOpened():
                raise BadInput(f"{self._path}: cannot write {self._size[0]}×{self._size[1]} video there")
        picture = cv2.resize(annotate(result), self._size)
        # Standing in for dropped frames keeps the video at the source's pace.
        for _ in range(result.frame.number - self._written):
            self._writer.write(picture)
        self._written = result.frame.number

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
