import base64
import dataclasses

import cv2
import numpy as np
import pytest

from sceneshift.outputs.live.state import LiveState
from sceneshift.outputs.privacy import Blurring, blurred, viewable
from sceneshift.values import Condition
from tests.support.programs import free_port, json_lines, sceneshift, succeeded
from tests.support.results import SIZE, person, result

CHEQUERS = np.dstack([255 * (np.indices(SIZE[::-1]) // 4).sum(0) % 510] * 3).astype(np.uint8)
BLUR = {"privacy": {"blur": True}}
MASK = {"points": [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]}


def chequered(time, *tracks, **fields):
    plain = result(time, *tracks)
    return dataclasses.replace(plain, frame=dataclasses.replace(plain.frame, image=CHEQUERS), **fields)


def sharp(image, x, y=250):
    """At the chest of somebody who stands at x."""
    scale = image.shape[1] / SIZE[0]
    return bool(image[round(scale * (y - 12)) : round(scale * (y + 12)), round(scale * x) :][:, :12].std() > 50)


def test_masked_and_faintly_seen_people_are_blurred_in_the_video_and_the_live_view(running, tmp_path):
    settings = BLUR | {"masks": [MASK], "outputs": [str(tmp_path / "seen.mp4")], "live_view": {"enabled": True}}
    settings["live_view"]["port"] = free_port()
    with running(settings, live=False) as outputs:
        outputs.frame(chequered(0, person(100), person(800, id=2), sighted=[(280, 200, 40, 100)]))
        (state,) = (sink for sink in outputs._outputs.sinks if isinstance(sink, LiveState))
        jpeg = base64.b64decode(state.view(0)["frame"]["picture"])
    live, (_, saved) = cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1), cv2.VideoCapture(tmp_path / "seen.mp4").read()
    for image in (live, saved):
        assert [sharp(image, x) for x in (94, 294, 794, 450)] == [False, False, False, True]
    assert sharp(CHEQUERS, 94)  # the detector's own frame is untouched


@pytest.mark.parametrize(("settings", "is_sharp"), [(BLUR, False), ({}, True)])
def test_a_blind_camera_is_blurred_all_over(running, tmp_path, settings, is_sharp):
    with running(settings | {"outputs": [str(tmp_path / "seen.mp4")]}, live=False) as outputs:
        outputs.frame(chequered(0), Condition("dark", blind=True))
    assert sharp(cv2.VideoCapture(tmp_path / "seen.mp4").read()[1], 450) == is_sharp


def test_somebody_who_is_missed_stays_blurred_for_a_second():
    blurring = Blurring()
    frames = [chequered(0, person(100)), *(chequered(step / 4) for step in range(1, 7))]
    assert [sharp(viewable(blurring.mark(frame, blind=False)), 94) for frame in frames] == [False] * 5 + [True] * 2


def test_frames_that_no_detector_saw_are_blurred_as_the_last_that_one_did():
    blurring = Blurring()
    blurring.mark(chequered(0, person(100)), blind=False)
    assert not sharp(viewable(blurring.mark(chequered(5, detected=False), blind=False)), 94)


@pytest.mark.parametrize("box", [(-500, -500, 100, 100), (2000, 0, 50, 50), (10, 10, 0, 0)])
def test_boxes_outside_the_picture_blur_nothing(box):
    assert (blurred(CHEQUERS, [box]) == CHEQUERS).all()


def test_detect_blurs_what_it_saves_and_finds_the_same(clip, tmp_path):
    cv2.imwrite(str(tmp_path / "view.png"), picture := cv2.VideoCapture(clip).read()[1])
    (tmp_path / "site.toml").write_text("[privacy]\nblur = true\n")
    found, changes = [], []
    for name, flags in (("plain", ()), ("blurred", ("--config", tmp_path / "site.toml"))):
        found += json_lines(
            succeeded(sceneshift("detect", tmp_path / "view.png", "-o", tmp_path / name, *flags)).stdout
        )
        left, top, width, height = map(round, found[-1]["boxes"][0])
        change = cv2.absdiff(cv2.imread(str(tmp_path / name / "view.jpg")), picture)
        changes.append(change[top + 4 : top + height - 4, left + 4 : left + width - 4].mean())
    assert found[0] == found[1]
    assert changes[1] > 3 * changes[0]


def test_overlapping_boxes_blur_no_more_than_the_largest():
    picture = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)
    body, face = (400, 100, 80, 240), (420, 100, 40, 40)
    assert (blurred(picture, [body, body, face]) == blurred(picture, [body])).all()
