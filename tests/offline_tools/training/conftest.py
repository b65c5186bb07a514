"""Drawn stand-ins for photographs, so that no test needs anyone's pictures."""

import importlib.resources
import json
import zipfile

import cv2
import numpy as np
import pytest

from sceneshift_design.training.mosaics import CANVAS, Mosaics
from sceneshift_design.training.photos import read_photos
from sceneshift_design.training.weights import load_weights


def draw_walker(image, left, top, height):
    """Draws a figure in pure blue and returns its corners."""
    joints = {
        "neck": (0.18, 0.2),
        "hip": (0.18, 0.52),
        "hands": (0.04, 0.5, 0.32, 0.5),
        "feet": (0.06, 0.96, 0.3, 0.96),
    }
    points = {name: (np.reshape(at, (-1, 2)) * height + (left, top)).astype(int) for name, at in joints.items()}
    cv2.circle(image, (round(left + 0.18 * height), round(top + 0.08 * height)), round(0.08 * height), (255, 0, 0), -1)
    for start, ends, thickness in (("neck", "hip", 0.2), ("neck", "hands", 0.06), ("hip", "feet", 0.09)):
        for end in points[ends]:
            cv2.line(image, points[start][0], end, (255, 0, 0), round(thickness * height))
    return [left, top, left + 0.35 * height, top + height]


@pytest.fixture(scope="session")
def street():
    """Makes a 320×240 picture of some walkers before a background with no blue in it."""

    def draw(seed, walkers):
        random = np.random.default_rng(seed)
        image = cv2.resize(random.integers((0, 90, 90), (1, 220, 220), (12, 16, 3)).astype(np.uint8), (320, 240))
        places = [(20 + 100 * index, *random.integers((10, 80), (70, 160))) for index in range(walkers)]
        return image, np.reshape([draw_walker(image, *place) for place in places], (-1, 4))

    return draw


@pytest.fixture(scope="session")
def photo_archive(tmp_path_factory, street):
    path, rows = tmp_path_factory.mktemp("photos") / "photos.zip", []
    with zipfile.ZipFile(path, "w") as archive:
        for seed in range(8):
            image, boxes = street(seed, seed % 4)
            archive.writestr(f"{seed}.png", cv2.imencode(".png", image)[1].tobytes())
            rows.append({"file": f"{seed}.png", "boxes": (boxes / (320, 240, 320, 240)).tolist()})
        archive.writestr("index.jsonl", "\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture(scope="session")
def photos(photo_archive):
    return read_photos(photo_archive)


@pytest.fixture(scope="session")
def pictures(photos):
    mosaics = Mosaics(photos, CANVAS, np.random.default_rng(0))
    return [mosaics.draw().image for _ in range(12)]


@pytest.fixture(scope="session")
def stride_s():
    return load_weights(importlib.resources.files("sceneshift_models") / "stride-s.npz")
