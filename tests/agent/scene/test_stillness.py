import cv2
import numpy as np
import pytest

from sceneshift.scene.stillness import Stillness
from sceneshift.values.thumbnails import thumbnail
from tests.support.scenes import Walker, background, draw

FPS, SECONDS = 10, 20
TOP_HALF = [(0, 0), (1, 0), (1, 0.5), (0, 0.5)]


def detected_times(paint, masks=()):
    """When the detector runs, if it never finds anybody."""
    stillness, times = Stillness(), []
    stillness.ignore(masks)
    for time in np.arange(SECONDS * FPS) / FPS:
        paint(image := background(), time)
        if not stillness.spares_detector(time, thumbnail(image)):
            times.append(round(time, 1))
    return times


def clock(image, time, decimals=0):
    image[5:35, 5:300] = 0
    seconds = int((time + 48) * 10**decimals) / 10**decimals
    cv2.putText(image, f"2026-01-01 12:00:{seconds:.{decimals}f}", (8, 28), 0, 0.7, (255, 255, 255), 2)


def screen(image, time):
    image[:170] = 60 + 120 * (round(time * FPS) % 2)


@pytest.mark.parametrize(("decimals", "more"), [(0, 3), (1, 12)])
def test_a_clock_in_the_picture_does_not_prevent_idling(decimals, more):
    empty = detected_times(lambda *_: None)
    assert len(empty) == 40
    assert len(detected_times(lambda image, time: clock(image, time, decimals))) <= len(empty) + more


def test_a_large_flickering_area_keeps_the_detector_awake_unless_it_is_masked():
    assert len(detected_times(screen)) == SECONDS * FPS
    assert detected_times(screen, [TOP_HALF]) == detected_times(lambda *_: None)


def test_beside_a_clock_somebody_whom_the_detector_misses_still_keeps_it_awake():
    def paint(image, time):
        clock(image, time)
        if time > 10.25:
            draw(image, Walker(-250, 300, 80, 30), time)

    assert [time for time in detected_times(paint) if time > 10.25] == [n / FPS for n in range(103, 200)]
