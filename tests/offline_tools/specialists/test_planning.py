import numpy as np
import pytest

from sceneshift.detectors.kinds import bundled_families
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.profiles import choose_profile
from sceneshift_design.specialists.fine_tuning import read_photos
from sceneshift_design.specialists.groups import Group, Span
from sceneshift_design.specialists.planning import choose_bases, input_sizes, plan_fine_tuning
from sceneshift_design.sweep.sweep import sweep
from sceneshift_design.training import site_mosaics
from sceneshift_design.training.mosaics import TRUST, WHOLE
from sceneshift_design.training.recipes import mosaics_of
from sceneshift_design.training.shapes import SHAPES
from tests.support.sites import by_day, write_doorway, write_shots

DOOR, STREET = (bundled_families()[name] for name in ("stride-door", "stride-s"))


@pytest.fixture(scope="module")
def sequences(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    return [open_sequence(write_doorway(folder / "door", 60)), open_sequence(write_shots(folder / "street", by_day))]


def group(recording, frames):
    return Group([Span(recording, 0, frames)], [Span(recording, 0, frames)], [], 0.5)


@pytest.mark.parametrize(("doors_that_fit", "expected"), [(3, [0, 2]), (1, [2]), (0, [])])
def test_doors_start_from_the_door_detector_as_far_as_there_is_room(sequences, doors_that_fit, expected):
    room = doors_that_fit * len(DOOR.weights) + (3 - doors_that_fit) * len(STREET.weights)
    bases = choose_bases({0: group(0, 30), 1: group(1, 90), 2: group(0, 60)}, sweep(sequences, []), room)
    assert [number for number, base in bases.items() if base == DOOR] == expected


def test_a_doors_specialist_has_an_input_that_keeps_a_queue_apart(sequences):
    profile = choose_profile("pi4", [DOOR], 1)
    assert input_sizes(DOOR, group(0, 60), sweep(sequences, []), profile, 10) == (160, 224, 272, 320)


@pytest.mark.parametrize("pasting", [0, 1])
def test_the_changes_in_a_doors_training_pictures_lie_on_its_people(sequences, pasting, monkeypatch):
    monkeypatch.setattr(site_mosaics, "CROWDED_TILES", pasting)
    photos = read_photos(plan_fine_tuning("door", DOOR, [Span(0, 0, 60)], sequences, 1, 1))
    mosaics = mosaics_of(SHAPES["stride-door"], photos, np.random.default_rng(0), (0.4, 0.5))
    drawn, inside, outside = [mosaics.draw() for _ in range(40)], [], []
    known = [mosaic for mosaic in drawn if mosaic.image[..., 3:].any()]
    for mosaic in known:
        differs = mosaic.image[..., 3] > 110
        boxes = mosaic.people[mosaic.people[:, TRUST] > 0, WHOLE].astype(int)
        inside += [differs[top:bottom, left:right].mean() for left, top, right, bottom in boxes]
        for left, top, right, bottom in boxes:
            differs[top:bottom, left:right] = False
        outside.append(differs.mean())
    assert 25 < len(known) < 40
    assert len(inside) > (45 if pasting else 15)
    assert np.percentile(inside, 10) > 0.2
    assert np.median(outside) < 0.01
