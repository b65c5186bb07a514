from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.crowds import crowd
from sceneshift.tracking import camera_motion, nearby
from sceneshift.tracking.appearance import APPEARANCE_LENGTH
from sceneshift.tracking.camera_motion import CameraMotion
from sceneshift.tracking.tracker import Tracker
from sceneshift.tracking.tuning import Tuning
from sceneshift.values import Detections, Frame
from sceneshift.values.thumbnails import thumbnail
from tests.support.scenes import background

SIZE, THRESHOLD = (1000, 600), 0.4


def people(*lefts, score=0.9, shades=None):
    boxes = np.array([[left, 200, 36, 100] for left in lefts], float).reshape(-1, 4)
    appearances = None if shades is None else np.repeat(np.array(shades, float)[:, None], APPEARANCE_LENGTH, 1)
    return Detections(boxes, np.full(len(lefts), score), appearances)


def follow(seen_at, times, tracker=None):
    tracker = tracker or Tracker()
    return [tracker.update(time, SIZE, seen_at(time), THRESHOLD) for time in times]


def ids(frames):
    return {track.id for tracks in frames for track in tracks}


@given(st.lists(st.floats(1 / 30, 1 / 3), min_size=25, max_size=25))
def test_a_walker_keeps_one_id_and_a_true_velocity_at_any_irregular_rate(gaps):
    times = np.cumsum(gaps)
    frames = follow(lambda time: people(50 + 80 * time), times)
    assert ids(frames) == {1}
    assert frames[-1][0].velocity == pytest.approx((80, 0), abs=4)
    assert frames[-1][0].box == pytest.approx((50 + 80 * times[-1], 200, 36, 100), abs=2)


def test_weak_detections_continue_a_track_but_start_none():
    times = np.arange(12) / 10
    assert not ids(follow(lambda _: people(100, score=0.3), times))
    frames = follow(lambda time: people(100, score=0.9 if time < 0.8 else 0.3), times)
    assert [(track.id, track.predicted) for track in frames[-1]] == [(1, False)]


def test_a_doubtful_detection_needs_a_second_sighting():
    assert [len(tracks) for tracks in follow(lambda _: people(100, score=0.45), [0, 0.1])] == [0, 1]


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(("away", "expected"), [(2, {1}), (6, {1, 2})])
def test_memory_is_counted_in_seconds(fps, away, expected):
    frames = follow(lambda time: people() if 1 < time < 1 + away else people(100), np.arange(0, 2 + away, 1 / fps))
    assert ids(frames) == expected


def test_someone_passing_behind_another_is_predicted_and_keeps_their_id():
    def seen_at(time):
        left = 100 + 60 * time
        return people(300, shades=[200]) if abs(left - 300) < 15 else people(300, left, shades=[200, 40])

    frames = follow(seen_at, np.arange(0, 6, 0.1))
    assert all([track.id for track in tracks] == [1, 2] for tracks in frames)
    assert any(tracks[1].predicted for tracks in frames)
    assert frames[-1][1].box[0] > 440


def test_appearances_tell_apart_two_who_changed_places_unseen():
    tracker = Tracker()
    follow(lambda _: people(100, 130, shades=[40, 200]), np.arange(0, 1, 0.1), tracker)
    (tracks,) = follow(lambda _: people(130, 100, shades=[40, 200]), [2.5], tracker)
    assert tracks[0].id == 1
    assert tracks[0].box[0] > tracks[1].box[0]


def test_an_appearance_spoilt_for_a_moment_starts_no_second_track():
    frames = follow(lambda t: people(100 + 40 * t, shades=[220 if 1 < t < 1.35 else 40]), np.arange(0, 2, 0.1))
    assert all([(track.id, track.predicted) for track in tracks] == [(1, False)] for tracks in frames)


def test_a_stranger_who_appears_where_somebody_left_a_second_ago_gets_a_new_id():
    def seen_at(time):
        return people() if 1 < time < 2 else people(100, shades=[40 if time <= 1 else 220])

    assert [track.id for track in follow(seen_at, np.arange(0, 3, 0.1))[-1]] == [2]


