from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from sceneshift.errors import BadInput
from sceneshift_design.training import door_mosaics
from sceneshift_design.training.door_mosaics import DOOR_CANVAS, DoorMosaics, Mounting
from sceneshift_design.training.figures import read_figures, write_figures
from sceneshift_design.training.mosaics import TRUST, WHOLE

SAMPLE = Path(__file__).parent / "samples/figures-v1.zip"


def test_version_1_figures_still_load_and_survive_saving(tmp_path):
    write_figures(tmp_path / "again.zip", read_figures(SAMPLE))
    rendered, cut_out = read_figures(tmp_path / "again.zip")
    assert (rendered.chest, rendered.scale, rendered.sight, cut_out.sight) == ((20, 20), 70, (1.5, 1), None)
    assert rendered.image[20, 20].tolist() == [255, 0, 0, 255]


@pytest.mark.parametrize("drawn_share", [0, 1])
def test_things_move_about_and_get_no_box(photos, monkeypatch, drawn_share):
    monkeypatch.setattr(door_mosaics, "PHOTO_SCENES", 0)
    monkeypatch.setattr(door_mosaics, "DRAWN_THINGS", drawn_share)
    monkeypatch.setattr(DoorMosaics, "_places", lambda *_: [])
    person, cut_out = read_figures(SAMPLE)

    def movement(share):
        monkeypatch.setattr(door_mosaics, "WITH_THINGS", share)
        mosaics = DoorMosaics(photos, [person, replace(cut_out, person=False)], np.random.default_rng(0))
        drawn = [mosaics.draw() for _ in range(60)]
        assert not any(len(mosaic.people) for mosaic in drawn)
        return np.mean([(mosaic.image[..., 4] > 150).mean() for mosaic in drawn])

    assert movement(1) > movement(0) * 1.3


def test_an_archive_of_photos_is_not_taken_for_figures(photo_archive):
    with pytest.raises(BadInput, match="not a usable archive of figures"):
        read_figures(photo_archive)


def test_a_mounting_gives_back_the_pixel_of_a_place_and_sees_steeply_below_itself():
    mounting = Mounting(1.5, 120, np.array([96.0, 100]))
    assert mounting.pixel_of(mounting.ground_at(np.array([30.0, 40]))) == pytest.approx((30, 40))
    assert mounting.sight_of(np.zeros(2)) == pytest.approx((np.pi / 2, 1.5))


def test_boxes_lie_on_the_figures_and_the_changes_hint_at_them_without_giving_them_away(photos, monkeypatch):
    monkeypatch.setattr(door_mosaics, "PHOTO_SCENES", 0)
    for name in ("relight", "degrade"):
        monkeypatch.setattr(door_mosaics, name, lambda _, pictures: pictures)
    mosaics = DoorMosaics(photos, read_figures(SAMPLE), np.random.default_rng(0))
    blue, stands_out, unknown = [], [], 0
    for mosaic in (mosaics.draw() for _ in range(120)):
        assert mosaic.image.shape == (*DOOR_CANVAS[::-1], 5)
        unknown += not mosaic.image[..., 3:].any()
        for left, top, right, bottom in mosaic.people[mosaic.people[:, TRUST] > 0, WHOLE].astype(int):
            pixels = mosaic.image[top:bottom, left:right].astype(int)
            blue.append((pixels[..., 0] > pixels[..., 1] + 15).mean() > 0.15)
            stands_out.append(pixels[..., 3].mean() > cv2.mean(mosaic.image[..., 3])[0] + 10)
    assert len(blue) > 100
    assert np.mean(blue) > 0.9
    assert 0.5 < np.mean(stands_out) < 0.95
    assert 5 < unknown < 40
