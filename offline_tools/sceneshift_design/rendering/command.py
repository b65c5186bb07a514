"""`sceneshift-design figures`: people on no background, for `train --figures` to place in its scenes."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from sceneshift.errors import BadInput
from sceneshift.values import Image
from sceneshift_design.rendering.bodies import Gait, make_bodies
from sceneshift_design.rendering.outfits import TEXTURE_SIDE, Outfit
from sceneshift_design.rendering.portraits import Light, portrait
from sceneshift_design.training.cutouts import lone_people
from sceneshift_design.training.figures import Figure, Sight, write_figures
from sceneshift_design.training.photos import Photo, read_photos

_BODIES = 120
_LEAST_CLEARANCE = 0.85  # metres from the chest up to the camera; a tall person's head is then at the lens


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photos", type=Path, metavar="ZIP", help="labelled photographs, which give clothes and cut-outs")
    add("--rendered", type=int, default=12_000, metavar="N", help="people to render (default: %(default)s)")
    add("--cut-out", type=int, default=3000, metavar="N", help="most people for SAM to cut out (default: %(default)s)")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("-o", "--out", type=Path, required=True, metavar="FIGURES.zip", help="the archive to write")


def run(args: argparse.Namespace) -> None:
    if min(args.rendered, args.cut_out, args.seed) < 0 or not args.rendered + args.cut_out:
        raise BadInput("--rendered, --cut-out and --seed cannot be negative, and some figure must be asked for")
    if args.out.exists() or not args.out.parent.is_dir():
        raise BadInput(f"--out: {args.out} exists already, or its folder does not")
    photos, random = read_photos(args.photos), np.random.default_rng(args.seed)
    figures = list(_shown(rendered_figures(photos, args.rendered, random), "rendering")) if args.rendered else []
    if args.cut_out:
        try:
            from sceneshift_design.rendering.segmenting import cut_out_figures, cut_out_things
        except ImportError as error:
            raise BadInput("cutting out needs the `render` extra: pip install '.[render]'") from error
        figures += _shown(cut_out_figures(photos, args.cut_out, random), "cutting out")
        figures += _shown(cut_out_things(photos, args.cut_out // 2, random), "cutting out things")
    write_figures(args.out, figures)
    print(f"Wrote {len(figures)} figures to {args.out}")


def _shown(figures: Iterator[Figure], doing: str) -> Iterator[Figure]:
    return iter(tqdm(figures, doing, unit="figure", delay=1, disable=None, leave=False))


def fabrics_of(photos: list[Photo]) -> list[Image]:
    """The chests of people who stand alone, with their folds, prints and zips."""
    fabrics = []
    for photo in photos:
        for left, top, right, bottom in lone_people(photo):
            size, centre = round(0.16 * (bottom - top)), ((left + right) / 2, top + 0.34 * (bottom - top))
            patch = cv2.getRectSubPix(photo.image, (size, round(1.5 * size)), centre)
            fabrics.append(cast(Image, cv2.resize(patch, (TEXTURE_SIDE, TEXTURE_SIDE))))
    if not fabrics:
        raise BadInput("no photograph shows a whole person alone, whose clothes could dress the rendered ones")
    return fabrics


def rendered_figures(photos: list[Photo], count: int, random: Generator) -> Iterator[Figure]:
    bodies, fabrics = make_bodies(_BODIES, random), fabrics_of(photos)
    for _ in range(count):
        elevation = math.radians(90 - random.triangular(0, 15, 80))
        clearance = _LEAST_CLEARANCE * math.exp(2 * random.random() ** 2)
        sight = Sight(elevation, clearance / math.sin(elevation))
        outfit, pose = Outfit(bodies[random.integers(_BODIES)], fabrics, random), Gait(random).at(random.uniform(0, 7))
        longest = 144 if sight.distance < 2.5 else 96
        yield portrait(outfit, pose, random.uniform(0, 2 * math.pi), sight, Light.any(random), longest)
