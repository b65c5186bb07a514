"""Drawn people, lifelike enough for the bundled detectors, so that tests need nobody's footage."""

from dataclasses import dataclass

import cv2
import numpy as np

SIZE = (480, 360)


@dataclass(frozen=True)
class Walker:
    x: float  # of the centre, at time 0
    feet: float
    height: float
    speed: float = 0.0  # pixels a second, to the right
    shirt: tuple = (40, 40, 150)

    def box(self, time):
        return (
            self.x + self.speed * time - 0.18 * self.height,
            self.feet - self.height,
            0.36 * self.height,
            self.height,
        )


TWO_WALKERS = (Walker(90, 330, 170, 35), Walker(400, 250, 130, -25, (140, 80, 30)))


def background(size=SIZE, seed=0):
    noise = np.random.default_rng(seed).integers(140, 190, (9, 12, 1), np.uint8).repeat(3, 2)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def room(size=SIZE, seed=0):
    """Furniture with sharp edges, which `background` lacks."""
    rng, image = np.random.default_rng(seed), background(size, seed)
    for box, shade in zip(rng.random((90, 4)), rng.integers(40, 230, 90).tolist(), strict=True):
        left, top, width, height = box * np.tile(size, 2) * (1, 1, 0.15, 0.15)
        cv2.rectangle(image, (int(left), int(top), int(width) + 4, int(height) + 4), (shade,) * 3, cv2.FILLED)
    return image


def draw(image, walker, time):
    centre, top, height = walker.x + walker.speed * time, walker.feet - walker.height, walker.height
    swing = 0.03 * np.sin(6 * time) if walker.speed else 0
    skin, trousers, dark = (120, 150, 205), (70, 45, 30), (25, 25, 30)
    sleeve = tuple(0.75 * part for part in walker.shirt)

    def limb(points, width, colour):
        path = np.array([(centre + x * height, top + y * height) for x, y in points])
        cv2.polylines(
            image, [(16 * path).astype(np.int32)], False, colour, max(1, round(width * height)), cv2.LINE_AA, 4
        )

    for side in (-1, 1):
        foot = side * (0.08 + swing)
        limb([(side * 0.048, 0.52), (side * 0.062, 0.73), (foot, 0.95)], 0.078, trousers)
        limb([(foot, 0.98), (foot + side * 0.03, 0.98)], 0.04, dark)
    limb([(0, 0.1), (0, 0.18)], 0.045, skin)
    limb([(-0.04, 0.22), (-0.03, 0.46), (0.03, 0.46), (0.04, 0.22), (-0.04, 0.22)], 0.115, walker.shirt)
    for side in (-1, 1):
        limb([(side * 0.1, 0.2), (side * 0.135, 0.35), (side * 0.145, 0.47)], 0.052, sleeve)
        limb([(side * 0.146, 0.5), (side * 0.146, 0.52)], 0.038, skin)
    limb([(0, 0.05), (0, 0.06)], 0.1, dark)
    limb([(0, 0.075), (0, 0.1)], 0.076, skin)


def picture(time=0.0, walkers=TWO_WALKERS, size=SIZE, seed=0):
    image = background(size, seed)
    for walker in sorted(walkers, key=lambda walker: walker.feet):
        draw(image, walker, time)
    return cv2.GaussianBlur(image, (3, 3), 0)


def visitors_place(number, time, size=SIZE):
    return np.array([(0.4 + 0.2 * (number % 2)) * size[0], size[1] * (0.5 + 260 / 360 * (time - 3 * number - 2))])


def from_above(time, size=SIZE):
    """A doorway at arm's length. Somebody walks down the picture every 3 s, and crosses its middle at 2, 5, 8 s…"""
    image, unit = background(size), size[1] / 360
    for number in range(max(int(time / 3) - 1, 0), int(time / 3) + 1):
        centre = visitors_place(number, time, size)
        coat, swing = TWO_WALKERS[number % 2].shirt, 22 * np.sin(7 * time)
        sleeve = tuple(0.7 * part for part in coat)
        for offset, axes, colour in (
            ((-20, 1.8 * swing), (14, 34), (70, 45, 30)),
            ((20, -1.8 * swing), (14, 34), (70, 45, 30)),
            ((-62, -swing), (17, 32), sleeve),
            ((62, swing), (17, 32), sleeve),
            ((0, 0), (66, 36), coat),
            ((0, 16), (23, 27), (120, 150, 205)),
            ((0, 6), (27, 31), (25, 25, 30)),
        ):
            middle, axes = np.rint([centre + np.multiply(offset, unit), np.multiply(axes, unit)]).astype(int).tolist()
            cv2.ellipse(image, middle, axes, 0, 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (3, 3), 0)


def write_video(path, frames=60, fps=15, walkers=TWO_WALKERS, size=SIZE, seed=0):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, size)
    for index in range(frames):
        writer.write(picture(index / fps, walkers, size, seed))
    writer.release()
    return path


def write_sequence(folder, frames=60, fps=15, walkers=TWO_WALKERS, size=SIZE, seed=0):
    """A MOTChallenge sequence with one video."""
    (folder / "gt").mkdir(parents=True)
    write_video(folder / "video.mp4", frames, fps, walkers, size, seed)
    rows = []
    for index in range(frames):
        for person, walker in enumerate(walkers, 1):
            left, top, width, height = walker.box(index / fps)
            rows.append(f"{index + 1},{person},{left + 1:.1f},{top + 1:.1f},{width:.1f},{height:.1f},1,1,1\n")
    (folder / "gt/gt.txt").write_text("".join(rows))
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nname={folder.name}\nframeRate={fps}\nseqLength={frames}\nimWidth={size[0]}\nimHeight={size[1]}\n"
    )
    return folder
