import numpy as np
import pytest

import sceneshift as api
from sceneshift.selection.effort import Cadence, least_door_rate
from sceneshift.selection.spot_checks import misses
from tests.agent.selection.test_selector import Device
from tests.agent.selection.test_specialists import OWN, combos, near, with_specialist
from tests.support.artifacts import LARGE, MEDIUM, SMALL, STRANGE, like, made_up_artifact
from tests.support.programs import json_lines, refusal, sceneshift, succeeded

CLOSE = ((50, 40, 44), (47.5, 45.7, 45))


def chosen(errors=CLOSE, error_per_second=0, **requirements):
    device = Device(
        like(1), made_up_artifact((errors[1], errors[1]), error_per_second=error_per_second), **requirements
    )
    device.run(3)
    return device.combo, round(device.selector.wanted_fps, 1)


@pytest.mark.parametrize(
    ("effort", "choice"), [("best", (LARGE, 30)), ("balanced", (MEDIUM, 10.5)), ("thrifty", (SMALL, 10.5))]
)
def test_each_effort_takes_the_cheapest_within_its_allowance(effort, choice):
    assert chosen(effort=effort) == choice


def test_the_rate_stays_high_where_delay_costs_accuracy():
    rates = [chosen(((), (60, 45, 60)), cost, effort="balanced")[1] for cost in (10, 50, 300)]
    assert rates == [10.5, 13.7, 30]


@pytest.mark.parametrize("reason", [{"drops_frames": False}, {"continuous": False}, {"may_skip": False}, {"fps": 30}])
def test_files_stills_a_callers_frames_and_a_full_budget_lose_no_frame(reason):
    assert chosen(effort="thrifty", **reason) == (SMALL, 30)


def test_a_pinned_combo_is_slowed_only_when_thrifty():
    assert chosen(effort="balanced", pinned=LARGE) == (LARGE, 30)
    assert chosen(effort="thrifty", pinned=LARGE) == (LARGE, 10.5)


def test_the_papers_rule_knows_no_effort():
    assert chosen(effort="thrifty", policy="nearest") == (LARGE, 30)


@pytest.mark.parametrize("effort", ["balanced", "thrifty"])
@pytest.mark.parametrize("error", [20, 39.5])
def test_a_specialist_still_wins_where_it_is_better(effort, error):
    scenes = (near(1), near(0, cut=True), near(1, cut=True))
    assert combos(*scenes, artifact=with_specialist(error), effort=effort) == [LARGE, OWN, LARGE]


def test_noisy_timings_at_the_edge_of_the_allowance_cause_no_flapping():
    artifact, noise = made_up_artifact(((46.7, 45, 50),) * 2, error_per_second=30), np.random.default_rng(0)
    device = Device(like(1), artifact, effort="balanced")
    device.run(60, load=lambda: noise.uniform(0.7, 1.3), scene=like(1))
    assert len(device.switches) <= 1


@pytest.mark.parametrize(("source_fps", "rate"), [(30, 10.5), (25, 10.5), (12, 10.5), (29.97, 23), (30, 30)])
def test_frames_are_taken_evenly_at_the_mean_rate_and_an_outage_brings_no_burst(source_fps, rate):
    cadence, times = Cadence(), np.arange(0, 20, 1 / source_fps)
    for start in (0, 500):
        taken = [time for time in (start + times).tolist() if cadence.takes(time, rate, source_fps)]
        assert len(taken) == pytest.approx(20 * rate, abs=2)
        assert np.diff(taken).max() < 1 / rate + 1 / source_fps


@pytest.mark.parametrize(("source_fps", "gap"), [(10, 1), (15, 1), (20, 1), (23.976, 2), (25, 2), (30, 2), (60, 5)])
def test_a_door_skips_frames_only_while_no_gap_exceeds_a_twelfth_of_a_second(source_fps, gap):
    cadence, rate = Cadence(), least_door_rate(source_fps)
    taken = [index for index in range(600) if cadence.takes(index / source_fps, rate, source_fps)]
    assert np.diff(taken).max() == gap
    assert len(taken) < 1.06 * 600 / gap


@pytest.mark.slow
def test_the_flag_and_the_api_agree_and_a_file_keeps_every_frame(clip):
    printed = json_lines(succeeded(sceneshift("run", clip, "--effort", "thrifty")).stdout)
    assert [message["combo"] for message in printed] == [m.combo for m in api.track(clip, effort="thrifty")]
    assert [message["frame"] for message in printed] == list(range(1, 61))
    assert printed[0]["combo"] != next(api.track(clip, effort="best")).combo


def test_a_tracker_in_real_time_answers_every_frame(clip):
    tracker = api.Tracker(fps=1, effort="thrifty", realtime=True)
    images = [message.image for message in api.track(clip, effort="thrifty")][15:35]
    assert all([tracker.update(image, number / 30) for number, image in enumerate(images)][3:])


def test_an_unknown_effort_is_refused_with_the_known_ones(clip):
    assert "balanced" in refusal(sceneshift("run", clip, "--effort", "most"))
    with pytest.raises(ValueError, match="thrifty, balanced, best"):
        api.Tracker(effort="most")


def test_a_board_that_is_too_slow_for_the_best_gives_up_less():
    errors = ((), (60, 41.6, 40))
    assert chosen(errors, effort="balanced")[0] == MEDIUM
    assert chosen(((), (41.6, 40, 30)), fps=25, effort="balanced")[0] == MEDIUM


def test_a_track_round_somebody_and_their_reflection_is_worse_than_none():
    person, with_reflection = np.array([[100.0, 100, 30, 80]]), np.array([[92.0, 100, 46, 150]])
    assert [misses(person, tracked) for tracked in (person, person[:0], with_reflection)] == [0, 1, 9]


def test_thrifty_takes_no_larger_combo_than_the_default_on_an_unknown_street():
    artifact = made_up_artifact([(44.5, 42.5, 40)] * 2)
    assert [Device(STRANGE, artifact, effort=effort).combo for effort in ("balanced", "thrifty")] == [SMALL, SMALL]


@pytest.mark.parametrize(
    ("frame", "height", "scene", "combo"),
    [
        pytest.param((1280, 720), 0.2, STRANGE, LARGE, id="a frame with more detail than the input"),
        pytest.param((352, 288), 0.2, STRANGE, MEDIUM, id="a small frame"),
        pytest.param((352, 288), 0.08, STRANGE, LARGE, id="a small frame of short people"),
        pytest.param((352, 288), 0.2, like(1), LARGE, id="a small frame that the design has measured"),
    ],
)
def test_a_frame_is_enlarged_only_for_people_who_would_be_too_short(frame, height, scene, combo):
    device = Device(scene, made_up_artifact([(70, 49, 40)] * 2), effort="balanced", drops_frames=False)
    device.selector.frame_pixels = frame[0] * frame[1]
    device.selector.crowd.expect(height)
    device.run(3, scene=scene)
    assert device.combo == combo


def test_a_small_file_gives_up_nothing_more_once_it_has_given_up_the_large_input():
    device = Device(STRANGE, made_up_artifact([(51.5, 49, 40)] * 2), effort="balanced", drops_frames=False)
    device.selector.frame_pixels = 352 * 288
    device.selector.crowd.expect(0.2)
    device.run(3, scene=STRANGE)
    assert device.combo == MEDIUM
