"""Training pictures for one camera: its own frames, at the scale and in the light that the network will meet."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Floats, Image, Size
from sceneshift_design.training.mosaics import SEEN, TRUST, WHOLE, Mosaics, newcomer_at
from sceneshift_design.training.photos import UPRIGHT_WIDTHS, Photo
from sceneshift_design.training.site_cutouts import lift_out, turned

PEOPLE_TILES = 0.75  # the share built around somebody; the rest show any part of a frame
TURNED_TILES = 0.5  # of those, where the camera looks down and people appear at any angle
CROWDED_TILES = 0.8  # the share into which people are pasted
MOST_PASTED = 3
BESIDE = 0.5  # the share of those who are put next to somebody
_FIGURES_TRIED = 12
_PLACE_SHARE = 0.03  # of the picture; boxes whose corners agree so well show the same thing
_REPEAT_DISCOUNT = 0.75


class _Camera:
    """The photos of one view, and the people in them."""

    def __init__(self, photos: list[Photo]) -> None:
        self.photos = photos
        self.people = [(photo, box) for photo in photos for box in photo.boxes]
        self.weights = novelty(self.people) * [photo.weight for photo, _ in self.people]
        self.odds = np.cumsum(self.weights)
        widths, heights = np.array([box[2:] - box[:2] for _, box in self.people]).T
        self.looks_down = bool(np.median(widths / heights) > UPRIGHT_WIDTHS[1])
        self.brightness = float(np.median([np.median(photo.image[::16, ::16]) for photo in photos]))
        self.figures: dict[int, Image | None] = {}


class SiteMosaics(Mosaics):
    """`zooms` are the least and the greatest at which the photos will be seen."""

    def __init__(self, photos: list[Photo], size: Size, random: Generator, zooms: tuple[float, float]) -> None:
        super().__init__(photos, size, random)
        self._zooms = zooms
        numbers = sorted({photo.camera for photo in photos})
        self._cameras = {n: _Camera([photo for photo in photos if photo.camera == n]) for n in numbers}
        self._people = [person for camera in self._cameras.values() for person in camera.people]
        self._people_odds = np.cumsum(np.concatenate([camera.weights for camera in self._cameras.values()]))
        self._camera, self._zoom = self._cameras[numbers[0]], 1.0  # of the tile that is being drawn

    def _view(self, room: Floats) -> tuple[Photo, float, Floats, float]:
        zoom, angle = self._between(0.85 * self._zooms[0], 1.2 * self._zooms[1]), 0.0
        if self.random.random() < PEOPLE_TILES:
            photo, box = self._people[self._index(self._people_odds)]
            zoom = min(zoom, 1.3 * room[1] / (box[3] - box[1]))
            centre = (box[:2] + box[2:]) / 2 + self.random.uniform(-0.35, 0.35, 2) * room / zoom
            if self._cameras[photo.camera].looks_down and self.random.random() < TURNED_TILES:
                angle = self.random.vonmises(0, 1.0)
        else:
            photo = self._pick(self.any_odds)
            centre = self.random.random(2) * photo.image.shape[1::-1]
        self._camera, self._zoom = self._cameras[photo.camera], zoom
        size = np.array(photo.image.shape[1::-1])
        slack = np.abs(size - room / zoom) / 2
        return photo, zoom, centre.clip(size / 2 - slack, size / 2 + slack), angle

    def _crowd(self, tile: Image, people: Floats) -> Floats:
        """A short video shows few people in few places, and seldom two who overlap."""
        if self._figure() is None:  # as for a camera that moves
            return super()._crowd(tile, people)
        room = np.array(tile.shape[1::-1], float)
        for _ in range(self.random.integers(1, MOST_PASTED + 1) * (self.random.random() < CROWDED_TILES)):
            if (figure := self._figure()) is None:
                continue
            figure, corner = self._placed(figure, people[people[:, TRUST] > 0, WHOLE], room)
            if not figure.size:
                continue
            if (newcomer := newcomer_at(np.r_[corner, corner + figure.shape[1::-1]], people, room)) is not None:
                left, top, right, bottom = newcomer[SEEN].astype(int)
                figure[..., :3] = self._dressed(figure[..., :3], tile[top:bottom, left:right])
                self._paste(tile, figure, corner)
                people = np.vstack([people, newcomer])
        return people

    def _figure(self) -> Image | None:
        """People are lifted out when first drawn, so that a short run does not pay for all of them."""
        camera = self._camera
        for _ in range(_FIGURES_TRIED):
            if (index := self._index(camera.odds)) not in camera.figures:
                camera.figures[index] = lift_out(*camera.people[index], camera.photos, self.random)
            if camera.figures[index] is not None:
                return camera.figures[index]
        return None

    def _placed(self, figure: Image, neighbours: Floats, room: Floats) -> tuple[Image, Floats]:
        """A copy at its new size and angle, and its top left corner in the tile."""
        looks_down = self._camera.looks_down
        zoom, centre = self._zoom * self._between(0.75, 1.25), self.random.random(2) * room
        if len(neighbours) and self.random.random() < BESIDE:
            box = self.random.choice(neighbours)
            extent = box[2:] - box[:2]
            zoom = self._between(0.85, 1.2) * np.hypot(*extent) / np.hypot(*figure.shape[:2])
            reach = extent * (0.7 if looks_down else (1.0, 0.25))
            centre = (box[:2] + box[2:]) / 2 + self.random.uniform(-1, 1, 2) * reach
        angle = float(np.degrees(self.random.vonmises(0, 1.0))) if looks_down else 0.0
        figure = turned(np.ascontiguousarray(figure[:, :: self.random.choice((-1, 1))]), angle, zoom)
        return figure, (centre - np.array(figure.shape[1::-1]) / 2).round()

    def _dressed(self, figure: Image, place: Image) -> Image:
        """In other clothes, and in more or less of the light that falls on the place."""
        light = ((place.mean() + 10) / (self._camera.brightness + 10)) ** self.random.uniform(0, 1.3)
        gains = light * self._between(0.7, 1.2) * np.exp(self.random.normal(0, 0.08, 3))
        return cast(Image, cv2.transform(self._relit(figure), np.diag(gains)))

    def _relit(self, tile: Image) -> Image:
        """Other clothes and another exposure, but never night or thermal colours: those have their own specialists."""
        saturation = self.random.uniform(0.6, 1.3)
        mixing = np.eye(3) * saturation + (1 - saturation) / 3
        mixing = mixing[self.random.permutation(3)] if self.random.random() < 0.15 else mixing
        curve = np.linspace(0, 1, 256) ** self._between(0.75, 1.33) * self._between(0.8, 1.2)
        return cast(Image, cv2.LUT(cv2.transform(tile, mixing), (255 * curve.clip(0, 1)).astype(np.uint8)))


def novelty(people: list[tuple[Photo, Floats]]) -> Floats:
    """A weight for each, with a mean of 1. Somebody who sits still would fill most tiles."""
    sizes = np.array([photo.image.shape[:2] for photo, _ in people])
    boxes = np.array([box for _, box in people])
    places = np.c_[sizes, boxes // (_PLACE_SHARE * sizes.max(1, keepdims=True))]
    _, place, repeats = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    weights = repeats[place.ravel()] ** -_REPEAT_DISCOUNT
    return np.asarray(weights / weights.mean())
