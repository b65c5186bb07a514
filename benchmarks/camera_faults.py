"""Simulated faults of a camera, and harmless changes that look like them, on small grey frames.

Each takes a frame, and the seconds since the change began.
"""

from collections.abc import Callable

import cv2
import numpy as np

from sceneshift.values import Fault, Floats32

SIZE = (256, 128)
Change = Callable[[Floats32, float], Floats32]

_Y, _X = (np.mgrid[: SIZE[1], : SIZE[0]] / np.reshape(SIZE[::-1], (2, 1, 1))).astype(np.float32)


def _glow(x: float, y: float, radius: float) -> Floats32:
    return np.asarray(np.exp(-((_X - x) ** 2 + (_Y - y) ** 2) / radius**2), np.float32)


def _blur(frame: Floats32, share: float) -> Floats32:
    """The standard deviation is a share of the width."""
    return np.asarray(cv2.GaussianBlur(frame, (0, 0), share * SIZE[0]), np.float32)


def warped(frame: Floats32, across: float = 0, down: float = 0, degrees: float = 0, zoom: float = 1) -> Floats32:
    matrix = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), degrees, zoom)
    matrix = matrix + np.array([[0, 0, across * SIZE[0]], [0, 0, down * SIZE[1]]])
    return np.asarray(cv2.warpAffine(frame, matrix, SIZE, borderMode=cv2.BORDER_REFLECT), np.float32)


def _infrared(frame: Floats32, seconds: float) -> Floats32:
    """A black second, then other tones, some of them reversed, lit from the middle and a little softer."""
    tones = np.interp(_blur(frame, 0.0015), (0, 70, 140, 255), (40, 150, 110, 230))
    return np.asarray(tones * (0.35 + 0.75 * _glow(0.5, 0.6, 0.5)) * (seconds > 1), np.float32)


def _at_the_lens(frame: Floats32, seconds: float, width: float) -> Floats32:
    """A dark shape, out of focus and swaying. No detector tells the monitor that it is a person."""
    shape = np.clip((width / 2 - np.abs(_X - 0.45 - 0.03 * np.sin(seconds))) * 30, 0, 1)
    return np.asarray(frame * (1 - shape) + shape * (50 + 25 * _glow(0.45, 0.2, 0.25)), np.float32)


FAULTS: dict[str, tuple[Fault, Change]] = {
    "a grey cloth": ("covered", lambda frame, _: 70 + 40 * _glow(0.3, 0.2, 0.7)),
    "paper that lets light through": ("covered", lambda frame, _: 90 + 0.4 * _blur(frame, 0.08)),
    "tape over four fifths": ("covered", lambda frame, _: np.where(_X < 0.82, np.float32(35), frame)),
    "a blur of 0.6% of the width": ("blurred", lambda frame, _: _blur(frame, 0.006)),
    "a blur of 1.2%": ("blurred", lambda frame, _: _blur(frame, 0.012)),
    "a blur of 2.5%": ("blurred", lambda frame, _: _blur(frame, 0.025)),
    "3% of the light": ("dark", lambda frame, _: frame * 0.03),
    "7% of the light": ("dark", lambda frame, _: frame * 0.07),
    "a torch": ("dazzled", lambda frame, _: frame + 600 * _glow(0.5, 0.4, 0.45)),
    "six times the exposure": ("dazzled", lambda frame, _: 6 * frame + 60),
    "turned by 4% of the width": ("moved", lambda frame, _: warped(frame, across=0.04)),
    "tilted by 8% of the height": ("moved", lambda frame, _: warped(frame, down=0.08)),
    "turned by 8%, with a black rim": ("moved", lambda f, _: warped(f, 0.08, 0.045) * (_X > 0.08) * (_Y > 0.045)),
    "turned by 15%": ("moved", lambda frame, _: warped(frame, across=0.15)),
    "turned by 30%": ("moved", lambda frame, _: warped(frame, across=0.3, down=0.1)),
    "rolled by 10°": ("moved", lambda frame, _: warped(frame, degrees=10)),
}

HARMLESS: dict[str, Change] = {
    "dusk, down to a fifth of the light": lambda frame, seconds: frame * max(1 - seconds / 20, 0.2),
    "lamps switched on": lambda frame, _: frame * (0.8 + 1.2 * _glow(0.2, 0.3, 0.3) + 0.8 * _glow(0.8, 0.7, 0.25)),
    "hard shadows": lambda frame, _: frame * np.where((_X + _Y / 2) % 0.4 < 0.2, np.float32(0.45), np.float32(1.1)),
    "a switch to infrared": _infrared,
    "somebody who stays before 60% of the lens": lambda frame, seconds: _at_the_lens(frame, seconds, 0.6),
    "somebody before all of it for 10 s": lambda frame, s: _at_the_lens(frame, s, 1.5) if s < 10 else frame,
    "shaking in the wind": lambda frame, s: warped(frame, 0.008 * np.sin(9 * s), 0.012 * np.sin(7 * s)),
    "panning to and fro": lambda frame, seconds: warped(frame, across=0.3 * np.sin(seconds / 4)),
}
