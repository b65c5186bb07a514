"""All that changes in front of a fixed camera and is nobody."""

import math
from collections.abc import Callable
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Image
from sceneshift_design.training.stage import BACKGROUND, EARLIER, NOW, Layer, Stage, turn
from sceneshift_design.training.weather import add_snow


def backdrop(scenery: Image, random: Generator) -> Image:
    """Often with a floor over part of it or all: plain, speckled or tiled."""
    if random.random() < 0.55:
        return scenery
    height, width = scenery.shape[:2]
    colour = random.uniform(20, 240) * np.exp(random.normal(0, random.choice((0.04, 0.3)), 3))
    side = int(random.integers(5, 50))
    tiles = random.normal(1, random.uniform(0, 0.12), (4, 4, 1)).repeat(side, 0).repeat(side, 1)
    tiles[::side] = tiles[:, ::side] = random.uniform(0.5, 1.3)
    tiles = tiles if random.random() < 0.6 else random.normal(1, random.uniform(0, 0.1), (64, 64, 1))
    floor = cv2.warpAffine(
        (tiles * colour).clip(0, 255).astype(np.uint8),
        np.c_[turn(random.uniform(0, math.pi)), (0, 0)],
        (width, height),
        borderMode=cv2.BORDER_WRAP,
    )
    showing = random.uniform(0, 0.2)
    floor = cv2.addWeighted(floor, 1 - showing, scenery, showing, 0)
    return cast(Image, cv2.copyTo(floor, _half(scenery.shape, random), scenery) if random.random() < 0.6 else floor)


def age_background(stage: Stage, scenery: Callable[[], Image], random: Generator) -> None:
    """The light has changed since, a door has opened, or the bus is at another stop."""
    background, kind = stage.pictures[BACKGROUND], random.random()
    if kind < 0.12:
        background[:] = scenery()
    elif kind < 0.35:
        part, share = _half(stage.shape, random), min(random.uniform(0.3, 1.5), 1)
        cv2.copyTo(cv2.addWeighted(scenery(), share, background, 1 - share, 0), part, background)
        if random.random() < 0.4:
            cv2.copyTo(np.roll(stage.pictures[NOW], random.integers(-12, 13, 2), (0, 1)), part, stage.pictures[EARLIER])
    if random.random() < 0.5:
        light = np.exp(random.normal(0, random.uniform(0.02, 0.3), (*random.integers(1, 6, 2), 1))).repeat(3, 2)
        field = cv2.resize((100 * light).clip(0, 255).astype(np.uint8), stage.shape[1::-1])
        background[:] = cv2.multiply(background, field, scale=0.01)
    if random.random() < 0.15:
        stage.pictures[EARLIER] = cv2.convertScaleAbs(stage.pictures[EARLIER], alpha=random.normal(1, 0.05))


def add_thing(stage: Stage, scenery: Image, random: Generator, *, in_front: bool) -> None:
    """A rail or a door's leaf; or on the floor a bag, a trolley or a patch of sun."""
    height, width = stage.shape[:2]
    if in_front or random.random() < 0.3:
        size = np.array([random.uniform(2, 18 if in_front else 60), random.uniform(0.6, 2.2) * width])
    else:
        size = math.exp(random.uniform(2, 4.6)) * random.uniform(0.6, 1.4, 2)
    thing = np.zeros((48, 48), np.uint8)
    if size[1] > 3 * size[0] or random.random() < 0.3:
        thing[:] = 255
    else:
        cv2.fillPoly(
            thing, [cv2.convexHull(random.integers(48, size=(random.integers(4, 30), 2), dtype=np.int32))], (255,)
        )
    surface = cv2.resize(scenery, (48, 48), interpolation=cv2.INTER_NEAREST) * random.uniform(0, 1) ** 2
    colour = random.uniform(0, 1) ** 2 * 200 * np.exp(random.normal(0, 0.3, 3))
    image = np.dstack([(surface + colour).clip(0, 255).astype(np.uint8), thing]) * (thing[..., None] > 0)
    linear = turn(random.uniform(0, math.pi)) @ np.diag(size / 48)
    shift, kind = random.random(2) * (width, height) - linear @ (24, 24), random.random()
    moved = random.normal(0, 6, 2) * (kind < 0.5)
    for moment, offset in zip((NOW, EARLIER, BACKGROUND)[: 2 + (kind > 0.7)], (0, moved, 0), strict=False):
        if (layer := Layer(image, linear, shift + offset, stage.shape)).shows:
            layer.paint(stage.pictures[moment])
            if in_front and moment == NOW:
                stage.hide(layer)


