"""Training pictures: tiles of photographs, with crowds pasted in and things put in front of people.

A tracker wants the box of the whole body, so a person who is partly hidden or cut by an edge keeps theirs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Flags, Floats, Floats32, Image, Size
from sceneshift_design.training.camera import degrade, relight
from sceneshift_design.training.cutouts import cut_out, lone_people
from sceneshift_design.training.lookalikes import Lookalike
from sceneshift_design.training.photos import Photo, covered
from sceneshift_design.training.weather import add_reflections, add_snow

CANVAS = (352, 320)
SHORTEST_SUBJECT = 20  # pixels on the canvas
SHORTEST_PERSON = 12
LARGEST_ZOOM = 2.6
LEAST_VISIBLE = 0.25  # share of a box that must be in the tile
MOST_COVERED = 0.85  # by the box of a pasted person, who fills about half of it
PARTIAL_BOX_TRUST = 0.4  # weight in the box loss of a box that may not hold the whole body
SUBJECT_TILES = 0.48  # the share built around a walker
ANY_POSE_TILES = 0.22  # the share built around anybody: seated, lying, half hidden or seen from above
TURNED_POSES = 0.35  # the share of those turned by any angle, as under a camera that looks straight down
SCENERY_TILES = 0.24  # the share taken from pictures of nobody; the rest show anything
LOOKALIKE_SCENERY = 0.75  # the share of those built around a lookalike, once there are any
WET_TILES, SNOWY_TILES = 0.3, 0.08  # few of the wet ones have room below a walker for a reflection
RENDERED_PASSERS_BY = 0.5  # the share of those pasted in, where there are rendered ones
WHOLE, SEEN, TRUST, CERTAINTY = slice(0, 4), slice(4, 8), 8, 9


@dataclass(frozen=True)
class Mosaic:
    image: Image
    # (n, 10): corners of the box to predict, corners of its part in view, weight of the box loss (0 ignores the box),
    # and the certainty that it is a person
    people: Floats32


class Mosaics:
    def __init__(self, photos: list[Photo], size: Size, random: Generator, rendered: Sequence[Image] = ()) -> None:
        """`rendered` are further people to paste in, for photographs in which few stand whole and alone."""
        self.photos, self.size, self.random, self._walkers = photos, size, random, rendered
        weights = np.array([photo.weight for photo in photos])
        tall = np.array([np.sqrt((photo.subjects[:, 3] - photo.subjects[:, 1]).sum()) for photo in photos])
        self.any_odds, self.subject_odds = np.cumsum(weights), np.cumsum(np.sqrt(weights) * tall)
        self.pose_odds = np.cumsum(weights * np.sqrt([len(photo.boxes) for photo in photos]))
        self.scenery_odds = np.cumsum(weights**2 * [not len(photo.boxes) for photo in photos])
        self.lone = [(photo.image, box) for photo in photos for box in lone_people(photo)]
        self.cutouts: dict[int, Image | None] = {}
        self.dwell_on([])

    def dwell_on(self, lookalikes: list[Lookalike]) -> None:
        self.lookalikes, self.lookalike_odds = lookalikes, np.cumsum([lookalike.score for lookalike in lookalikes])

    def draw(self) -> Mosaic:
        width, height = self.size
        canvas, found = np.empty((height, width, 3), np.uint8), []
        for left, top, right, bottom in self._layout():
            tile, people = self._tile(np.array([right - left, bottom - top], float))
            people = self._crowd(tile, people)
            if self.random.random() < WET_TILES:
                add_reflections(tile, people[people[:, TRUST] == 1, WHOLE], people[:, SEEN], self.random)
            self._obstruct(tile, people)
            tile = self._relit(tile)
            if self.random.random() < SNOWY_TILES:
                add_snow([tile], self.random)
            canvas[top:bottom, left:right] = tile
            found.append(people + np.append(np.tile((left, top), 4), (0, 0)))
        return Mosaic(degrade(self.random, canvas), np.vstack(found).astype(np.float32))

    def _layout(self) -> list[tuple[int, int, int, int]]:
        """Few tiles leave room for near people; many hold more far ones."""
        tiles = [(0, 0, *self.size)]
        for _ in range(self.random.choice((0, 1, 3, 5, 8, 11), p=(0.1, 0.16, 0.16, 0.2, 0.22, 0.16))):
            tiles.sort(key=lambda tile: (tile[2] - tile[0]) * (tile[3] - tile[1]))
            left, top, right, bottom = tiles.pop()
            share = self.random.uniform(0.35, 0.65)
            if right - left > 0.8 * (bottom - top):
                middle = round(left + share * (right - left))
                tiles += [(left, top, middle, bottom), (middle, top, right, bottom)]
            else:
                middle = round(top + share * (bottom - top))
                tiles += [(left, top, right, middle), (left, middle, right, bottom)]
        return tiles

    def _pick(self, odds: Floats) -> Photo:
        return self.photos[self._index(odds)]

    def _index(self, odds: Floats) -> int:
        return int(np.searchsorted(odds, self.random.random() * odds[-1], side="right"))

    def _between(self, low: float, high: float) -> float:
        """Log-uniform, so that every doubling of size is met equally often."""
        return math.exp(math.log(low) + self.random.random() * math.log(high / low))

    def _view(self, room: Floats) -> tuple[Photo, float, Floats, float]:
        """A photo, a zoom, the point of the photo to put in the tile's middle, and an angle to turn it by."""
        kind, angle = self.random.random(), 0.0
        if self.subject_odds[-1] > 0 and kind < SUBJECT_TILES:
            photo = self._pick(self.subject_odds)
            heights = photo.subjects[:, 3] - photo.subjects[:, 1]
            box = self.random.choice(photo.subjects, p=heights / heights.sum())
            tallness = self._between(max(SHORTEST_SUBJECT, 0.22 * room[1]), 1.1 * room[1])
            zoom = min(tallness / (box[3] - box[1]), LARGEST_ZOOM)
            centre = (box[:2] + box[2:]) / 2 + self.random.uniform(-1, 1, 2) * (0.45, 0.33) * room / zoom
        elif self.pose_odds[-1] > 0 and kind < SUBJECT_TILES + ANY_POSE_TILES:
            photo = self._pick(self.pose_odds)
            box = self.random.choice(photo.boxes)
            length = self._between(SHORTEST_SUBJECT, max(SHORTEST_SUBJECT, 0.8 * room.min()))
            zoom = min(length / max(*(box[2:] - box[:2]), 1), LARGEST_ZOOM)
            centre = (box[:2] + box[2:]) / 2 + self.random.uniform(-0.3, 0.3, 2) * room / zoom
            angle = self.random.vonmises(0, 0.7) if self.random.random() < TURNED_POSES else 0.0
        elif self.lookalikes and kind > 1 - SCENERY_TILES * LOOKALIKE_SCENERY:
            lookalike = self.lookalikes[self._index(self.lookalike_odds)]
            photo, box = lookalike.photo, lookalike.box
            zoom = min(lookalike.zoom * self._between(0.75, 1.3), room[1] / (box[3] - box[1]))
            centre = (box[:2] + box[2:]) / 2 + self.random.uniform(-0.25, 0.25, 2) * room / zoom
        else:
            empty = self.scenery_odds[-1] > 0 and kind > 1 - SCENERY_TILES
            photo = self._pick(self.scenery_odds if empty else self.any_odds)
            zoom, centre = self._between(0.4, 1.3), self.random.random(2) * photo.image.shape[1::-1]
        size = np.array(photo.image.shape[1::-1])
        zoom = max(zoom, 0.9 * max(room / size))
        slack = np.abs(size - room / zoom) / 2
        return photo, zoom, centre.clip(size / 2 - slack, size / 2 + slack), angle

    def _tile(self, room: Floats) -> tuple[Image, Floats]:
        photo, warp, people = self._framing(room)
        return self._cut(photo, warp, room), people

    def _framing(self, room: Floats) -> tuple[Photo, Floats, Floats]:
        """A photo, its warp into a tile, and the people who then show."""
        photo, zoom, centre, angle = self._view(room)
        stretch = math.exp(self.random.uniform(-0.12, 0.12))
        # A camera that looks down shortens people, and leans those at the sides.
        squash = self.random.uniform(0.75, 1) if self.random.random() < 0.12 else 1
        lean = self.random.normal(0, 0.09) if self.random.random() < 0.25 else 0
        linear = zoom * np.array([[stretch * self.random.choice((-1, 1)), lean], [-lean, squash / stretch]])
        linear = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) @ linear
        shift = room / 2 - linear @ centre
        warp = np.c_[linear, shift + linear.sum(1) / 2 - 0.5]  # OpenCV counts from the first pixel's centre
        people = self._people_in(photo, _warped(photo.boxes, linear, shift), room, turned=bool(angle))
        ignored = in_view(_warped(photo.ignored, linear, shift), np.zeros(len(photo.ignored), bool), room)
        ignored[:, TRUST] = 0
        return photo, warp, np.vstack([people, ignored])

    def _cut(self, photo: Photo, warp: Floats, room: Floats) -> Image:
        return cast(Image, cv2.warpAffine(photo.image, warp, room.astype(int).tolist(), borderValue=(114, 114, 114)))

    def _people_in(self, photo: Photo, boxes: Floats, room: Floats, *, turned: bool) -> Floats:
        return in_view(boxes, photo.whole & (not turned), room, photo.certainty)

    def _relit(self, tile: Image) -> Image:
        return relight(self.random, tile)

    def _cutout(self) -> Image | None:
        """People are segmented when first drawn, so that a short run does not pay for all of them."""
        if self._walkers and (not self.lone or self.random.random() < RENDERED_PASSERS_BY):
            return self._walkers[int(self.random.integers(len(self._walkers)))]
        for index in self.random.integers(len(self.lone), size=8).tolist():
            if index not in self.cutouts:
                self.cutouts[index] = cut_out(*self.lone[index])
            if self.cutouts[index] is not None:
                return self.cutouts[index]
        return None

    def _crowd(self, tile: Image, people: Floats) -> Floats:
        """Paste passers-by beside and in front of the tile's people, or anywhere if it has none."""
        if not (self.lone or self._walkers) or self.random.random() < (0.4 if len(people) else 0.75):
            return people
        room = np.array(tile.shape[1::-1], float)
        for _ in range(self.random.integers(1, 4)):
            if (cutout := self._cutout()) is None:
                continue
            walkers = people[(people[:, TRUST] == 1) & (people[:, 3] - people[:, 1] > SHORTEST_SUBJECT)]
            if len(walkers) and self.random.random() < 0.85:
                left, top, right, bottom = self.random.choice(walkers)[WHOLE]
                child = self.random.random() < 0.15 and bottom - top > 2 * SHORTEST_SUBJECT
                height = (bottom - top) * (self.random.uniform(0.45, 0.8) if child else self._between(0.9, 1.5))
                across = (left + right) / 2 + self.random.choice((-1, 1)) * self.random.uniform(0.08, 0.4) * height
                down = max(bottom - height, top - 0.08 * height) + self.random.uniform(0, 0.15) * height
                # A camera that looks down sees the nearer of two people lower in the picture.
                down += self.random.uniform(0, 0.5) * height * (self.random.random() < 0.2)
            else:
                height = self._between(0.8 * SHORTEST_SUBJECT, max(SHORTEST_SUBJECT, 0.6 * room[1]))
                across, down = self.random.random(2) * (room[0], room[1] - 0.7 * height)
            if height > min(LARGEST_ZOOM * len(cutout), 1.5 * room[1]):
                continue
            size = np.array([max(2, round(height * cutout.shape[1] / len(cutout))), round(height)])
            corner = np.array([round(across - size[0] / 2), round(down)])
            if (newcomer := newcomer_at(np.r_[corner, corner + size], people, room)) is not None:
                figure = cv2.resize(cutout, size.tolist())[:, :: self.random.choice((-1, 1))]
                self._paste(tile, cast(Image, figure), corner)
                people = np.vstack([people, newcomer])
        return people

    def _paste(self, tile: Image, figure: Image, corner: Floats) -> None:
        paste(tile, figure, int(corner[0]), int(corner[1]))

    def _obstruct(self, tile: Image, people: Floats) -> None:
        """Put a post or a low obstacle, cut from a picture without people, in front of some walkers."""
        for left, top, right, bottom in people[people[:, TRUST] == 1, WHOLE]:
            height = bottom - top
            if self.random.random() > 0.15 or height < SHORTEST_SUBJECT:
                continue
            scenery = self._pick(self.any_odds)
            if len(scenery.boxes):
                continue
            if self.random.random() < 0.35:
                size = self.random.uniform((0.04, 1.2), (0.13, 2.2)) * height
            else:
                size = self.random.uniform((0.3, 0.3), (1.0, 0.7)) * height
            corner = np.array([self.random.uniform(left, right) - size[0] / 2, bottom + 0.1 * height - size[1]])
            if (covered(people[:, SEEN], np.r_[corner, corner + size]) < 0.65).all():
                width, rows = np.ceil(size).astype(int)
                start = self.random.integers(np.maximum(1, np.array(scenery.image.shape[:2]) - (rows, width)))
                patch = scenery.image[start[0] : start[0] + rows, start[1] : start[1] + width]
                paste(tile, cast(Image, cv2.cvtColor(patch, cv2.COLOR_BGR2BGRA)), round(corner[0]), round(corner[1]))


