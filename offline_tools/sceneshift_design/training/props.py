"""Drawn animals, vehicles and foliage.

Rendered people are smoother than anything in a photograph. Without things that are as smooth, the network learns that
whatever is smooth and moves is somebody.
"""

import math
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Floats, Image
from sceneshift_design.training.figures import Figure, cut_out

Pair = tuple[float, float]

_SIDE = 96
_SHADED = 0.6  # the share that are made to look round


class _Sketch:
    """Places and lengths are shares of its side, from its middle, with y downwards."""

    def __init__(self) -> None:
        self.image = np.zeros((_SIDE, _SIDE, 4), np.uint8)

    def stroke(self, start: Floats | Pair, way: Pair, width: float, bgr: Floats) -> Floats:
        """With round ends. Returns the place of its far end."""
        end = np.add(start, way)
        first, last = self._pixels(np.array([start, end])).tolist()
        cv2.line(self.image, first, last, self._opaque(bgr), max(round(width * _SIDE), 1), cv2.LINE_AA)
        return np.asarray(end)

    def panel(self, corners: list[Pair], bgr: Floats) -> None:
        cv2.fillPoly(self.image, [self._pixels(np.array(corners))], self._opaque(bgr), cv2.LINE_AA)

    @staticmethod
    def _pixels(places: Floats) -> np.typing.NDArray[np.int32]:
        return np.asarray((places + 0.5) * _SIDE, np.int32)

    @staticmethod
    def _opaque(bgr: Floats) -> list[float]:
        return [*bgr.clip(0, 255).tolist(), 255]


def any_prop(random: Generator, texture: Image) -> Figure:
    sketch, draw = _Sketch(), (_animal, _animal, _vehicle, _foliage)[random.integers(4)]
    draw(sketch, random)
    share, patch = max(random.uniform(-0.6, 0.9), 0), cv2.cvtColor(texture[:_SIDE, :_SIDE], cv2.COLOR_BGR2BGRA)
    patch = cv2.multiply(patch, np.dstack([sketch.image[..., 3]] * 4), scale=1 / 255)
    sketch.image[:] = cv2.addWeighted(sketch.image, 1 - share, patch, share, 0)
    if random.random() < _SHADED:
        depth = cv2.distanceTransform(cv2.extractChannel(sketch.image, 3), cv2.DIST_L2, 3)
        light = 1.1 - random.uniform(0.2, 0.7) * np.exp(-depth / random.uniform(2, 8))
        sketch.image[..., :3] = (sketch.image[..., :3] * light[..., None]).clip(0, 255)
    return cut_out(cast(Image, sketch.image), person=False)


def _any_colour(random: Generator, spread: float = 0.35) -> Floats:
    return np.asarray(random.uniform(15, 235) * np.exp(random.normal(0, spread * random.random(), 3)))


def _way(angle: float, length: float) -> Pair:
    return length * math.cos(angle), length * math.sin(angle)


def _animal(sketch: _Sketch, random: Generator) -> None:
    """On four legs, from the side."""
    fur = _any_colour(random, 0.15) * np.linspace(1 - random.uniform(0, 0.6), 1, 3)
    length, girth, legs = random.uniform((0.25, 0.1, 0.14), (0.45, 0.24, 0.34))
    hips = (-length / 2, -0.05)
    shoulders = sketch.stroke(hips, (length, random.normal(0, 0.02)), girth, fur)
    for top in (hips, hips, shoulders, shoulders):
        way = _way(random.normal(math.pi / 2, 0.28), legs)
        sketch.stroke(top, way, girth * random.uniform(0.18, 0.42), fur * random.uniform(0.8, 1))
    neck = _way(random.uniform(-1.2, 0.5), random.uniform(0.1, 0.2))
    nape = sketch.stroke(shoulders, neck, girth * random.uniform(0, 0.7), fur)
    sketch.stroke(nape, _way(random.normal(0.3, 0.3), random.uniform(0.02, 0.1)), girth * random.uniform(0.5, 0.8), fur)
    sketch.stroke(hips, _way(random.normal(math.pi, 0.7), random.uniform(0.1, 0.27)), random.uniform(0.01, 0.05), fur)


def _vehicle(sketch: _Sketch, random: Generator) -> None:
    """From the side, or from behind when it is short."""
    paint, glass = _any_colour(random, 0.8), _any_colour(random, 0.2) * random.uniform(0.2, 0.8)
    half, waist, roof, back, front = random.uniform((0.2, 0.08, 0.07, 0.4, 0.2), (0.48, 0.2, 0.17, 1, 0.9))
    cabin = [(-back * half, 0), (-0.75 * back * half, -roof), (0.65 * front * half, -roof), (front * half, 0)]
    sketch.panel([(-half, waist), (-half, 0), *cabin, (half, random.uniform(0, 0.04)), (half, waist)], paint)
    sketch.panel([(0.88 * x, 0.8 * y - 0.005) for x, y in cabin], glass)
    for _ in range(random.integers(3)):
        sketch.stroke((random.uniform(-0.3, 0.2) * half, 0), (0, 0.01 - roof), 0.02, paint)
    wheel, axle, hub = random.uniform(0.09, 0.17), random.uniform(0.55, 0.7) * half, _any_colour(random, 0)
    for x in (-axle, axle):
        sketch.stroke((x, waist), (0, 0), wheel, np.full(3, 25.0))
        sketch.stroke((x, waist), (0, 0), wheel / 2, hub)


def _foliage(sketch: _Sketch, random: Generator) -> None:
    leaf = _any_colour(random) * (random.uniform(0.2, 1), 1, random.uniform(0.3, 1))
    spread, width, length = random.uniform(0.07, 0.2, 2), random.uniform(0.015, 0.07), 0.12 * random.random() ** 3
    for place in random.normal(0, spread, (random.integers(25, 160), 2)).clip(-0.45, 0.45):
        sketch.stroke(place, _way(random.uniform(0, 2 * math.pi), length), width, leaf * random.uniform(0.3, 1.2))