def doorway(shape: tuple[int, ...], random: Generator) -> Image:
    """A mask of the wall that people come out from behind. It leaves most of the picture open."""
    mask = _half(shape, random)
    return cast(Image, cv2.bitwise_not(mask)) if 2 * cv2.countNonZero(mask) > mask.size else mask


def sway(stage: Stage, random: Generator) -> None:
    """A patch of the scenery is elsewhere in each picture, as leaves or a banner are in the wind."""
    size, patch = np.array(stage.shape[1::-1]), np.zeros(stage.shape[:2], np.uint8)
    axes = np.exp(random.uniform(2.3, 4.2) + random.normal(0, 0.25, 2)).astype(int).tolist()
    cv2.ellipse(patch, (random.random(2) * size).astype(int).tolist(), axes, random.uniform(0, 180), 0, 360, (255,), -1)
    for picture, reach in ((stage.pictures[EARLIER], 3), (stage.pictures[BACKGROUND], 10)):
        cv2.copyTo(np.roll(picture, random.integers(-reach, reach + 1, 2), (0, 1)), patch, picture)


def add_weather_and_captions(stage: Stage, random: Generator) -> None:
    size = np.array(stage.shape[1::-1])
    if random.random() < 0.05:
        add_snow(stage.pictures[:BACKGROUND], random)
    if random.random() < 0.15:
        text, corner = (
            "".join(random.choice(list("0123456789 :-"), 18)),
            (random.random(2) * size * (0.5, 1)).astype(int),
        )
        colour, scale = (
            (random.integers(2, size=3) * 255 if random.random() < 0.3 else np.full(3, 235)),
            random.uniform(0.25, 0.5),
        )
        for picture in stage.pictures:
            cv2.putText(
                picture, text, corner.tolist(), cv2.FONT_HERSHEY_SIMPLEX, scale, colour.tolist(), 1, cv2.LINE_AA
            )


def shake(stage: Stage, random: Generator, pixels: float) -> None:
    for picture in stage.pictures[EARLIER:] if pixels else ():
        warp = np.c_[np.eye(2), random.normal(0, pixels * random.random(), 2)]
        picture[:] = cv2.warpAffine(picture, warp, stage.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def expose(pictures: Image, random: Generator) -> Image:
    """A doorway has sun on one side and shade on the other, too much for a cheap camera. `pictures` are stacked."""
    light = np.exp(random.normal(0, random.uniform(0.3, 1.1), (*random.integers(1, 5, 2), 1))).repeat(3, 2)
    field = cv2.resize((70 * light).clip(12, 255).astype(np.uint8), (pictures.shape[1], len(pictures) // 3))
    lit = cv2.multiply(pictures, np.tile(field, (3, 1, 1)), scale=1 / 70)
    return cast(Image, cv2.addWeighted(lit, 1, lit, 0, random.uniform(-20, 20)))


def _half(shape: tuple[int, ...], random: Generator) -> Image:
    """A mask of what lies on one side of some line."""
    mask, angle = np.zeros(shape[:2], np.uint8), random.integers(4) * math.pi / 2 + random.normal(0, 0.3)
    corners = np.array([[-1, 0], [1, 0], [1, 1], [-1, 1]]) * 2 * max(shape) @ turn(angle).T
    return cast(
        Image, cv2.fillConvexPoly(mask, (corners + random.uniform(0.2, 0.8, 2) * shape[1::-1]).astype(np.int32), (255,))
    )
