import numpy as np
import pytest

from sceneshift.detectors.kinds import build_detector, bundled_families
from sceneshift.detectors.two_scales import fused
from sceneshift.values import Detections
from sceneshift.values.boxes import ious
from tests.support.scenes import SIZE, TWO_WALKERS, picture

ZOOMS = np.array([1.0, 0.5])


def one_pass(*rows):
    """Each row is a left edge, a height and a score."""
    boxes = np.array([[left, 0, 0.4 * height, height] for left, height, _ in rows]).reshape(-1, 4)
    return Detections(boxes, np.array([score for *_, score in rows]))


def test_somebody_whom_both_passes_see_well_gets_one_box_between_theirs():
    found = fused([one_pass((100, 120, 0.8)), one_pass((104, 120, 0.8))], ZOOMS)
    assert found.boxes.tolist() == [pytest.approx([102, 0, 48, 120])]
    assert found.scores == pytest.approx([0.8])


def test_what_only_one_of_two_able_passes_sees_is_halved_and_may_fall_under_the_floor():
    found = fused([one_pass((100, 120, 0.7), (400, 120, 0.15)), one_pass()], ZOOMS)
    assert found.scores == pytest.approx([0.35])


def test_the_far_are_left_to_the_fine_pass_and_the_near_to_the_coarse():
    found = fused([one_pass((0, 28, 0.8)), one_pass((200, 340, 0.8))], ZOOMS)
    assert len(found.scores) == 2
    assert (found.scores > 0.7).all()


def test_two_people_side_by_side_stay_two_and_the_surer_comes_first():
    found = fused([one_pass((100, 120, 0.9), (125, 120, 0.7)), one_pass((101, 120, 0.3), (126, 120, 0.7))], ZOOMS)
    assert found.scores == pytest.approx([0.7, 0.6])
    assert found.boxes[:, 0] == pytest.approx([125.5, 100.1])


def test_two_empty_passes_find_nobody():
    assert fused([one_pass(), one_pass()], ZOOMS).boxes.shape == (0, 4)


def test_the_mirrored_pass_confirms_a_person_off_centre():
    """Were its boxes not mirrored back, each person would get two, at half the score."""
    walker = TWO_WALKERS[0]
    found = build_detector(bundled_families()["stride-m2"], 640, SIZE)(picture(walkers=[walker]))
    assert (found.scores > 0.3).sum() == 1
    assert found.scores[0] > 0.6
    assert ious(found.boxes[:1], np.array([walker.box(0)])) > 0.6
