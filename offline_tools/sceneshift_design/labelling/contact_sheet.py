"""One picture of a sequence's labels, for a person to check."""

import colorsys

import cv2
import numpy as np

from sceneshift.values import Image
from sceneshift_design.datasets.labels import Labels

_COLUMNS, _ROWS = 4, 3
_TILE_WIDTH = 480
_GREY, _WHITE, _BLACK = (170, 170, 170), (255, 255, 255), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def frames_shown(length: int) -> list[int]:
    return sorted(set(np.linspace(1, length, _COLUMNS * _ROWS).round().astype(int).tolist()))


def contact_sheet(images: dict[int, Image], labels: Labels) -> bytes:
    """A JPEG of the frames, which are by number."""
    tiles = [_tile(image, frame, labels) for frame, image in images.items()]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
    legend = np.zeros((32, _COLUMNS * _TILE_WIDTH, 3), np.uint8)
    words = (
        "Model-labelled. Each person should keep one colour and number. Grey boxes are doubtful, and are not scored."
    )
    cv2.putText(legend, words, (8, 22), _FONT, 0.6, _WHITE, 1, cv2.LINE_AA)
    rows = [np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)]
    return cv2.imencode(".jpg", np.vstack([legend, *rows]))[1].tobytes()


def _tile(image: Image, frame: int, labels: Labels) -> Image:
    scale = _TILE_WIDTH / image.shape[1]
    tile = cv2.resize(image, (_TILE_WIDTH, max(round(image.shape[0] * scale), 1)), interpolation=cv2.INTER_AREA)
    rows = labels.rows_of(frame)
    for person, box, scored in zip(labels.ids[rows], labels.boxes[rows], labels.scored[rows], strict=True):
        left, top, width, height = (box * scale).round().astype(int).tolist()
        colour = [255 * part for part in colorsys.hsv_to_rgb(person * 0.618 % 1, 0.8, 1)] if scored else _GREY
        cv2.rectangle(tile, (left, top, width, height), colour, 2 if scored else 1)
        if scored:
            cv2.putText(tile, str(person), (left, max(top - 4, 12)), _FONT, 0.45, colour, 1, cv2.LINE_AA)
    cv2.rectangle(tile, (0, 0, 100, 20), _BLACK, cv2.FILLED)
    cv2.putText(tile, f"frame {frame}", (4, 15), _FONT, 0.45, _WHITE, 1, cv2.LINE_AA)
    cv2.rectangle(tile, (0, 0, tile.shape[1], tile.shape[0]), _BLACK, 1)
    return np.asarray(tile, np.uint8)
