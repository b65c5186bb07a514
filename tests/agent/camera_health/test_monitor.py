import cv2
import numpy as np
import pytest

from benchmarks.camera_faults import FAULTS, HARMLESS, SIZE, warped
from sceneshift.camera_health.monitor import HealthMonitor
from sceneshift.values import Frame, Track
from sceneshift.values.thumbnails import THUMBNAIL_SIZE
from tests.support.scenes import background, room

ROOM, ELSEWHERE = (room(SIZE, seed)[..., 0].astype(np.float32) for seed in (0, 1))
NOISE = np.random.default_rng(0).normal(0, 2, (7, *SIZE[::-1]))


class Camera:
    def __init__(self, **settings):
        self.monitor, self.number, self.time = HealthMonitor(**settings), 0, 1000.0

    def shows(self, picture, seconds, *, tracks=(), noise=1, step=0.5):
        """`picture` may be a function of the seconds since this call. Returns each frame's condition."""
        conditions = []
        for elapsed in np.arange(0, seconds, step):
            self.number, self.time = self.number + 1, self.time + step
            image = (picture(elapsed) if callable(picture) else picture) + noise * NOISE[self.number % 7]
            small = cv2.resize(image.clip(0, 255).astype(np.uint8), THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
            conditions.append(self.monitor.update(Frame(self.number, self.time, 0, SIZE, small), tracks, small.copy))
        return conditions

    def faults(self, *arguments, **options):
        """In order, without repeats."""
        return list(dict.fromkeys(condition.fault for condition in self.shows(*arguments, **options)))


@pytest.fixture
def camera():
    camera = Camera()
    assert camera.faults(ROOM, 6) == [None]
    return camera


def with_clock(seconds):
    return cv2.putText(ROOM.copy(), f"2026-03-01 12:00:{seconds:02.0f}", (4, 12), cv2.FONT_HERSHEY_PLAIN, 0.8, 255)


def panning(seconds):
    return warped(ROOM, across=0.02 * seconds)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_within_30_seconds_and_ends_with_its_cause(camera, name):
    fault, change = FAULTS[name]
    assert camera.faults(change(ROOM, 0), 30) == [None, fault]
    [last] = camera.shows(change(ROOM, 0), 0.5)
    assert (last.blind, last.seconds) == (fault != "moved", pytest.approx(30, abs=1))
    assert camera.faults(ROOM, 3) == [fault, None]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_is_no_fault(camera, name):
    assert camera.faults(lambda seconds: HARMLESS[name](ROOM, seconds), 45) == [None]


@pytest.mark.parametrize("picture", [ROOM, with_clock], ids=["wholly", "but for a clock"])
def test_a_frozen_picture_is_noticed_and_the_first_change_ends_it(camera, picture):
    assert camera.faults(picture, 28, noise=0) == [None, "frozen"]
    assert camera.faults(ROOM, 1) == [None]


def test_somebody_who_moves_in_a_picture_without_noise_is_no_clock(camera):
    def fidgeting(seconds):
        return cv2.rectangle(ROOM.copy(), (100 + int(seconds) % 5, 60, 8, 24), 0, cv2.FILLED)

    assert camera.faults(fidgeting, 40, noise=0, tracks=[Track(1, (100, 60, 12, 24), (0, 0), 0.9)]) == [None]


def test_a_scene_that_vanishes_is_unknown_before_the_alarm(camera):
    [first] = camera.shows(np.full_like(ROOM, 90), 0.5)
    assert (first.fault, first.blind) == (None, True)


@pytest.mark.parametrize(("level", "fault"), [(3, "dark"), (90, "covered"), (255, "dazzled")])
def test_a_camera_that_is_blind_from_the_start(level, fault):
    assert Camera().faults(np.full_like(ROOM, level), 20) == [None, fault]


def test_a_plain_wall_is_no_fault_when_the_people_before_it_leave():
    camera, wall = Camera(), background(SIZE)[..., 0].astype(np.float32)
    crowded = np.hstack([ROOM[:, :100], wall[:, 100:]])
    assert camera.faults(crowded, 10, tracks=[Track(1, (0, 0, 100, 128), (0, 0), 0.9)]) == [None]
    assert not any(condition.fault or condition.blind for condition in camera.shows(wall, 30))


def test_a_tracked_person_may_stay_at_the_lens(camera):
    close = np.hstack([ELSEWHERE[:, :230] / 4 + 40, ROOM[:, 230:]])
    assert camera.faults(close, 40, tracks=[Track(1, (0, -50, 230, 600), (0, 0), 0.9)]) == [None]


def test_a_moved_camera_stays_so_until_its_view_is_accepted(camera):
    assert camera.faults(ELSEWHERE, 150) == [None, "moved"]
    camera.monitor.accept_view()
    assert camera.faults(ELSEWHERE, 20) == [None]
    assert camera.faults(ROOM, 20) == [None, "moved"]


def test_straight_edges_that_fit_after_a_turn_do_not_teach_the_new_view():
    shelves = ROOM.copy()
    shelves[96:] = np.where(np.arange(32) % 11 < 5, 60, 200)[:, None]
    camera = Camera()
    camera.shows(shelves, 6)
    assert camera.faults(np.roll(shelves, 60, 1), 30) == [None, "moved"]


def test_a_bracket_that_sags_slowly_is_noticed(camera):
    camera.shows(ROOM, 64, step=2)
    assert camera.faults(lambda seconds: warped(ROOM, down=0.07 * seconds / 1200), 1200, step=4) == [None, "moved"]


def test_a_camera_that_roams_may_pause_but_a_settled_one_may_not_roam(camera):
    roaming = Camera()
    for _ in range(2):
        assert roaming.faults(panning, 12) + roaming.faults(ELSEWHERE, 30) == [None, None]
    camera.shows(ROOM, 64)
    assert camera.faults(panning, 25) == [None, "moved"]


def test_ignored_faults_leave_the_others():
    camera = Camera(ignored=("moved", "frozen"))
    camera.shows(ROOM, 70)
    assert camera.faults(ELSEWHERE, 30, noise=0) == [None]
    assert camera.faults(np.full_like(ROOM, 90), 20) == [None, "covered"]


def test_an_outage_does_not_count_towards_a_fault(camera):
    camera.shows(ELSEWHERE, 1)
    camera.time += 600
    assert camera.faults(ELSEWHERE, 2) == [None]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (lambda _: warped(ROOM, across=0.01), ["jolted", "shifted", "steady"]),
        (lambda _: warped(ROOM, degrees=3), ["jolted", "shifted", "steady"]),
        (lambda _: warped(ROOM, across=0.3), ["jolted", "shifted", "steady"]),
        (lambda seconds: warped(ROOM, down=0.04 * (seconds < 0.3)), ["jolted", "steady"]),
        (lambda _: ROOM * 0.5, ["steady"]),
    ],
    ids=["a nudge", "a roll", "a blow", "a jolt that springs back", "a light switched off"],
)
def test_a_jolt_is_known_on_its_first_frame(camera, after, expected):
    conditions = camera.shows(after, 2, step=0.04, tracks=[Track(1, (9, 9, 9, 20), (0, 0), 0.9)])
    assert list(dict.fromkeys(condition.steadiness for condition in conditions)) == expected


@pytest.mark.parametrize(("down", "jolted"), [(0.015, False), (0.08, True)])
def test_a_bus_may_rock_a_little_while_near_people_step_off(camera, down, jolted):
    near = Track(1, (9, 9, 0.3 * SIZE[0], 0.6 * SIZE[1]), (0, 0), 0.9)
    conditions = camera.shows(warped(ROOM, down=down), 2, step=0.04, tracks=[near])
    assert any(condition.steadiness != "steady" for condition in conditions) == jolted


@pytest.mark.parametrize(("down", "shift"), [(0.015, 0.015 * SIZE[1]), (0.08, np.inf), (0.3, np.inf)])
def test_a_jolt_s_size_is_told_only_while_it_can_be_measured(camera, down, shift):
    conditions = camera.shows(warped(ROOM, down=down), 2, step=0.04, tracks=[Track(1, (9, 9, 9, 20), (0, 0), 0.9)])
    shifts = [condition.shift for condition in conditions if condition.steadiness != "steady"]
    assert [shifts[0], shifts[-1]] == pytest.approx([shift, shift], rel=0.25)


def test_a_camera_that_goes_on_moving_goes_on_counting(camera):
    assert {condition.steadiness for condition in camera.shows(panning, 12)[14:]} == {"steady"}
