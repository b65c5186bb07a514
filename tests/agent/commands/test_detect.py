import cv2
import numpy as np
import pytest

from sceneshift.values.boxes import ious
from tests.support.programs import json_lines, refusal, sceneshift, succeeded
from tests.support.scenes import TWO_WALKERS, background, picture


@pytest.fixture
def snapshot(tmp_path):
    cv2.imwrite(str(path := tmp_path / "door.png"), picture())
    return path


def test_each_picture_gets_a_line_and_a_drawing_of_its_own(snapshot, tmp_path):
    cv2.imwrite(str(empty := tmp_path / "door.jpg"), background((320, 200)))
    people, nobody = json_lines(succeeded(sceneshift("detect", snapshot, empty, "--output", tmp_path / "a/b")).stdout)
    assert (people["file"], len(people["scores"])) == (str(snapshot), 2)
    assert (ious(np.array([walker.box(0) for walker in TWO_WALKERS]), np.array(people["boxes"])).max(1) > 0.6).all()
    assert (nobody["file"], nobody["boxes"], nobody["scores"]) == (str(empty), [], [])
    drawn = cv2.imread(str(tmp_path / "a/b/door.jpg"))
    assert (cv2.absdiff(drawn, picture())[40:] > 60).sum() > 1000
    assert cv2.imread(str(tmp_path / "a/b/door-2.jpg")).shape == (200, 320, 3)


def test_a_named_combo_is_the_one_that_runs(snapshot):
    assert json_lines(succeeded(sceneshift("detect", snapshot, "--combo", "hog@320")).stdout)[0]["combo"] == "hog@320"
    assert "stride-s@416" in refusal(sceneshift("detect", snapshot, "--combo", "x@1"))


def test_what_cannot_be_read_or_would_be_overwritten_is_refused(snapshot, tmp_path, clip):
    missing = sceneshift("detect", snapshot, tmp_path / "absent.jpg")
    assert ("absent.jpg" in refusal(missing), missing.stdout) == (True, "")
    assert "cannot be decoded as a picture" in refusal(sceneshift("detect", clip))
    assert "Is a directory" in refusal(sceneshift("detect", tmp_path))
    assert "overwritten" in refusal(sceneshift("detect", snapshot, "--output", tmp_path))
