import numpy as np
import pytest

from sceneshift_design.training import mosaics
from sceneshift_design.training.cutouts import cut_out
from sceneshift_design.training.figures import Figure, Sight
from sceneshift_design.training.mosaics import CANVAS, PARTIAL_BOX_TRUST, SEEN, WHOLE, Mosaics, in_view, paste
from sceneshift_design.training.photos import Photo
from sceneshift_design.training.recipes import mosaics_of
from sceneshift_design.training.shapes import SHAPES


def blue(image):
    return (image[..., 0] > 200) & (image[..., 1] < 60)


def test_boxes_follow_their_people_through_tiling_and_pasting(photos, monkeypatch):
    for colouring in ("relight", "degrade"):
        monkeypatch.setattr(mosaics, colouring, lambda _, image: image)
    monkeypatch.setattr(mosaics, "WET_TILES", 0)
    source = Mosaics(photos, CANVAS, np.random.default_rng(1))
    filled, stray, painted = [], 0, 0
    for _ in range(40):
        mosaic = source.draw()
        figures = blue(mosaic.image)
        outside = figures.copy()
        for left, top, right, bottom in mosaic.people[:, SEEN].round().astype(int):
            filled.append(figures[top:bottom, left:right].mean())
            outside[top:bottom, left:right] = False
        stray, painted = stray + outside.sum(), painted + figures.sum()
    assert np.quantile(filled, 0.05) > 0.15
    assert stray / painted < 0.06  # slivers at the tiles' edges have no box
    assert any(cutout is not None for cutout in source.cutouts.values())


@pytest.mark.parametrize(
    ("sight", "width", "pasted"),
    [(Sight(0.3, 5), 30, True), (Sight(1.2, 2), 30, False), (Sight(0.3, 5), 70, False), (None, 30, False)],
    ids=["walker", "from above", "seated", "cut out"],
)
def test_a_street_network_meets_the_rendered_people_who_stand_and_are_seen_from_the_side(
    sight, width, pasted, monkeypatch
):
    for colouring in ("relight", "degrade"):
        monkeypatch.setattr(mosaics, colouring, lambda _, image: image)
    nobody = Photo(np.full((300, 300, 3), 120, np.uint8), np.empty((0, 4)), np.empty(0, bool))
    figure = Figure(np.full((90, width, 4), (255, 0, 0, 255), np.uint8), (15, 30), 50, sight)
    source = mosaics_of(SHAPES["stride-s"], [nobody], np.random.default_rng(0), figures=[figure])
    drawn = [source.draw() for _ in range(10)]
    filled = [
        blue(mosaic.image)[top:bottom, left:right].mean()
        for mosaic in drawn
        for left, top, right, bottom in mosaic.people[:, SEEN].astype(int)
    ]
    assert np.median(filled) > 0.9 if pasted else not filled


def test_a_seed_fixes_the_mosaics(photos):
    first, again, other = (Mosaics(photos, CANVAS, np.random.default_rng(seed)).draw() for seed in (1, 1, 2))
    assert (first.image == again.image).all()
    assert (first.image != other.image).any()


def test_a_walker_cut_by_the_edge_keeps_the_whole_box_and_others_are_clipped():
    boxes = np.array([[10, 50, 40, 150], [10, 50, 90, 150], [10, 95, 40, 195]], float)
    walker, sitter = in_view(boxes, np.array([True, False, True]), np.array([100.0, 100.0]))
    assert walker.tolist() == [10, 50, 40, 150, 10, 50, 40, 100, 1, 1]
    assert sitter.tolist() == [10, 50, 90, 100, 10, 50, 90, 100, PARTIAL_BOX_TRUST, 1]


@pytest.mark.parametrize("size", [(1, 1), (30, 2000), (2000, 30)])
@pytest.mark.parametrize("boxes", [[], [[0, 0, 0, 0]], [[-5, -5, 25, 70]]])
def test_odd_pictures_still_make_sound_mosaics(size, boxes):
    photo = Photo(np.zeros((*size, 3), np.uint8), np.reshape(boxes, (-1, 4)) * 1.0, np.ones(len(boxes), bool))
    source = Mosaics([photo], CANVAS, np.random.default_rng(0))
    for mosaic in (source.draw() for _ in range(10)):
        assert mosaic.image.shape == (*CANVAS[::-1], 3)
        assert (mosaic.people[:, WHOLE][:, 2:] > mosaic.people[:, WHOLE][:, :2]).all()


def test_a_cutout_is_opaque_where_the_person_is(street):
    image, (box,) = street(0, 1)
    cutout = cut_out(image, box)
    assert ((cutout[..., 3] > 127) == blue(cutout)).mean() > 0.85


@pytest.mark.parametrize(("left", "top", "changed"), [(2, 2, 16), (-2, -3, 2), (8, 9, 2), (12, 0, 0), (-9, 0, 0)])
def test_pasting_drops_what_falls_outside(left, top, changed):
    tile = np.zeros((10, 10, 3), np.uint8)
    paste(tile, np.full((4, 4, 4), 255, np.uint8), left, top)
    assert tile.all(2).sum() == changed
