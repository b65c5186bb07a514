import numpy as np
import pytest

from sceneshift_design.training.mosaics import CANVAS, SEEN
from sceneshift_design.training.photos import Photo
from sceneshift_design.training.site_cutouts import lift_out, turned
from sceneshift_design.training.site_mosaics import SiteMosaics


def frame(left, *, floor=40, person=230, camera=0):
    """Somebody shaped like a cross, so that the corners of their box show the floor."""
    image = np.full((240, 320, 3), floor, np.uint8)
    image[100:160, left + 7 : left + 17] = image[115:135, left : left + 24] = person
    return Photo(image, np.array([[left, 100.0, left + 24, 160]]), np.array([True]), camera=camera)


def walking(**look):
    return [frame(left, **look) for left in range(20, 280, 20)]


def first_figure(photos):
    return lift_out(photos[0], photos[0].boxes[0], photos, np.random.default_rng(0))


def test_a_walker_is_lifted_out_without_the_floor():
    figure = first_figure(walking())
    assert figure.shape == (60, 24, 4)
    assert (figure[25, 12].tolist(), figure[3, 1, 3]) == ([230, 230, 230, 255], 0)


def test_nobody_is_lifted_out_of_a_place_that_is_never_empty_or_a_view_that_changes():
    assert first_figure([frame(100)] * 5) is None
    assert first_figure([frame(20 + 40 * step, floor=20 + 30 * step) for step in range(5)]) is None


def test_a_turned_figure_still_fills_its_box():
    assert turned(first_figure(walking()), 90, 2).shape[:2] == pytest.approx((48, 120), abs=4)


def test_people_are_pasted_with_their_boxes_and_only_into_their_own_camera(monkeypatch):
    bright, dark = walking(floor=110, person=250), walking(floor=110, person=0, camera=1)
    mosaics = SiteMosaics(bright + dark, CANVAS, np.random.default_rng(0), (1, 1))
    monkeypatch.setattr(mosaics, "_layout", lambda: [(0, 0, *CANVAS)])
    monkeypatch.setattr(mosaics, "_relit", lambda tile: tile)
    crowds = []
    for mosaic in (mosaics.draw() for _ in range(30)):
        boxes = [box for box in mosaic.people[:, SEEN].astype(int) if box[3] - box[1] > 40 and box[2] - box[0] > 17]
        chests = [mosaic.image[(top + bottom) // 2, (left + right) // 2].mean() for left, top, right, bottom in boxes]
        assert all(chest > 120 for chest in chests) or all(chest < 90 for chest in chests)
        crowds.append(len(chests))
    assert np.mean(crowds) > 1.5