def _warped(boxes: Floats, linear: Floats, shift: Floats) -> Floats:
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + shift
    # A body is nearer an ellipse than a rectangle, so leaning widens its box only this much.
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    return np.hstack([middles - halves, middles + halves])


def in_view(boxes: Floats, whole: Flags, room: Floats, certainty: Floats | float = 1.0) -> Floats:
    """Rows of `Mosaic.people` for the boxes that show enough of themselves in a tile of size `room`."""
    seen = boxes.clip(0, np.tile(room, 2))
    extent = seen[:, 2:] - seen[:, :2]
    enough = extent.prod(1) > LEAST_VISIBLE * (boxes[:, 2:] - boxes[:, :2]).prod(1)
    trust = np.where(whole, 1, PARTIAL_BOX_TRUST)
    rows = np.c_[np.where(whole[:, None], boxes, seen), seen, trust, np.broadcast_to(certainty, len(boxes))]
    return cast(Floats, rows[enough & (extent.min(1) > 2) & (extent.max(1) > SHORTEST_PERSON)])


def newcomer_at(box: Floats, people: Floats, room: Floats) -> Floats | None:
    """The row for somebody pasted there. None if too little of them would show, or they would hide one of `people`."""
    rows = in_view(box[None].astype(float), np.array([True]), room)
    return rows[0] if len(rows) and (covered(people[:, SEEN], rows[0, SEEN]) < MOST_COVERED).all() else None


def paste(tile: Image, figure: Image, left: int, top: int) -> None:
    """Blend a BGR-and-opacity figure into the tile; what falls outside is lost."""
    figure = figure[max(0, -top) : max(0, len(tile) - top), max(0, -left) : max(0, tile.shape[1] - left)]
    if figure.size:
        left, top = max(0, left), max(0, top)
        behind = tile[top : top + len(figure), left : left + figure.shape[1]]
        opacity = figure[..., 3] / np.float32(255)
        behind[:] = cv2.blendLinear(np.ascontiguousarray(figure[..., :3]), behind, opacity, 1 - opacity)
