"""Labelled footage of rendered people, which gives the bundled artifacts their scenarios where real video is lacking.

python -m sceneshift_design.rendering.films PHOTOS.zip FOLDER [--streets]
"""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Floats, Image
from sceneshift_design.rendering.bodies import Body, Gait, make_bodies
from sceneshift_design.rendering.command import fabrics_of
from sceneshift_design.rendering.outfits import Outfit
from sceneshift_design.rendering.portraits import Light, portrait
from sceneshift_design.training.door_mosaics import Mounting
from sceneshift_design.training.mosaics import TRUST, WHOLE
from sceneshift_design.training.photos import read_photos
from sceneshift_design.training.stage import NOW, Layer, Stage, turn

SIZE, FPS, FRAMES = (480, 352), 15, 150
_STREET_SIZE = (960, 704)  # more than any input, or the table would find no gain in the large ones
_STEPS_CYCLE = 1.4  # metres
# A street detector loses people who are drawn over a busy photograph, and the table would overstate its errors.
_PAVEMENT_LEVEL, _PAVEMENT_SHARE = 150, 0.65


class Setting(NamedTuple):
    clearance: float  # metres from people's chests up to the camera
    tilt: float  # radians from straight down
    reach: float  # metres from the middle of the picture to where walks begin
    walkers: int
    night: bool = False
    street: bool = False  # they walk in all directions, over a pavement


FILMS = {
    "rendered-near": Setting(0.9, 0.0, 1.5, 9),
    "rendered-steep": Setting(1.1, 0.5, 2.0, 9),
    "rendered-night": Setting(1.7, 0.2, 2.5, 8, night=True),
    "rendered-overhead": Setting(2.6, 0.0, 3.5, 8),
    "rendered-high": Setting(6.0, 0.1, 6.0, 8),
    # All are far, since near rendered walkers are found at any size, and would speak for too small an input.
    "rendered-street": Setting(2.8, 1.3, 5.0, 10, street=True),
    "rendered-street-night": Setting(3.2, 1.3, 5.0, 9, night=True, street=True),
    "rendered-square": Setting(3.8, 1.3, 7.0, 12, street=True),
    "rendered-square-far": Setting(5.0, 1.3, 8.0, 12, street=True),
}


@dataclass(frozen=True)
class _Walker:
    outfit: Outfit
    gait: Gait
    middle: Floats  # of their path
    way: Floats  # a unit vector
    pace: float
    passes_at: float  # the second at which they are at the middle


def film(
    setting: Setting, scenery: Image, bodies: Sequence[Body], fabrics: Sequence[Image], random: Generator
) -> Iterator[tuple[Image, Floats]]:
    """Each frame, with rows of id, left, top, width, height and whether to score the box."""
    size = _STREET_SIZE if setting.street else SIZE
    focal, centre = size[0] / 1.6, np.divide(size, 2)
    mounting, light = (
        Mounting(setting.clearance, focal, centre + np.array([0, setting.tilt * focal])),
        Light.any(random),
    )
    spread, veer = (0.8, math.pi) if setting.street else (0.35, 0.06 * setting.clearance)
    walkers = [
        _Walker(
            Outfit(bodies[int(random.integers(len(bodies)))], fabrics, random),
            Gait(random, may_sit=False),
            mounting.ground_at(centre) + np.array([random.uniform(-spread, spread) * setting.reach, 0]),
            turn(random.normal(0, veer))[1] * random.choice((-1, 1)),
            random.uniform(0.7, 1.5),
            (number + random.random()) * FRAMES / FPS / setting.walkers,
        )
        for number in range(setting.walkers)
    ]
    floor = cast(Image, cv2.resize(scenery, size))
    if setting.street:
        floor = cast(
            Image, cv2.convertScaleAbs(floor, alpha=1 - _PAVEMENT_SHARE, beta=_PAVEMENT_SHARE * _PAVEMENT_LEVEL)
        )
    for frame in range(FRAMES):
        stage, ids = Stage(floor), []
        walked = {id_: walker.pace * (frame / FPS - walker.passes_at) for id_, walker in enumerate(walkers, 1)}
        places = {id_: walkers[id_ - 1].middle + walkers[id_ - 1].way * metres for id_, metres in walked.items()}
        for id_ in sorted(places, key=lambda id_: -math.hypot(*places[id_])):
            if abs(walked[id_]) < setting.reach and _draw(stage, walkers[id_ - 1], walked[id_], mounting, light):
                ids.append(id_)
        people = stage.people()
        boxes = people[:, WHOLE]
        yield (
            _filmed(stage.pictures[NOW], setting, random),
            np.c_[ids, boxes[:, :2], boxes[:, 2:] - boxes[:, :2], people[:, TRUST] > 0],
        )


def _draw(stage: Stage, walker: _Walker, walked: float, mounting: Mounting, light: Light) -> bool:
    place = walker.middle + walker.way * walked
    sight, pose = mounting.sight_of(place), walker.gait.at(2 * math.pi * walked / _STEPS_CYCLE)
    heading = math.atan2(walker.way @ (-place[1], place[0]), -walker.way @ place)
    figure = portrait(
        walker.outfit, pose, heading, sight, light, min(round(1.2 * mounting.focal / sight.distance), 200)
    )
    linear = mounting.warp_of(figure, place)
    layer = Layer(figure.image, linear, mounting.pixel_of(place) - linear @ figure.chest, stage.shape)
    if not (layer.shows and (layer.opacity > 127).any()):
        return False
    layer.paint(stage.pictures[NOW])
    stage.add_person(layer, np.count_nonzero(figure.image[..., 3]) * abs(np.linalg.det(linear)), exact=True)
    return True


def _filmed(image: Image, setting: Setting, random: Generator) -> Image:
    soft = cv2.GaussianBlur(image, (0, 0), 0.9)
    exposed = 0.45 * soft.mean(2, keepdims=True).repeat(3, 2) if setting.night else soft
    noise = random.normal(0, 5 if setting.night else 2, (*image.shape[:2], 1))
    return np.asarray((exposed + noise).clip(0, 255), np.uint8)


def write_film(folder: Path, frames: Iterator[tuple[Image, Floats]]) -> None:
    """As a MOTChallenge sequence."""
    (folder / "gt").mkdir(parents=True, exist_ok=True)
    (folder / "img1").mkdir(exist_ok=True)
    rows = []
    for number, (image, people) in enumerate(frames, 1):
        cv2.imwrite(str(folder / f"img1/{number:06}.jpg"), image, (cv2.IMWRITE_JPEG_QUALITY, 70))
        rows += [(number, id_, left + 1, top + 1, *rest) for id_, left, top, *rest in people.astype(int).tolist()]
    (folder / "gt/gt.txt").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nname={folder.name}\nframeRate={FPS}\n")


def main(photos_path: Path, folder: Path, *, streets: bool) -> None:
    photos, random = read_photos(photos_path), np.random.default_rng(0)
    bodies, fabrics = make_bodies(40, random), fabrics_of(photos)
    empty = [photo.image for photo in photos if not len(photo.boxes)]
    for name, setting in FILMS.items():
        if streets or not setting.street:
            write_film(folder / name, film(setting, empty[random.integers(len(empty))], bodies, fabrics, random))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("photos_path", type=Path, metavar="PHOTOS.zip")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--streets", action="store_true", help="film streets as well as doors")
    main(**vars(parser.parse_args()))
