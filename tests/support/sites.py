"""Drawn footage of several cameras, and of one by day and in infrared."""

import cv2
import numpy as np

from tests.support.scenes import SIZE, Walker, from_above, picture, visitors_place, write_sequence

WALKERS = (Walker(60, 330, 170, 30), Walker(420, 250, 130, -25, (140, 80, 30)))


def by_day(time, seed=0):
    return cv2.multiply(picture(time, WALKERS, seed=seed), (0.75, 0.95, 1.1, 0))


def in_infrared(time):
    return cv2.cvtColor(cv2.cvtColor(by_day(time), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def elsewhere(time):
    """Another camera, whose people the bundled detectors cannot see: they are drawn as striped slabs."""
    scene = cv2.multiply(picture(time, (), seed=5), (1.2, 0.8, 0.5, 0))
    for walker in WALKERS:
        left, top, width, height = np.rint(walker.box(time)).astype(int).tolist()
        cv2.rectangle(scene, (left, top, width, height), (30, 230, 230), cv2.FILLED)
        cv2.line(scene, (left, top), (left + width, top + height), (200, 0, 200), 5)
    return scene


def write_shots(folder, *shots, frames=90, fps=10):
    """A labelled sequence with a cut between the shots. Each is a function from the time to a picture."""
    write_sequence(folder, frames, fps, WALKERS)
    writer = cv2.VideoWriter(str(folder / "video.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), fps, SIZE)
    rows = [row.split(",") for row in (folder / "gt/gt.txt").read_text().splitlines()]
    lines = []
    for number, shot in enumerate(shots):
        for index in range(frames):
            writer.write(shot(index / fps))
        lines += [",".join([str(int(f) + number * frames), str(int(i) + 2 * number), *rest]) for f, i, *rest in rows]
    writer.release()
    (folder / "gt/gt.txt").write_text("\n".join(lines))
    return folder


def write_doorway(folder, frames=150, fps=10):
    """`from_above` as a labelled sequence."""
    write_shots(folder, from_above, frames=frames, fps=fps)
    rows = []
    for index in range(frames):
        x, y = visitors_place(number := round((index / fps - 2) / 3), index / fps)
        if 0 < y < SIZE[1]:
            rows.append(f"{index + 1},{number + 1},{x - 78},{y - 55:.1f},158,112,1,1,1\n")
    (folder / "gt/gt.txt").write_text("".join(rows))
    return folder
