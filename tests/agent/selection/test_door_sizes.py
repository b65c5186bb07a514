import numpy as np
import pytest
from msgspec.structs import replace

from sceneshift.artifact.arrays import Array
from sceneshift.artifact.file import bundled_artifact, commercial_artifact, load_artifact
from sceneshift.selection.crowd import CrowdStatistics
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.selection.survey import Survey
from sceneshift.values import Frame, Resemblance, Track
from sceneshift.values.thumbnails import thumbnail
from tests.support.scenes import SIZE, from_above


@pytest.mark.parametrize("path", [bundled_artifact(), commercial_artifact()], ids=["bundled", "commercial"])
@pytest.mark.parametrize("favoured", [160, 272, 512])
@pytest.mark.parametrize(("height", "size"), [(0.4, 320), (0.29, 416), (0.125, 512), (0.06, 512)])
def test_peoples_height_picks_the_input_at_an_unknown_door_whichever_the_rendered_films_favour(
    path, favoured, height, size
):
    artifact = load_artifact(path).artifact
    errors = np.full(artifact.table.errors.to_numpy().shape, 90.0)
    errors[:, artifact.door_combos] = 50
    errors[:, artifact.door_combos & [combo.size == favoured for combo in artifact.combos]] = 30
    artifact = replace(artifact, table=replace(artifact.table, errors=Array.of(errors)))
    selector, far = Selector(artifact, Requirements(10, 10)), np.full(len(errors), 50.0)
    selector.observe_scene(Resemblance(far, far))
    selector.observe_view(height, door=True)
    selector.review(0)
    assert selector.combo.size == size


def on_slow_board(path, slowdown, *, door, pinned=None):
    artifact = load_artifact(path).artifact
    selector = Selector(artifact, Requirements(10, 25, effort="balanced", pinned=pinned))
    selector.calibrate(slowdown * artifact.profile.latencies[selector.combo.name])
    far = np.full(len(artifact.scene.scenarios), 50.0)
    selector.observe_scene(Resemblance(far, far))
    selector.review(0)
    selector.observe_view(0.4, door=door)
    selector.review(0.1)
    return selector


@pytest.mark.parametrize(
    ("path", "slowdown"), [(bundled_artifact(), 32), (bundled_artifact(), 45), (commercial_artifact(), 60)]
)
def test_a_slow_board_misses_its_budget_at_a_door_rather_than_go_blind_and_holds_it_on_a_street(path, slowdown):
    door, street = (on_slow_board(path, slowdown, door=each) for each in (True, False))
    assert door.artifact.family_of(door.combo).takes_history
    assert (door.combo.size, door.over_budget, street.over_budget) == (224, True, False)
    assert door.could_hold_budget  # so an artifact that brings the door detector passes its trial


@pytest.mark.parametrize(("slowdown", "pinned"), [(200, None), (45, "stride-door@224")])
def test_no_budget_could_be_held_where_nothing_that_may_run_fits(slowdown, pinned):
    assert not on_slow_board(bundled_artifact(), slowdown, door=True, pinned=pinned).could_hold_budget


@pytest.mark.parametrize(
    ("sides", "size"),
    [
        pytest.param((190, 240), 320, id="somebody near"),
        pytest.param((125, 160), 416, id="a queue from further"),
        pytest.param((125, 240), 416, id="two of it in one box"),
        pytest.param((240, 125), 320, id="broad shoulders from straight above"),
    ],
)
def test_a_box_round_a_queue_does_not_pass_for_somebody_near_who_needs_no_larger_input(sides, size):
    selector = on_slow_board(bundled_artifact(), 1, door=True)
    for second in range(40):
        selector.crowd.add_tracks(second, [Track(1, (100, 100, *sides), (0, 50), 0.9)], (640, 480))
    assert size_after_review(selector, 40) == size


def size_after_review(selector, time):
    far = np.full(len(selector.artifact.scene.scenarios), 50.0)
    selector.observe_scene(Resemblance(far, far))
    selector.review(time)
    return selector.combo.size


@pytest.mark.parametrize(("probes", "size"), [(1, 320), (12, 512)])
def test_one_speck_that_a_probe_finds_does_not_call_for_a_large_input_but_many_far_people_do(probes, size):
    selector = on_slow_board(bundled_artifact(), 1, door=True)
    selector.crowd.expect(0.5)
    for _ in range(probes):
        selector.crowd.add_probe(np.array([[9.0, 9, 20, 24]]), np.empty((0, 4)), (640, 480))
    assert size_after_review(selector, 5) == size


def test_the_largest_input_is_left_for_the_next_when_people_turn_out_to_be_nearer():
    selector, sizes = on_slow_board(bundled_artifact(), 1, door=True), []
    for time, height in ((5, 0.2), (10, 0.31)):
        selector.crowd = CrowdStatistics(door=True)
        selector.crowd.expect(height)
        sizes.append(size_after_review(selector, time))
    assert sizes == [512, 416]


@pytest.mark.parametrize(("street_error", "holds_budget"), [(60, True), (80, False)])
def test_at_a_designed_door_a_street_detector_holds_the_budget_unless_the_table_shows_it_blind(
    street_error, holds_budget
):
    artifact = load_artifact(bundled_artifact()).artifact
    errors = np.full(artifact.table.errors.to_numpy().shape, float(street_error))
    errors[:, artifact.door_combos] = 50
    artifact = replace(artifact, table=replace(artifact.table, errors=Array.of(errors)))
    selector = Selector(artifact, Requirements(10, 25, effort="balanced"))
    selector.calibrate(45 * artifact.profile.latencies[selector.combo.name])
    distances = np.full(len(errors), 50.0)
    distances[[scenario.door for scenario in artifact.scene.scenarios].index(True)] = 0
    selector.observe_scene(Resemblance(distances, distances))
    selector.review(0)
    assert (selector.at_door, selector.over_budget) == (True, not holds_budget)


@pytest.mark.parametrize(("slowdown", "probed"), [(10, True), (45, False)])
def test_a_door_that_is_over_budget_loses_no_frame_to_another_size(slowdown, probed):
    survey, probes = Survey(on_slow_board(bundled_artifact(), slowdown, door=True), may_turn=False), []
    for step in range(10):
        frame = Frame(step + 1, step / 10, step / 10, SIZE, from_above(1.5 + step / 10))
        survey.watch(frame, thumbnail(frame.image))
        probes.append(survey.probe(np.empty((0, 4))))
    assert any(probes) == probed
