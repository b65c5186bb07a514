import cv2
import numpy as np
import pytest

from sceneshift.scene.background import Background
from sceneshift.values import Frame
from sceneshift.values.history import History, smoothed, with_changes
from tests.support.scenes import room

SIZE, FPS = (160, 120), 5
ROOM = room(SIZE)
PLACE = np.array([[60.0, 40, 30, 50]])


def with_figure(left=60):
    return cv2.rectangle(ROOM.copy(), (left, 40), (left + 29, 89), (10, 10, 10), cv2.FILLED)


def watch(background, picture_at, start, stop):
    for index in range(round(start * FPS), round(stop * FPS)):
        history = background.history(Frame(index + 1, index / FPS, 0, SIZE, picture_at(index / FPS)))
    return history


def strange_share(history):
    """Of the figure's place."""
    return (cv2.absdiff(history.now, history.background).max(2)[45:85, 65:85] > 20).mean()


def test_a_first_frame_has_no_history_and_neither_has_one_of_a_new_size():
    background = Background()
    assert watch(background, lambda _: ROOM, 0, 0.2) is None
    assert watch(background, lambda _: ROOM, 0.2, 0.4) is not None
    assert background.history(Frame(3, 0.4, 0, (80, 60), room((80, 60)))) is None


def test_somebody_who_stands_for_ten_minutes_is_not_learnt():
    background = Background()
    watch(background, lambda _: ROOM, 0, 2)
    background.people, standing = PLACE, with_figure()
    assert strange_share(watch(background, lambda _: standing, 2, 602)) == 1


def test_a_door_that_is_left_open_is_learnt_within_seconds():
    background = Background()
    watch(background, lambda _: ROOM, 0, 2)
    assert strange_share(watch(background, lambda _: with_figure(), 2, 3)) > 0.9
    assert strange_share(watch(background, lambda _: with_figure(), 3, 9)) == 0


def test_somebody_in_the_first_frame_leaves_no_lasting_mark():
    history = watch(Background(), lambda time: with_figure() if time < 1 else ROOM, 0, 7)
    assert strange_share(history) == 0


def test_a_change_of_exposure_is_no_change():
    history = watch(Background(), lambda time: ROOM if time < 2 else cv2.convertScaleAbs(ROOM, alpha=0.7), 0, 2.2)
    assert cv2.absdiff(history.now, history.background).mean() < 4


def test_a_history_stays_as_it_was_while_the_background_learns_on():
    background = Background()
    history = watch(background, lambda time: with_figure(round(20 * time)), 0, 2)
    copy = [picture.copy() for picture in history]
    watch(background, lambda time: with_figure(round(20 * time)), 2, 6)
    np.testing.assert_equal(list(history), copy)


@pytest.mark.parametrize(("earlier", "moved"), [(ROOM, True), (with_figure(), False)])
def test_the_network_is_told_apart_what_is_new_what_moves_and_what_is_unknown(earlier, moved):
    pixels = with_changes(with_figure(), History(with_figure(), earlier, ROOM))
    (new, moving), unchanged = pixels[65, 75, 3:], pixels[5, 5, 3]
    assert new > unchanged > 0
    assert (moving > unchanged) == moved
    assert not with_changes(ROOM, None)[..., 3:].any()


def test_smoothing_keeps_an_outline_and_removes_specks():
    clean = cv2.rectangle(np.full_like(ROOM, 140), (60, 0), (89, 119), (10, 10, 10), cv2.FILLED)
    specked = clean.copy()
    specked[2::5, 2::5] = 255
    np.testing.assert_array_equal(smoothed(specked), clean)
