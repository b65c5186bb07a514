import numpy as np
import pytest

from sceneshift_design.training.weather import add_reflections, add_snow

WALKER = np.array([[40.0, 10, 60, 70]])


def street():
    tile = np.full((150, 100, 3), 200, np.uint8)
    tile[10:70, 44:56] = 20
    return tile


@pytest.mark.parametrize("seed", range(6))
def test_a_reflection_hangs_from_the_feet_and_is_fainter_than_its_walker(seed):
    tile = street()
    add_reflections(tile, WALKER, WALKER, np.random.default_rng(seed))
    rows, columns, _ = np.nonzero(tile != street())
    assert 66 <= rows.min() <= 70 < 100 < rows.max() < 130
    assert 36 <= columns.min() < columns.max() <= 64
    assert 60 < tile[75, 50, 0] < 180


def test_a_reflection_does_not_cover_somebody_nearer():
    tile = street()
    add_reflections(tile, WALKER, np.array([*WALKER, (30, 80, 70, 150)]), np.random.default_rng(0))
    assert (tile[84:] == 200).all()
    assert tile[73, 50, 0] < 200


@pytest.mark.parametrize("box", [(40, 100, 60, 170), (-30, 10, -12, 70), (40, -70, 60, 1)])
def test_a_walker_with_no_floor_in_view_has_no_reflection(box):
    tile = street()
    add_reflections(tile, np.array([box], float), np.array([box], float), np.random.default_rng(0))
    assert (tile == street()).all()


def test_snow_only_brightens_and_leaves_most_of_the_picture():
    tile = street()
    add_snow([tile], np.random.default_rng(0))
    assert (tile >= street()).all()
    assert 0 < (tile > street()).mean() < 0.3


@pytest.mark.parametrize("seed", range(6))
def test_two_frames_have_different_flakes_from_one_shower(seed):
    frames = np.zeros((2, 600, 800, 3), np.uint8)
    add_snow(frames, np.random.default_rng(seed))
    assert (frames[0] != frames[1]).any()
    assert frames[0].mean() == pytest.approx(frames[1].mean(), rel=0.3)
