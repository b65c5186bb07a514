"""A network that is given only the wanted rows and columns finds the same people there."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from sceneshift.detectors.kinds import default_families
from sceneshift.detectors.settings import DetectorSettings
from sceneshift.detectors.strips import strips_for
from sceneshift.runner.runner import Runner
from sceneshift.values import Frame
from sceneshift.values.boxes import ious, windows
from sceneshift.values.family import Combo
from sceneshift.values.jobs import Job
from sceneshift.values.turns import turned_image, turned_size
from tests.support.scenes import Walker, picture

SIZE = (960, 540)
WALKERS = (Walker(110, 190, 130), Walker(700, 500, 130, 0, (140, 80, 30)), Walker(215, 190, 130, 0, (30, 90, 30)))
BOXES = np.array([walker.box(0) for walker in WALKERS])


def covering(boxes):
    wanted = np.zeros((64, 128), bool)
    for window in windows(boxes, SIZE, wanted.shape):
        wanted[window] = True
    return wanted


def job(wanted, family="stride-m", turns=0):
    """With `turns`, the camera lies on its side, and the job stands the picture up."""
    combo = Combo(name=family, family=family, size=640, threshold=0.5)
    frame = Frame(1, 0, 0, turned_size(SIZE, turns), turned_image(picture(0, WALKERS, SIZE), -turns))
    wanted = None if wanted is None else np.rot90(wanted, -turns)
    return Job(default_families()[family], combo, frame, turns=turns, wanted=wanted)


def detect(runner, *arguments):
    return runner.run(job(*arguments)).detections


def sure(found):
    return found.boxes[found.scores > 0.5]


@pytest.mark.parametrize(("family", "turns"), [("stride-m", 0), ("stride-m", 1), ("stride-m2", 0), ("stride-door", 0)])
def test_people_in_opposite_corners_keep_their_boxes_and_nobody_else_is_reported(family, turns):
    whole, part = (detect(Runner(), wanted, family, turns) for wanted in (None, covering(BOXES[:2])))
    assert (whole.partial, part.partial) == (False, True)
    assert (len(sure(whole)), len(sure(part))) == (3, 2)
    assert ious(sure(part), sure(whole)).max(1).min() > 0.9


def test_somebody_who_only_shares_a_row_and_a_column_with_the_wanted_is_not_reported():
    crossing = np.array([(600, 40, 200, 170), (60, 350, 200, 170)], float)
    assert not len(sure(detect(Runner(), covering(crossing))))


def test_a_whole_frame_gives_the_same_after_a_part_of_one():
    runner = Runner()
    before, _, after = (detect(runner, wanted) for wanted in (None, covering(BOXES[:1]), None))
    assert np.array_equal(before.boxes, after.boxes)
    assert np.array_equal(before.scores, after.scores)


def test_a_backend_with_a_fixed_input_takes_the_whole_frame():
    found = detect(Runner(DetectorSettings(backend="onnx-cpu")), covering(BOXES[:1]))
    assert (found.partial, len(sure(found))) == (False, 3)


def test_one_person_needs_a_small_part_of_the_input_and_a_crowd_all_of_it():
    strips = strips_for(covering(BOXES[:1]), (640, 384))
    assert strips.of(np.zeros((384, 640, 3), np.uint8)).shape == (192, 128, 3)
    assert strips_for(np.eye(64, 128, dtype=bool) | np.eye(64, 128, 64, bool), (640, 384)) is None


def test_the_time_for_a_whole_frame_leaves_out_that_of_reshaping_the_network_for_it(monkeypatch):
    runner, now, allocate = Runner(), [0.0], Interpreter.allocate_tensors
    detect(runner, covering(BOXES[:1]))
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setattr(Interpreter, "allocate_tensors", lambda self: (allocate(self), now.insert(0, 5.0)))
    done = runner.run(job(None))
    assert (done.detections.reshaping_seconds, done.seconds) == (5, 0)
