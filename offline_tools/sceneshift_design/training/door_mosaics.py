"""Training pictures with a History: near people and people from above, placed as one camera would see them.

Much of each scene is there to keep the network from trusting the changes blindly. Shadows, doors and reflections
move and are nobody; people stand still; a background is stale, or holds somebody who has left.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from sceneshift.values import Floats, Image, Size
from sceneshift.values.history import History, with_changes
from sceneshift_design.training import clutter
from sceneshift_design.training.camera import degrade, relight
from sceneshift_design.training.figures import Figure, Sight
from sceneshift_design.training.mosaics import LEAST_VISIBLE, SHORTEST_PERSON, Mosaic, Mosaics
from sceneshift_design.training.photos import Photo
from sceneshift_design.training.props import any_prop
from sceneshift_design.training.stage import BACKGROUND, EARLIER, NOW, Layer, Stage, turn

DOOR_CANVAS = (256, 192)  # the network splits anybody larger than its pictures were
PHOTO_SCENES = 0.48  # the share that show real people where they were photographed
OF_THINGS = 0.12  # of those, show an outlined thing in a picture of nobody instead
OUTLINES_MOVE = 0.65  # of those that have outlines
CUT_OUTS = 0.45  # of the figures seen from the side, and fewer the more steeply they are seen
WITH_THINGS = 0.7  # the share of the others in which cars, animals or the like move too
DRAWN_THINGS = 0.25  # of those; the rest are cut out of photographs
WITH_WALL = 0.15  # of the scenes with figures
WITH_LUGGAGE = 0.08  # of the people
_STEEPEST_SIGHT = math.radians(78)  # from straight down
_PERSONAL_SPACE = 0.36  # metres between two people's middles
_FIGURES_COMPARED = 150

Steps = list[tuple[Floats, Floats]]  # a figure's warp and chest pixel: now, earlier, and perhaps in the background


@dataclass(frozen=True)
class Mounting:
    """A wide lens that looks down. Places on the ground are metres from the point under it."""

    clearance: float  # metres above people's chests
    focal: float  # pixels in a radian
    nadir: Floats  # where straight down is in the picture, or outside it

    def ground_at(self, pixel: Floats) -> Floats:
        reach = math.dist(pixel, self.nadir) + 1e-6
        return (pixel - self.nadir) / reach * self.clearance * math.tan(min(reach / self.focal, _STEEPEST_SIGHT))

    def sight_of(self, place: Floats) -> Sight:
        return Sight(math.atan2(self.clearance, math.hypot(*place)), math.hypot(self.clearance, *place))

    def pixel_of(self, place: Floats) -> Floats:
        reach = math.hypot(*place) + 1e-9
        return self.nadir + place / reach * self.focal * math.atan2(reach, self.clearance)

    def warp_of(self, figure: Figure, place: Floats) -> Floats:
        """Takes a figure, seen from its chest, to its size and its lean away from the nadir."""
        zoom = self.focal / self.sight_of(place).distance / figure.scale
        return zoom * turn(math.atan2(place[0], -place[1]))


class DoorMosaics(Mosaics):
    def __init__(
        self, photos: list[Photo], figures: Sequence[Figure], random: Generator, size: Size = DOOR_CANVAS
    ) -> None:
        super().__init__(photos, size, random)
        self._room = np.array(size, float)
        largest = [(photo.boxes[:, 2:] - photo.boxes[:, :2]).max(initial=0) for photo in photos]
        self._near_odds = np.cumsum(np.minimum(largest, 160) * [photo.weight**0.5 for photo in photos])
        self._with_things = [photo for photo in photos if photo.outlines and not len(photo.boxes)]
        self._rendered = [figure for figure in figures if figure.sight]
        self._cut_outs = [figure for figure in figures if figure.person and not figure.sight]
        self._things = [figure for figure in figures if not figure.person]
        sights = np.array([figure.sight for figure in self._rendered]).reshape(-1, 2)
        self._sights = np.c_[sights[:, 0], 0.8 / sights[:, 1]]  # about equally visible steps

    def draw(self) -> Mosaic:
        random = self.random
        if random.random() < PHOTO_SCENES:
            photo, warp, people = self._framing(self._room)
            stage = Stage(self._cut(photo, warp, self._room))
            moving = bool(photo.outlines) and random.random() < OUTLINES_MOVE
            known = moving or random.random() < 0.6
            if moving:
                self._move(stage, [outline @ warp[:, :2].T + warp[:, 2] for outline in photo.outlines])
            else:
                # Its changes are made to say nothing of who is there.
                clutter.shake(stage, random, 6 * (random.random() < 0.7))
                if random.random() < 0.8:
                    stage.pictures[BACKGROUND] = self._scenery()
            if random.random() < 0.25:
                clutter.add_thing(stage, self._scenery(), random, in_front=True)
        else:
            stage, known = Stage(clutter.backdrop(self._scenery(), random)), random.random() < 0.85
            self._act(stage)
            people = stage.people()
        width, height = self.size
        pictures = relight(random, stage.pictures.reshape(-1, width, 3))
        pictures = clutter.expose(pictures, random) if random.random() < 0.3 else pictures
        history = History(*degrade(random, pictures).reshape(3, height, width, 3))
        return Mosaic(with_changes(history.now, history if known else None), people.astype(np.float32))

    def _view(self, room: Floats) -> tuple[Photo, float, Floats, float]:
        """Around somebody at any size, and often so near that only their head and shoulders fit."""
        random = self.random
        if self._with_things and random.random() < OF_THINGS:
            photo = self._with_things[random.integers(len(self._with_things))]
            boxes = np.array([[*outline.min(0), *outline.max(0)] for outline in photo.outlines])
        else:
            photo = self._pick(self._near_odds)
            boxes = photo.boxes
        box = boxes[self._index(np.cumsum((boxes[:, 2:] - boxes[:, :2]).max(1) ** 2 + 1e-9))]
        length = self._between(28, 100) if random.random() < 0.2 else self._between(80, 260)
        size = np.array(photo.image.shape[1::-1])
        zoom = max(min(length / max(*(box[2:] - box[:2]), 1), 2.2), 0.9 * max(room / size))
        centre = box[:2] + (box[2:] - box[:2]) * (0.5, 0.3) + random.uniform(-0.35, 0.35, 2) * room / zoom
        slack = np.abs(size - room / zoom) / 2
        # A box cannot be turned without growing loose, except by right angles.
        angle = (random.integers(4) * math.pi / 2 + random.normal(0, 0.3)) * (random.random() < 0.55)
        return photo, zoom, centre.clip(size / 2 - slack, size / 2 + slack), angle

    def _people_in(self, photo: Photo, boxes: Floats, room: Floats, *, turned: bool) -> Floats:
        """Boxes hold what is inside the picture. A sliver at its edge is neither somebody nor nobody."""
        seen = boxes.clip(0, np.tile(room, 2))
        extent = seen[:, 2:] - seen[:, :2]
        enough = extent.prod(1) > LEAST_VISIBLE * np.minimum((boxes[:, 2:] - boxes[:, :2]).prod(1), room.prod())
        trust = (enough & (extent.max(1) > 1.5 * SHORTEST_PERSON)) * (0.5 if turned else 0.8)
        return cast(Floats, np.c_[seen, seen, trust, np.broadcast_to(photo.certainty, len(boxes))][extent.min(1) > 2])

    def _move(self, stage: Stage, outlines: list[Floats]) -> None:
        """A pasted figure has a seam and a light of its own, which a long training learns. These people have none."""
        random, behind = self.random, clutter.backdrop(self._scenery(), self.random)
        # Clothes are often about as bright as the floor, so what they hid is partly like them.
        likeness = random.uniform(0, 0.6)
        behind = cast(
            Image, cv2.addWeighted(behind, 1 - likeness, cv2.blur(stage.pictures[NOW], (25, 25)), likeness, 0)
        )
        for outline in outlines:
            if random.random() < 0.92:  # the rest have stood long enough to be background
                stride = np.ptp(outline, axis=0).max() * self._between(0.005, 0.15) * (random.random() < 0.85)
                stage.set_moving(outline, turn(random.uniform(0, 2 * math.pi))[0] * stride, behind)
        clutter.age_background(stage, self._scenery, random)
        if random.random() < 0.15:
            clutter.sway(stage, random)
        clutter.shake(stage, random, 1.5 * (random.random() < 0.3))

    def _scenery(self) -> Image:
        random = self.random
        if self.lookalikes and random.random() < 0.3:
            lookalike = self.lookalikes[self._index(self.lookalike_odds)]
            photo, zoom, angle = lookalike.photo, lookalike.zoom * self._between(0.8, 1.25), random.normal(0, 0.15)
            centre = (lookalike.box[:2] + lookalike.box[2:]) / 2 + random.uniform(-0.3, 0.3, 2) * self._room / zoom
        else:
            photo, zoom = self._pick(self.scenery_odds), self._between(0.5, 1.8)
            centre, angle = random.uniform(0.25, 0.75, 2) * photo.image.shape[1::-1], random.vonmises(0, 0.5)
        linear = zoom * turn(angle)
        warp = np.c_[linear, self._room / 2 - linear @ centre]
        return cast(Image, cv2.warpAffine(photo.image, warp, self.size, borderMode=cv2.BORDER_REFLECT))

    def _mounting(self) -> Mounting:
        random = self.random
        focal, tilt = (
            self._between(75, 290),
            random.uniform(0, 0.3) if random.random() < 0.45 else random.uniform(0.3, 1),
        )
        roll = random.normal(0, 0.15) if tilt > 0.3 and random.random() < 0.75 else random.uniform(0, 2 * math.pi)
        return Mounting(
            0.8 * math.exp(1.9 * random.random() ** 1.7), focal, self._room / 2 + turn(roll) @ (0, tilt * focal)
        )

    def _places(self, mounting: Mounting) -> list[Floats]:
        """The furthest first. People come in queues and pairs."""
        random, places = self.random, list[Floats]()
        for _ in range(random.choice((0, 1, 2, 4, 6, 9), p=(0.04, 0.1, 0.18, 0.23, 0.25, 0.2))):
            if places and random.random() < 0.5:
                beside = places[random.integers(len(places))]
                place = beside + turn(random.uniform(0, 2 * math.pi))[0] * random.uniform(0.4, 0.85)
            else:
                place = mounting.ground_at(random.uniform(-0.02, 1.02, 2) * self._room)
            if all(math.dist(place, other) > _PERSONAL_SPACE for other in places):
                places.append(place)
        return sorted(places, key=lambda place: -math.hypot(*place))

    def _place_outside(self, mounting: Mounting) -> Floats:
        """Just past an edge. A whole shadow with no owner would teach that people in dark clothes are nobody."""
        random, shares = self.random, self.random.random(2)
        shares[random.integers(2)] = 0.5 + random.choice((-1, 1)) * random.uniform(0.55, 0.8)
        return mounting.ground_at(shares * self._room)

    def _figure_for(self, sight: Sight) -> Figure:
        random = self.random
        if not self._rendered or (self._cut_outs and random.random() < CUT_OUTS * math.cos(sight.elevation)):
            return self._cut_outs[random.integers(len(self._cut_outs))]
        tried = random.integers(len(self._rendered), size=_FIGURES_COMPARED)
        unlike = np.abs(self._sights[tried] - (sight.elevation, 0.8 / sight.distance)).sum(1)
        return self._rendered[int(tried[unlike.argmin()])]

    def _layer(self, figure: Figure, linear: Floats, pixel: Floats) -> Layer:
        return Layer(figure.image, linear, pixel - linear @ figure.chest, self.size[::-1])

    def _act(self, stage: Stage) -> None:
        random, mounting = self.random, self._mounting()
        if walled := random.random() < WITH_WALL:
            stage.walled = clutter.doorway(stage.shape, random)
        clutter.age_background(stage, self._scenery, random)
        for _ in range(random.integers(1, 4) * (random.random() < 0.4)):
            clutter.add_thing(stage, self._scenery(), random, in_front=False)
        for place in self._places(mounting)[:3] * (random.random() < 0.25):  # people who have left
            figure = self._figure_for(mounting.sight_of(place))
            if (layer := self._layer(figure, mounting.warp_of(figure, place), mounting.pixel_of(place))).shows:
                layer.paint(stage.pictures[BACKGROUND], min(random.uniform(0.4, 1.6), 1))
        if random.random() < 0.15:
            clutter.sway(stage, random)
        things = [self._moving_thing() for _ in range(random.integers(1, 5) * (random.random() < WITH_THINGS))]
        poses = [self._poses(mounting, place) for place in self._places(mounting)]
        # A shadow comes in ahead of its owner, and is then all that there is to see.
        unseen = [self._poses(mounting, self._place_outside(mounting)) for _ in range(random.integers(5))]
        self._mark_floor(stage, poses + unseen + things)
        for thing, steps in things:
            gain = self._between(0.35, 1.4)
            for moment, layer in self._layers(thing, steps):
                layer.paint(stage.pictures[moment], gain=gain)
        for _, steps in poses * bool(self._things):
            if random.random() < WITH_LUGGAGE:
                self._add_luggage(stage, steps)
        light = self._between(0.2, 0.7) if random.random() < 0.2 else self._between(0.7, 1.4)
        for figure, steps in poses:
            gain, settled = light * self._between(0.7, 1.4), random.random() < 0.3 and steps[0] is steps[1]
            for moment, layer in self._layers(figure, [*steps, *steps[:settled]]):
                layer.paint(stage.pictures[moment], gain=gain)
                if moment == NOW:
                    area = np.count_nonzero(figure.image[::4, ::4, 3]) * 16 * abs(np.linalg.det(steps[0][0]))
                    stage.add_person(layer, area, exact=figure.sight is not None)
        if walled:
            wall = clutter.backdrop(self._scenery(), random)
            for picture in stage.pictures:
                cv2.copyTo(wall, stage.walled, picture)
        for _ in range(random.integers(1, 3) * (random.random() < 0.35)):
            clutter.add_thing(stage, self._scenery(), random, in_front=True)
        clutter.add_weather_and_captions(stage, random)
        clutter.shake(stage, random, 1.5 * (random.random() < 0.2))

    def _layers(self, figure: Figure, steps: Steps) -> Iterator[tuple[int, Layer]]:
        """Smeared by its motion. Things are smeared and cast shadows as people do, or those would tell them apart."""
        smear = (1 + np.abs(steps[0][1] - steps[1][1]) * self.random.uniform(0, 0.4)).astype(int).clip(1, 9)
        for moment, step in zip((NOW, EARLIER, BACKGROUND), steps, strict=False):
            if (layer := self._layer(figure, *step)).shows:
                if smear.max() > 1:
                    layer.blur(*smear.tolist())
                yield moment, layer

    def _moving_thing(self) -> tuple[Figure, Steps]:
        """It passes by, or sways about a place where the background has it too."""
        random, drawn = self.random, not self._things or self.random.random() < DRAWN_THINGS
        thing = any_prop(random, self._scenery()) if drawn else self._things[random.integers(len(self._things))]
        stretch = np.diag([random.choice((-1, 1)) * self._between(0.8, 1.3), 1]) * self._between(16, 170)
        linear = turn(random.vonmises(0, 30 if random.random() < 0.7 else 1)) @ stretch / thing.scale
        pixel, reach = random.random(2) * self._room, self._between(1, 14)
        return thing, [(linear, pixel + random.normal(0, reach, 2)) for _ in range(2 + (random.random() < 0.25))]

    def _add_luggage(self, stage: Stage, steps: Steps) -> None:
        """It goes beside its owner, at their pace."""
        random = self.random
        thing, side = self._things[random.integers(len(self._things))], self._between(15, 60)
        linear, offset = side * turn(random.uniform(0, 2 * math.pi)) / thing.scale, random.normal(0, 0.7 * side, 2)
        gain = self._between(0.25, 1.2)
        for moment, (_, pixel) in zip((NOW, EARLIER), steps, strict=True):
            if (layer := self._layer(thing, linear, pixel + offset)).shows:
                layer.paint(stage.pictures[moment], gain=gain)

    def _poses(self, mounting: Mounting, place: Floats) -> tuple[Figure, Steps]:
        """Somebody there, now and earlier."""
        random, sight = self.random, mounting.sight_of(place)
        figure = self._figure_for(sight)
        squash = 1 if figure.sight else 1 - random.uniform(0, 0.45) * math.sin(sight.elevation)
        build = np.diag([random.choice((-1, 1)) * self._between(0.88, 1.2), squash * self._between(0.9, 1.1)])
        build = turn(random.normal(0, 0.1)) @ build
        now = mounting.warp_of(figure, place) @ build, mounting.pixel_of(place)
        if random.random() < 0.2:
            return figure, [now, now]
        stride = self._between(0.01, 0.08) if random.random() < 0.3 else self._between(0.06, 0.4)
        before = place + turn(random.uniform(0, 2 * math.pi))[0] * stride
        sway = np.eye(2) + random.normal(0, min(0.5 * stride, 0.06), (2, 2))
        return figure, [now, (now[0] @ sway, mounting.pixel_of(before))]

    def _mark_floor(self, stage: Stage, poses: list[tuple[Figure, Steps]]) -> None:
        """Shadows or reflections, which begin at the feet."""
        random, kind = self.random, self.random.random()
        if kind > 0.7:
            return
        sun = turn(random.uniform(0, 2 * math.pi)) @ np.diag([1, self._between(0.6, 2.2)])
        sun *= self._between(0.8, 1.7)  # a lamp's shadow is larger than its owner
        cover, softness = random.uniform(0.1, 0.7), int(self._between(1.5, 40))
        for figure, steps in poses:
            feet = np.array([figure.chest[0], 0.92 * len(figure.image)])
            for moment, (linear, pixel) in enumerate(steps):
                cast_ = linear @ np.diag([1, -1]) if kind < 0.12 else sun * abs(np.linalg.det(linear)) ** 0.5
                layer = Layer(figure.image, cast_, pixel + linear @ (feet - figure.chest) - cast_ @ feet, stage.shape)
                if layer.shows:
                    layer.blur(softness, softness)
                    layer.paint(stage.pictures[moment], cover, gain=float(kind < 0.12))
