"""The source with its tracks drawn on."""

import colorsys
import errno
import unicodedata
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from agent.errors import BadInput
from agent.outputs.counting.census import Counts
from agent.outputs.messages import Message
from agent.outputs.settings import OutputSettings
from agent.outputs.sink import Sink
from agent.outputs.writers import Writer
from agent.values import Image, Result, Size

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_GOLDEN_RATIO = 0.618  # steps round the hue circle by this keep neighbouring ids far apart
_ZONE, _LINE, _MASK = [248.0, 189.0, 56.0], [36.0, 191.0, 251.0], [150.0, 150.0, 150.0]
_LONGEST_GAP_SECONDS = 5.0


def _annotate(result: Result, settings: OutputSettings, counts: Counts | None) -> Image:
    image = result.frame.image.copy()
    scale = max(result.frame.size[1] / 1100, 0.4)
    if counts:
        _draw_places(image, settings, counts, scale)
    for track in result.tracks:
        colour = [255 * part for part in colorsys.hsv_to_rgb(track.id * _GOLDEN_RATIO % 1, 0.7, 1)]
        left, top, width, height = map(round, track.box)
        cv2.rectangle(image, (left, top, width, height), colour, 1 if track.predicted else max(2, round(3 * scale)))
        _label(image, str(track.id), (left, top), scale, colour)
    caption = f"{result.combo}   scenario {result.scenario}   {len(result.tracks)} in view"
    _label(image, caption, (0, 0), 1.2 * scale, [255, 255, 255])
    return image


def _draw_places(image: Image, settings: OutputSettings, counts: Counts, scale: float) -> None:
    places = [
        *((mask.points, mask.name, _MASK) for mask in settings.masks),
        *((zone.points, f"{zone.name}: {counts.zones[zone.name][0]}", _ZONE) for zone in settings.zones),
        *(
            (line.points, "{}: {} in, {} out".format(line.name, *counts.lines[line.name]), _LINE)
            for line in settings.lines
        ),
    ]
    for points, text, colour in places:
        corners = (np.array(points) * image.shape[1::-1]).astype(np.int32)
        cv2.polylines(image, [corners], True, colour, max(1, round(2 * scale)), cv2.LINE_AA)
        _label(image, text, (int(corners[0, 0]), int(corners[0, 1])), scale, colour)


def _label(image: Image, text: str, foot: tuple[int, int], scale: float, colour: list[float]) -> None:
    """OpenCV's font has only ASCII, so letters lose their accents."""
    text = "".join(
        c if c.isascii() else "?" for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    left, bottom = max(min(foot[0], image.shape[1] - width - 6), 0), max(foot[1], height + 8)
    cv2.rectangle(image, (left, bottom - height - 8), (left + width + 6, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + 3, bottom - 4), _FONT, scale, (0, 0, 0), max(1, round(2 * scale)), cv2.LINE_AA)


class AnnotatedVideo(Sink):
    def __init__(self, path: Path, fps: float, settings: OutputSettings, writer: Writer) -> None:
        writer.submit(path.touch)  # so that a folder that cannot be written is reported now
        self._path, self._fps, self._settings, self._writer = path, fps, settings, writer
        self._video: cv2.VideoWriter | None = None
        self._counts: Counts | None = None
        self._size: Size = (0, 0)
        self._written = 0
        self._closing = False

    def counts(self, counts: Counts, stamp: float) -> None:
        self._counts = counts

    def frame(self, result: Result, message: Message) -> None:
        self._writer.submit(partial(self._write, result, self._counts))

    def close(self) -> None:
        self._closing = True
        self._writer.close(self._finish)

    def _write(self, result: Result, counts: Counts | None) -> None:
        if self._video is None:
            self._size, self._written = result.frame.size, result.frame.number - 1
            # OpenCV's wheels carry no H.264 encoder.
            video = cv2.VideoWriter(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), self._fps, self._size)
            if not video.isOpened():
                raise BadInput(f"{self._path}: cannot write {self._size[0]}×{self._size[1]} video there")
            self._video = video
        picture = cv2.resize(_annotate(result, self._settings, counts), self._size)
        # Standing in for dropped frames keeps the video at the source's pace. The limit lets a slow encoder catch up.
        for _ in range(min(result.frame.number - self._written, 1 + round(_LONGEST_GAP_SECONDS * self._fps))):
            self._video.write(picture)
            if self._closing:  # shutdown has a deadline, and an unfinished video cannot be played at all
                break
        self._written = result.frame.number

    def _finish(self) -> None:
        if self._video is not None:
            self._video.release()
            if not cv2.VideoCapture(str(self._path)).isOpened():  # OpenCV reports no failure to write
                raise OSError(errno.EIO, "the video could not be finished; is the disk full?", str(self._path))
