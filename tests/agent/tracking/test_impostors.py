"""Snow, reflections, runners and dummies, as boxes and thumbnails."""

import numpy as np
import pytest

from sceneshift.tracking.flow import Glimpse
from sceneshift.tracking.tracker import Tracker
from sceneshift.values import Detections

SIZE, THRESHOLD = (1280, 640), 0.4
DUMMY, NEIGHBOUR = (600, 200, 80, 200), (660, 200, 80, 200)
WALL = np.random.default_rng(0).integers(90, 110, (64, 128), np.uint8)


class Camera:
    def __init__(self, fps):
        self.tracker, self.fps, self.frames = Tracker(), fps, 0

    def shows(self, boxes_at, seconds, picture_at=lambda _: None, score=0.8):
        """The tracks of each frame."""
        frames = []
        for _ in range(round(seconds * self.fps)):
            time, self.frames = self.frames / self.fps, self.frames + 1
            boxes = np.reshape(boxes_at(time), (-1, 4)).astype(float)
            found = Detections(boxes, np.full(len(boxes), score), None)
            frames.append(self.tracker.update(time, SIZE, found, THRESHOLD, glimpse=Glimpse(picture_at(time))))
        return frames


def ids(frames):
    return {track.id for tracks in frames for track in tracks}


def walker(time, top=200):
    return (20 + 120 * time, top, 80, 200)


def flakes(time):
    random = np.random.default_rng(round(100 * time))
    return [(*random.uniform((0, 0), (1200, 600)), 12, 30) for _ in range(2)]


def figures(*boxes, lean=0, light=1.0):
    picture = WALL.copy()
    for left, top, width, height in np.array(boxes, int).reshape(-1, 4) // 10:
        picture[top : top + height, left + 2 + lean : left + width - 2 + lean] = 200
    return (light * picture).astype(np.uint8)


def test_flakes_are_no_visitors_but_somebody_who_walks_through_them_is():
    camera = Camera(7)
    camera.shows(flakes, 5)
    assert not ids(camera.shows(flakes, 10))
    frames = camera.shows(lambda time: [walker(time - 15), *flakes(time)], 5)
    assert len(ids(frames)) == 1
    assert all(frames[5:])


def test_a_post_that_snow_lifts_over_the_threshold_is_no_visitor():
    camera = Camera(7)
    camera.shows(flakes, 5, score=0.45)
    assert not ids(camera.shows(lambda time: [DUMMY, *flakes(time)], 3, score=0.45))


def test_in_snow_no_flake_takes_the_id_of_somebody_who_has_gone():
    camera = Camera(7)
    camera.shows(flakes, 5)
    assert ids(camera.shows(lambda time: [DUMMY, *flakes(time)], 1))
    camera.shows(flakes, 2)
    assert not ids(camera.shows(lambda _: [(650, 180, 80, 200)], 0.15))


def test_newcomers_are_believed_at_first_sight_again_when_the_snow_has_stopped():
    camera = Camera(7)
    camera.shows(flakes, 5)
    camera.shows(lambda _: [], 40)
    assert camera.shows(lambda _: [DUMMY], 0.15)[0]


@pytest.mark.parametrize(("top", "height"), [(400, 200), (410, 150), (200, 390)])
def test_a_reflection_is_nobody_whether_boxed_alone_or_with_its_person(top, height):
    frames = Camera(7).shows(lambda time: [walker(time), (20 + 120 * time, top, 80, height)], 3)
    assert ids(frames) == {1}
    assert frames[-1][0].box[1::2] == pytest.approx((200, 200), abs=5)


def test_somebody_who_was_first_boxed_with_their_reflection_gets_no_second_track():
    frames = Camera(7).shows(
        lambda time: [(20 + 120 * time, 200, 130, 390), *[(45 + 120 * time, 200, 80, 200)] * (time > 1)], 3
    )
    assert ids(frames) == {1}


def test_somebody_nearer_who_walks_in_line_with_another_is_no_reflection():
    assert len(ids(Camera(7).shows(lambda time: [walker(time), (5 + 120 * time, 370, 110, 265)], 3))) == 2


def test_once_runners_have_been_seen_each_keeps_one_id_at_five_frames_a_second():
    def runner(time):
        lap = time % 2
        pace = min(100 + 20 * (time - lap), 420)
        return [(50 + pace * lap, 50 + 130 * (time // 2 % 4), 36, 100)] if lap < 1.7 else []

    camera = Camera(5)
    camera.shows(runner, 24)
    frames = camera.shows(runner, 8)
    assert len(ids(frames)) == 4
    assert sum(map(bool, frames)) == 4 * 9


@pytest.mark.parametrize("dummies", [[DUMMY], [DUMMY, NEIGHBOUR]])
def test_dummies_end_after_a_minute_and_let_the_detector_rest(dummies):
    camera = Camera(2)
    frames = camera.shows(lambda _: dummies, 65, lambda _: figures(*dummies))
    assert all(frames[:110])
    assert not frames[-1]
    assert camera.tracker.empty
    assert set(camera.tracker.take_ended()) == ids(frames)


@pytest.fixture
def shop():
    camera = Camera(4)
    camera.shows(lambda _: [DUMMY], 65, lambda _: figures(DUMMY))
    return camera


def test_a_dummy_stays_one_behind_passers_by_whom_the_detector_missed_and_under_another_lamp(shop):
    def picture(time):
        return figures(DUMMY, *[(570, 200, 80, 200)] * (time % 10 < 2), light=0.7 if time > 90 else 1)

    assert not ids(shop.shows(lambda _: [DUMMY], 60, picture))


def test_somebody_who_passes_before_a_dummy_keeps_their_id(shop):
    frames = shop.shows(lambda time: [DUMMY, walker(time - 65, 215)], 9, lambda _: figures(DUMMY))
    assert len(ids(frames)) == 1
    assert frames[-1][0].box[0] > 1000


def test_somebody_who_was_taken_for_a_dummy_is_back_as_they_walk_away(shop):
    frames = shop.shows(lambda time: [(600 + 60 * (time - 65), 200, 80, 200)], 2, lambda _: figures())
    assert all(frames[-4:])


def test_somebody_who_was_there_from_the_start_and_shifts_now_and_then_stays():
    assert all(Camera(1).shows(lambda _: [DUMMY], 400, lambda time: figures(DUMMY, lean=int(time // 45 % 2))))


@pytest.mark.slow
def test_somebody_who_came_in_may_sit_without_a_stir_for_an_hour():
    camera = Camera(1)
    camera.shows(lambda _: [], 2, lambda _: figures())
    frames = camera.shows(lambda _: [DUMMY], 3620, lambda _: figures(DUMMY))
    assert all(frames[:3590])
    assert not frames[-1]
