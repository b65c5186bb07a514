"""Scenarios, thresholds and the table, on recordings made up so that the right answers are known."""

import numpy as np
import pytest

from sceneshift.scene.analyser import SceneMatcher
from sceneshift.values import Detections
from sceneshift.values.family import Combo
from sceneshift.values.profile import Profile
from sceneshift.values.thumbnails import thumbnail
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.design import tallies
from sceneshift_design.design.scenarios import cluster
from sceneshift_design.design.table import fill_table
from sceneshift_design.design.thresholds import choose_threshold, fit_adjustments
from sceneshift_design.sweep.recording import RecordedDetections, Recording, to_arrays
from tests.support.scenes import SIZE, Walker, picture

FRAMES, FPS = 60, 30
COMBOS = [Combo(name=name, family="made", size=32, threshold=0.5) for name in ("sharp", "blind")]
STAGES = dict.fromkeys(("tracking", "thumbnail", "features", "matching"), 0.001)
SLOW = Profile(name="slow", latencies={"sharp": 0.3, "blind": 0.01}, **STAGES)


def made_up(seed, height, *, clutter=0.3, label_width=1.0):
    """`sharp` finds the walker at 0.8 and two false boxes at `clutter`; `blind` finds nobody under 100 pixels."""
    walker = Walker(100, 300, height, height / 2)
    boxes = np.array([walker.box(frame / FPS) for frame in range(FRAMES)])
    false = [[400, 10, 18, 50], [440, 10, 18, 50]]
    sharp = [Detections(np.array([box, *false]), np.array([0.8, clutter, clutter])) for box in boxes]
    found = {"sharp": sharp, "blind": sharp if height > 100 else [Detections.none()] * FRAMES}
    key = f"{seed} {height} {clutter}"
    labelled = boxes + boxes[:, 2:3] * (label_width - 1) * [-0.5, 0, 1, 0]
    return Recording(
        key,
        key,
        FPS,
        SIZE,
        Labels(np.arange(1, FRAMES + 1), np.ones(FRAMES, int), labelled, np.ones(FRAMES, bool)),
        np.array([thumbnail(picture(frame / FPS, [walker], seed=seed)) for frame in range(FRAMES)]),
        {name: RecordedDetections(key + name, **to_arrays(frames)) for name, frames in found.items()},
    )


@pytest.fixture(scope="module")
def places():
    return [made_up(1, 200), made_up(2, 60, clutter=0.6, label_width=0.8)]


@pytest.fixture(scope="module")
def clustering(places):
    return cluster(places, count=2, rank=5, window=30)


def test_each_place_becomes_a_scenario_that_the_device_recognises(places, clustering):
    assert [set(assigned) for assigned in clustering.assignments] == [{0}, {1}]
    match = SceneMatcher(clustering.model)
    assert [match(place.features[:30:4]).plain.argmin() for place in places] == [0, 1]
    sizes, paces = np.exp([scenario.crowd for scenario in clustering.model.scenarios]).T
    assert sizes * (SIZE[0] * SIZE[1]) ** 0.5 == pytest.approx([200, 60], rel=0.01)
    assert paces == pytest.approx([0.8, 0.8], rel=0.05)


def test_short_footage_gives_fewer_dimensions_and_scenarios(places):
    model = cluster([places[0].part(0, 10)], count=15, rank=10, window=30).model
    assert (len(model.scenarios), model.dimensions) == (1, 4 * 9)


def test_the_threshold_parts_people_from_clutter(places):
    assert 0.3 < choose_threshold(places[:1], "sharp") < 0.6 < choose_threshold(places, "sharp") < 0.8


def test_the_papers_threshold_allows_one_false_box_a_frame(places):
    assert choose_threshold(places, "sharp", "fppi") == 0.31


def test_a_scenario_gets_its_own_threshold_and_box_shape(places, clustering):
    clean, cluttered = fit_adjustments(places, clustering.assignments, COMBOS[0])
    assert clean[1:] == pytest.approx([0, 0, 0], abs=1e-3)
    assert cluttered[0] > clean[0]
    assert np.log(0.8) < cluttered[2] < np.log(0.9)


def test_the_table_has_every_combos_error_in_every_scenario_at_the_platforms_rate(places, clustering):
    table = fill_table(places, clustering.assignments, COMBOS, SLOW)
    errors = table.errors.to_numpy()
    assert pytest.approx(0.301) in table.latencies.to_numpy()[0].tolist()
    assert errors[0, 1, 0] < 10
    assert errors[1, 1, 0] == 100
    assert table.misses.to_numpy()[:, 1, 0].tolist() == [0, 1]
    assert errors[0, 0, -1] > errors[0, 0, 0] + 20


def test_replays_shared_among_workers_give_the_same_table(places, clustering, tmp_path, monkeypatch):
    monkeypatch.setenv("SCENESHIFT_CACHE", str(tmp_path / "alone"))
    alone = fill_table(places, clustering.assignments, COMBOS, SLOW)
    monkeypatch.setenv("SCENESHIFT_CACHE", str(tmp_path / "shared"))
    monkeypatch.setattr(tallies, "_FRAMES_WORTH_WORKERS", 0)
    tallies.replay_ahead(places, COMBOS, alone.latencies.to_numpy()[:, :1])
    assert len(list((tmp_path / "shared").iterdir())) == len(places) * len(COMBOS)
    assert fill_table(places, clustering.assignments, COMBOS, SLOW) == alone