def test_every_published_id_ends_once_and_is_never_reused():
    tracker = Tracker()
    follow(lambda _: people(100, 500), [0, 0.1], tracker)
    (tracks,) = [tracker.update(0.2, (640, 480), people(100), THRESHOLD)]
    assert (tracker.take_ended(), [track.id for track in tracks]) == ([1, 2], [3])
    tracker.forget_all()
    assert (tracker.take_ended(), tracker.take_ended(), tracker.empty) == ([3], [], True)


@pytest.mark.parametrize("turnover", [0, 0.1])
def test_searching_a_crowd_gives_the_tracks_that_comparing_every_pair_does(turnover, monkeypatch):
    def tracks(few_pairs):
        monkeypatch.setattr(nearby, "FEW_PAIRS", few_pairs)
        tracker = Tracker()
        return [tracker.update(*frame) for frame in crowd(60, 30, turnover=turnover)]

    searched = tracks(0)
    assert searched == tracks(10**9)
    assert len(searched[-1]) > 45


@given(st.integers(0, 999), st.sampled_from([0, 1e-3, 1, 1e4]), st.sampled_from([0, 0.1, 30, 1e6]))
def test_no_pair_within_reach_is_missed_however_the_points_lie(seed, spread, reach):
    random = np.random.default_rng(seed)
    centres, points = (random.normal(0, (100, spread), (2, 60, 2)).round(1)).transpose(0, 2, 1)
    reaches = random.random((2, 60)) * reach
    found = list(zip(*nearby.pairs_within(centres, reaches, points), strict=True))
    within = (abs(centres[:, :, None] - points[:, None]) <= reaches[:, :, None]).all(0)
    assert set(map(tuple, np.argwhere(within))) <= set(found)
    assert len(found) == len(set(found))


def test_ten_times_the_crowd_makes_about_ten_times_the_comparisons(monkeypatch):
    search, compared = nearby.pairs_within, []

    def counted(*arguments):
        pairs = search(*arguments)
        compared[-1] += len(pairs[0])
        return pairs

    monkeypatch.setattr("sceneshift.tracking.nearby.pairs_within", counted)
    monkeypatch.setattr("sceneshift.tracking.kalman.pairs_within", counted)
    for count in (200, 2000):
        tracker = Tracker()
        compared.append(0)
        for frame in crowd(count, 8, turnover=0.1):
            tracker.update(*frame)
    assert compared[1] < 15 * compared[0]


def test_a_crowd_keeps_its_ids_through_a_blackout():
    tracker, (_, size, found, _) = Tracker(), next(crowd(500, 1))
    found.scores[:] = 0.9
    frames = [
        tracker.update(time, size, people() if 0.5 < time < 2 else found, THRESHOLD) for time in np.arange(25) / 10
    ]
    assert len(frames[5]) > 400
    assert ids(frames[-1:]) == ids(frames[5:6])


def test_a_torrent_of_strangers_is_forgotten_early_and_every_id_still_ends():
    tracker = Tracker(Tuning(wary=False))  # or it would take them for snow
    published = ids(tracker.update(*frame) for frame in crowd(100, 30, turnover=0.5, fps=30))
    ended = tracker.take_ended()
    assert len(published) - len(ended) <= 400 < len(ended)
    tracker.forget_all()
    assert sorted(ended + tracker.take_ended()) == sorted(published)


def test_boxes_that_are_empty_or_not_finite_are_ignored():
    boxes = np.array([[np.nan, 0, 30, 80], [0, 0, np.inf, 80], [0, 0, 0, 80], [0, 0, -5, -5], [500, 0, 30, 80]])
    assert [len(tracks) for tracks in follow(lambda _: Detections(boxes, np.full(5, 0.9)), [0, 0.1])] == [1, 1]


PAVING = np.random.default_rng(0).integers(0, 60, (30, 70, 1), np.uint8).repeat(20, 0).repeat(20, 1)
WORLD = background((1400, 600), seed=3) + PAVING


