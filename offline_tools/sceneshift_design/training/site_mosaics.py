"""Training pictures for one camera: its own frames, at the scale and in the light that the network will meet."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Floats, Image, Size
from sceneshift_design.training.mosaics import Mosaics
from sceneshift_design.training.photos import UPRIGHT_WIDTHS, Photo

PEOPLE_TILES = 0.75  # the share built around somebody; the rest show any part of a frame
TURNED_TILES = 0.5  # of those, where the camera looks down and people appear at any angle
_PLACE_SHARE = 0.03  # of the picture; boxes whose corners agree so well show the same thing
_REPEAT_DISCOUNT = 0.75


class SiteMosaics(Mosaics):
    """`zooms` are the least and the greatest at which the photos will be seen."""

    def __init__(self, photos: list[Photo], size: Size, random: Generator, zooms: tuple[float, float]) -> None:
        super().__init__(photos, size, random)
        self._zooms = zooms
        self._people = [(photo, box) for photo in photos for box in photo.boxes]
        self._people_odds = np.cumsum(novelty(self._people) * [photo.weight for photo, _ in self._people])
        widths, heights = np.array([box[2:] - box[:2] for _, box in self._people]).T
        self._looks_down = np.median(widths / heights) > UPRIGHT_WIDTHS[1]

    def _view(self, room: Floats) -> tuple[Photo, float, Floats, float]:
        zoom, angle = self._between(0.85 * self._zooms[0], 1.2 * self._zooms[1]), 0.0
        if self.random.random() < PEOPLE_TILES:
            photo, box = self._people[self._index(self._people_odds)]
            zoom = min(zoom, 1.3 * room[1] / (box[3] - box[1]))
            centre = (box[:2] + box[2:]) / 2 + self.random.uniform(-0.35, 0.35, 2) * room / zoom
            if self._looks_down and self.random.random() < TURNED_TILES:
                angle = self.random.vonmises(0, 1.0)
        else:
            photo = self._pick(self.any_odds)
            centre = self.random.random(2) * photo.image.shape[1::-1]
        size = np.array(photo.image.shape[1::-1])
        slack = np.abs(size - room / zoom) / 2
        return photo, zoom, centre.clip(size / 2 - slack, size / 2 + slack), angle

    def _relit(self, tile: Image) -> Image:
        """Other clothes and another exposure, but never night or thermal colours: those have their own specialists."""
        saturation = self.random.uniform(0.6, 1.3)
        mixing = np.eye(3) * saturation + (1 - saturation) / 3
        mixing = mixing[self.random.permutation(3)] if self.random.random() < 0.15 else mixing
        curve = np.linspace(0, 1, 256) ** self._between(0.75, 1.33) * self._between(0.8, 1.2)
        return cast(Image, cv2.LUT(cv2.transform(tile, mixing), (255 * curve.clip(0, 1)).astype(np.uint8)))


def novelty(people: list[tuple[Photo, Floats]]) -> Floats:
    """A weight for each, with a mean of 1 in each size of picture. Somebody who sits still would fill most tiles."""
    sizes = np.array([photo.image.shape[:2] for photo, _ in people])
    boxes = np.array([box for _, box in people])
    places = np.c_[sizes, boxes // (_PLACE_SHARE * sizes.max(1, keepdims=True))]
    _, place, repeats = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    weights = repeats[place.ravel()] ** -_REPEAT_DISCOUNT
    camera = np.unique(sizes, axis=0, return_inverse=True)[1].ravel()
    return np.asarray(weights / (np.bincount(camera, weights) / np.bincount(camera))[camera])


def mosaics_of(photos: list[Photo], size: Size, random: Generator, zooms: tuple[float, float] | None) -> Mosaics:
    return SiteMosaics(photos, size, random, zooms) if zooms else Mosaics(photos, size, random)
