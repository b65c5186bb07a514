import math

import numpy as np
import pytest

from sceneshift.selection.view import is_door_view
from sceneshift_design.rendering import films
from sceneshift_design.rendering.bodies import Gait, make_bodies
from sceneshift_design.rendering.outfits import TEXTURE_SIDE, Outfit
from sceneshift_design.rendering.portraits import Light, portrait
from sceneshift_design.rendering.raster import rasterise
from sceneshift_design.training.figures import Sight
from tests.support.scenes import background

FABRICS = [background((TEXTURE_SIDE, TEXTURE_SIDE))]


@pytest.fixture(scope="module")
def bodies():
    pytest.importorskip("anny", reason="needs the `render` extra")
    return make_bodies(3, np.random.default_rng(0))


def test_the_nearer_face_hides_the_further_and_one_that_faces_away_is_not_drawn():
    points = np.array([[0, 0], [0, 20], [20, 0]] * 3, float)
    depths, faces = np.repeat([2.0, 3, 1], 3), np.array([[0, 1, 2], [3, 4, 5], [6, 8, 7]])
    shown, values = rasterise(points, depths, faces, points, (24, 24))
    assert set(shown.ravel()) == {-1, 0}
    assert values == pytest.approx(np.argwhere(shown == 0)[:, ::-1], abs=0.01)


@pytest.mark.slow
def test_a_walker_is_tall_from_the_side_and_squat_from_above(bodies):
    random = np.random.default_rng(0)
    outfit, pose, light = Outfit(bodies[0], FABRICS, random), Gait(random, may_sit=False).at(0), Light.any(random)
    side, above = (portrait(outfit, pose, 0, Sight(angle, 6), light, 96) for angle in (0, math.pi / 2))
    assert 1 < len(side.image) / side.scale < 2.2
    assert max(above.image.shape[:2]) / above.scale < 1.2


def test_a_films_labels_follow_its_walkers_from_one_side_to_the_other(bodies, monkeypatch):
    monkeypatch.setattr(films, "FPS", 3)
    monkeypatch.setattr(films, "FRAMES", 24)
    setting = films.FILMS["rendered-overhead"]._replace(walkers=3)
    rows = np.vstack([rows for _, rows in films.film(setting, background(), bodies, FABRICS, np.random.default_rng(0))])
    middles = [top + height / 2 for id_, _, top, _, height, _ in rows if id_ == 2]
    assert np.ptp(middles) > films.SIZE[1] / 2
    assert len(set(np.sign(np.diff(middles)))) == 1


@pytest.mark.parametrize(("name", "door"), [("rendered-overhead", True), ("rendered-square", False)])
def test_a_film_is_taken_for_the_view_that_it_stands_for(bodies, monkeypatch, name, door):
    monkeypatch.setattr(films, "FPS", 1)
    monkeypatch.setattr(films, "FRAMES", 8)
    frames = films.film(films.FILMS[name], background(), bodies, FABRICS, np.random.default_rng(0))
    assert is_door_view(np.vstack([rows[:, 1:5] for _, rows in frames]), films.SIZE) == door