def view(number, left):
    return Frame(number, number / 10, number / 10, SIZE, WORLD[:, left : left + 1000])


def thumbnail_of(frame):
    return thumbnail(frame.image)


def test_a_camera_at_rest_is_checked_on_few_frames_and_loses_none_of_a_pan_that_begins_between_them(monkeypatch):
    camera, motions, checked, flow = CameraMotion(), [], [], camera_motion._median_flow
    monkeypatch.setattr(camera_motion, "_median_flow", lambda *pair: checked.append(len(motions) + 1) or flow(*pair))
    for number in range(1, 51):
        motions.append(camera.update(view(number, 100 + 10 * max(number - 41, 0)), thumbnail_of))
    assert [number for number in checked if number > 30] == [32, 36, 40, *range(44, 51)]
    assert np.sum([motion.shift for motion in motions if motion], 0) == pytest.approx((-90, 0), abs=8)


def test_a_pan_while_only_the_light_was_watched_is_not_reported_later_as_one_jump():
    camera = CameraMotion()
    camera.update(view(1, 100), thumbnail_of)
    assert not any(camera.update(view(n, 100 + 10 * n), thumbnail_of, light_only=True) for n in range(2, 6))
    assert camera.update(view(6, 160), thumbnail_of) is None
    assert camera.update(view(7, 170), thumbnail_of).shift == pytest.approx((-10, 0), abs=2)
    dark = replace(view(8, 170), image=view(8, 170).image // 5)
    assert camera.update(dark, thumbnail_of, light_only=True).relit


@pytest.mark.parametrize("nightfall", [32, 33])
def test_a_sudden_change_of_light_moves_nobody_and_cuts_no_track(nightfall):
    camera, tracker, frames = CameraMotion(), Tracker(), []
    for number in range(1, 50):
        frame, light = view(number, 100), 1 if number < nightfall else 0.2
        motion = camera.update(replace(frame, image=(frame.image * light).astype(np.uint8)), thumbnail_of)
        assert motion is None or motion.shift == (0, 0)
        stumble = 20 * (number >= nightfall)  # too far to be known by overlap alone
        seen = people(100 + 8 * number + stumble, 900 - 8 * number, shades=[220 * light, 150 * light])
        frames.append(tracker.update(frame.captured, SIZE, seen, THRESHOLD, motion))
    assert ids(frames) == {1, 2}


def test_a_jolt_of_the_camera_is_measured_and_loses_nobody():
    camera, tracker = CameraMotion(), Tracker()
    for number in range(10):
        assert camera.update(view(number, 100), thumbnail_of) is None
        tracker.update(number / 10, SIZE, people(500), THRESHOLD)
    motion = camera.update(view(10, 150), thumbnail_of)
    assert motion.shift == pytest.approx((-50, 0), abs=4)
    (track,) = tracker.update(1, SIZE, people(450), THRESHOLD, motion)
    assert (track.id, track.predicted) == (1, False)
    assert -500 < track.velocity[0] < -250, "the person stands still, so the box moves with the picture"


def test_a_doubtful_thing_that_never_moves_is_withheld_but_a_doubtful_person_who_stops_is_not():
    times, sign = np.arange(0, 6, 0.1), Tracker()
    assert not ids(follow(lambda _: people(100, score=0.44), times, sign)[15:])
    assert sign.empty
    assert all(follow(lambda time: people(100 + 60 * min(time, 1), score=0.44), times)[1:])
    assert all(follow(lambda _: people(100, score=0.6), times))


@pytest.mark.parametrize(("caution", "published"), [(1.0, [0, 0]), (0.25, [1, 1])])
def test_less_caution_publishes_somebody_who_stands_still_just_above_the_threshold(caution, published):
    tracker = Tracker()
    frames = [tracker.update(time / 10, SIZE, people(100, score=0.87), 0.8, caution=caution) for time in range(30)]
    assert [len(frames[0]), len(frames[-1])] == published
