"""Training pictures for one camera at a door: its own frames, with the changes that the agent would see in them."""

from typing import cast

import cv2
import numpy as np

from sceneshift.values import Floats, Image
from sceneshift.values.history import CHANGE_CHANNELS, History, smoothed
from sceneshift_design.training.camera import degrade
from sceneshift_design.training.mosaics import SEEN, WHOLE, Mosaic, paste
from sceneshift_design.training.photos import Photo
from sceneshift_design.training.site_mosaics import SiteMosaics

DOOR_SITE_CANVAS = (224, 192)
WITHOUT_HISTORY = 0.1  # as while the camera shakes, or for somebody who has stood since the background was learnt
STANDING = 0.25  # of the people who are pasted in


class DoorSiteMosaics(SiteMosaics):
    """One tile each, since a box holds only what is inside the picture."""

    def draw(self) -> Mosaic:
        tile, people = self._tile(np.array(self.size, float))
        self._earlier, background = tile.copy(), tile.copy()
        people = self._crowd(tile, people)
        people[:, WHOLE] = people[:, SEEN]
        changes = np.maximum(self._changes, History(tile, self._earlier, background).changes())
        changes *= bool(self._changes.any()) and self.random.random() >= WITHOUT_HISTORY
        picture = smoothed(degrade(self.random, self._relit(tile)))
        return Mosaic(np.dstack([picture, changes]), people.astype(np.float32))

    def _cut(self, photo: Photo, warp: Floats, room: Floats) -> Image:
        unknown = np.zeros((1, 1, CHANGE_CHANNELS), np.uint8)
        self._changes = cast(
            Image, cv2.warpAffine(unknown if photo.changes is None else photo.changes, warp, self.size)
        )
        return super()._cut(photo, warp, room)

    def _paste(self, tile: Image, figure: Image, corner: Floats) -> None:
        super()._paste(tile, figure, corner)
        stride = max(figure.shape[:2]) * self._between(0.02, 0.15) * (self.random.random() >= STANDING)
        paste(self._earlier, figure, *(corner + self.random.normal(0, stride, 2)).round().astype(int).tolist())
