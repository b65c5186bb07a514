import uuid

import numpy as np
import pytest

from sceneshift.errors import BadInput
from sceneshift.values import Detections
from sceneshift_design.labelling.teachers import Teacher
from sceneshift_design.training.cutouts import lone_people
from sceneshift_design.training.mosaics import CANVAS, CERTAINTY, Mosaics
from sceneshift_design.training.unlabelled import list_pictures, taught_photo

PICTURE = np.random.default_rng(0).integers(0, 256, (720, 960, 3), np.uint8)


def taught(*scores):
    boxes = np.array([[40 + 150 * index, 60, 70, 200] for index in range(len(scores))], float).reshape(-1, 4)
    found = Detections(boxes, np.array(scores))
    return taught_photo(PICTURE, Teacher("fake", uuid.uuid4().hex, None, lambda _: found, 0.9, 0.5, rate=2))


def test_doubts_become_soft_labels():
    photo = taught(0.99, 0.5, 0.3)
    assert photo.image.shape == (360, 480, 3)
    np.testing.assert_allclose(photo.boxes, [[40, 60, 110, 260], [190, 60, 260, 260]])
    assert photo.certainty.tolist() == [1, 0.1]
    assert taught().weight < photo.weight


def test_mosaics_keep_the_doubt_and_paste_only_the_certain():
    assert (len(lone_people(taught(0.99))), len(lone_people(taught(0.5)))) == (1, 0)
    mosaics = Mosaics([taught(0.5)], CANVAS, np.random.default_rng(0))
    people = np.vstack([mosaics.draw().people for _ in range(5)])
    assert people[:, CERTAINTY] == pytest.approx(np.full(max(1, len(people)), 0.1))


def test_pictures_are_found_below_the_folder(tmp_path):
    with pytest.raises(BadInput, match="holds 0 pictures"):
        list_pictures(tmp_path)
    (tmp_path / "more").mkdir()
    for name in ("A.JPG", "._A.JPG", "notes.txt", "more/b.png"):
        (tmp_path / name).touch()
    assert list_pictures(tmp_path) == [tmp_path / "A.JPG", tmp_path / "more/b.png"]
    with pytest.raises(BadInput, match="no folder"):
        list_pictures(tmp_path / "absent")
