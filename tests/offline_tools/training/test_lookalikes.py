import numpy as np

from sceneshift.values.boxes import ious
from sceneshift_design.training import mosaics
from sceneshift_design.training.lookalikes import SIDES, Lookalike, find_lookalikes
from sceneshift_design.training.mosaics import CANVAS, Mosaics
from sceneshift_design.training.photos import Photo
from tests.support.scenes import TWO_WALKERS, picture


def unlabelled(image):
    return Photo(image, np.empty((0, 4)), np.empty(0, bool))


def test_a_figure_in_a_picture_of_nobody_is_found_where_it_stands_at_every_size(stride_s):
    walker = TWO_WALKERS[0]
    box = np.array([walker.box(0)])
    left = max(round(box[0, 0]) - 60, 0)
    # Wider than high, so that the search has a square to choose.
    image = picture(walkers=[walker])
    photo = unlabelled(np.ascontiguousarray(image[:, left : left + len(image) + 20]))
    found = find_lookalikes(stride_s, [photo] * len(SIDES), np.random.default_rng(0))
    sure = [lookalike for lookalike in found if lookalike.score > 0.5]
    boxes = np.array([[*one.box[:2], *(one.box[2:] - one.box[:2])] for one in sure])
    assert (ious(boxes, box - (left, 0, 0, 0)) > 0.5).all()
    assert {round(lookalike.zoom * len(image)) for lookalike in sure} == set(SIDES)


def test_pictures_with_people_are_not_searched(stride_s, photos):
    assert not find_lookalikes(stride_s, [photo for photo in photos if len(photo.boxes)], np.random.default_rng(0))


def test_mosaics_show_a_lookalike_far_more_often_once_they_dwell_on_it(monkeypatch):
    for colouring in ("relight", "degrade"):
        monkeypatch.setattr(mosaics, colouring, lambda _, image: image)
    plain, marked = (unlabelled(np.zeros((600, 600, 3), np.uint8)) for _ in range(2))
    marked.image[280:320, 290:305] = 255
    source = Mosaics([marked] + [plain] * 30, CANVAS, np.random.default_rng(0))

    def showing():
        return sum(source.draw().image.max() == 255 for _ in range(60))

    before = showing()
    source.dwell_on([Lookalike(marked, np.array([290.0, 280, 305, 320]), 1, 0.8)])
    assert showing() > 3 * before + 10
