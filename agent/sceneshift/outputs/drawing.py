"""People and places drawn on a picture."""

import colorsys
import unicodedata

import cv2
import numpy as np

from sceneshift.counting.counter import Counts
from sceneshift.counting.settings import CountingSettings
from sceneshift.outputs.privacy import viewable
from sceneshift.values import Box, Detections, Image, Result

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_GOLDEN_RATIO = 0.618  # steps round the hue circle by this keep neighbouring ids far apart
_ZONE, _LINE, _MASK = [248.0, 189.0, 56.0], [36.0, 191.0, 251.0], [150.0, 150.0, 150.0]


def annotated_frame(result: Result, settings: CountingSettings, counts: Counts | None) -> Image:
    image = viewable(result)
    scale = _scale_for(image)
    if counts:
        _draw_places(image, settings, counts, scale)
    for track in result.tracks:
        _draw_person(image, track.box, str(track.id), track.id, scale, thin=track.predicted)
    caption = f"{result.combo}   scenario {result.scenario}   {len(result.tracks)} in view"
    draw_label(image, caption, (0, 0), 1.2 * scale, [255, 255, 255])
    return image


def annotated_picture(picture: Image, found: Detections, combo: str) -> Image:
    image, scale = picture.copy(), _scale_for(picture)
    for index, (box, score) in enumerate(zip(found.boxes.tolist(), found.scores, strict=True)):
        _draw_person(image, box, f"{score:.2f}", index, scale)
    draw_label(image, f"{combo}   {len(found.scores)} found", (0, 0), 1.2 * scale, [255, 255, 255])
    return image


def _scale_for(image: Image) -> float:
    return max(len(image) / 1100, 0.4)


def _draw_person(image: Image, box: Box, text: str, number: int, scale: float, *, thin: bool = False) -> None:
    colour = [255 * part for part in colorsys.hsv_to_rgb(number * _GOLDEN_RATIO % 1, 0.7, 1)]
    left, top, width, height = map(round, box)
    cv2.rectangle(image, (left, top, width, height), colour, 1 if thin else max(2, round(3 * scale)))
    draw_label(image, text, (left, top), scale, colour)


def _draw_places(image: Image, settings: CountingSettings, counts: Counts, scale: float) -> None:
    places = [
        *((mask.points, mask.name, _MASK) for mask in settings.masks),
        *((zone.points, f"{zone.name}: {_or_unknown(counts.zones[zone.name][0])}", _ZONE) for zone in settings.zones),
        *(
            (line.points, "{}: {} in, {} out".format(line.name, *counts.lines[line.name]), _LINE)
            for line in settings.lines
        ),
    ]
    for points, text, colour in places:
        corners = (np.array(points) * image.shape[1::-1]).astype(np.int32)
        cv2.polylines(image, [corners], True, colour, max(1, round(2 * scale)), cv2.LINE_AA)
        draw_label(image, text, (int(corners[0, 0]), int(corners[0, 1])), scale, colour)


def draw_label(image: Image, text: str, foot: tuple[int, int], scale: float, colour: list[float]) -> None:
    """OpenCV's font has only ASCII, so letters lose their accents."""
    text = "".join(
        c if c.isascii() else "?" for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    left, bottom = max(min(foot[0], image.shape[1] - width - 6), 0), max(foot[1], height + 8)
    cv2.rectangle(image, (left, bottom - height - 8), (left + width + 6, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + 3, bottom - 4), _FONT, scale, (0, 0, 0), max(1, round(2 * scale)), cv2.LINE_AA)


def _or_unknown(people: int | None) -> str:
    return "?" if people is None else str(people)
