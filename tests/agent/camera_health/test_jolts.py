import cv2
import numpy as np

from sceneshift.camera_health.jolts import Jolts
from sceneshift.values.thumbnails import THUMBNAIL_SIZE


def test_a_crowd_on_a_plain_floor_is_no_jolt():
    random, jolts, said = np.random.default_rng(0), Jolts(), set()
    places, paces = random.random((70, 2)) * THUMBNAIL_SIZE, random.normal(0, 3, (70, 2))
    for time in np.arange(0, 12, 0.1):
        floor = np.full((4 * THUMBNAIL_SIZE[1], 4 * THUMBNAIL_SIZE[0]), 220, np.uint8)
        for place in 4 * ((places + paces * max(time - 3, 0)) % THUMBNAIL_SIZE):
            cv2.ellipse(floor, place.astype(int).tolist(), (5, 14), 0, 0, 360, 40, -1)
        said.add(jolts.update(time, cv2.resize(floor, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)))
    assert said == {"steady"}


def texture(seed):
    grains = np.random.default_rng(seed).integers(30, 220, (12, 40), np.uint8)
    return cv2.resize(grains, (2 * THUMBNAIL_SIZE[0], THUMBNAIL_SIZE[1]), interpolation=cv2.INTER_CUBIC)


def doorway(time):
    """From 3 s on, coats come by degrees to fill the picture, and each goes its own way."""
    picture, (width, height) = texture(0)[:, : THUMBNAIL_SIZE[0]].copy(), THUMBNAIL_SIZE
    for lane, left in enumerate(range(0, width, 16)):
        walked = max(round((time - 3 - 0.1 * lane) * (30 + 9 * (lane % 3))), 0)
        coat = np.roll(texture(1 + lane), (walked * (-1) ** lane, walked * (lane % 3 - 1)), (0, 1))
        rows = slice(max(height - walked, 0), height) if lane % 2 else slice(walked)
        picture[rows, left : left + 16] = coat[rows, :16]
    return picture


def test_near_people_who_fill_the_picture_are_no_jolt():
    jolts = Jolts()
    assert {jolts.update(time, doorway(time)) for time in np.arange(0, 12, 0.08)} == {"steady"}


def test_a_blow_too_hard_for_the_flow_is_still_a_jolt():
    jolts = Jolts()
    pictures = [(time, texture(0)[:, 40 * int(time > 3) :][:, : THUMBNAIL_SIZE[0]]) for time in np.arange(0, 6, 0.08)]
    said = [jolts.update(time, np.ascontiguousarray(picture)) for time, picture in pictures]
    assert list(dict.fromkeys(said)) == ["steady", "jolted", "shifted"]


def test_a_camera_that_repeats_frames_makes_no_jolt_of_near_people():
    jolts = Jolts()
    assert {jolts.update(0.04 * frame, doorway(0.08 * (frame // 2))) for frame in range(300)} == {"steady"}
