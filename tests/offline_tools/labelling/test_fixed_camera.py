import uuid
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sceneshift.capture.footage import open_footage
from sceneshift.values import Detections
from sceneshift.values.boxes import centres, ious
from sceneshift_design.labelling.close_ups import SIDE, CloseUp
from sceneshift_design.labelling.labeller import label_frames
from sceneshift_design.labelling.light import lit
from sceneshift_design.labelling.stretches import Stretch
from sceneshift_design.labelling.teachers import BUNDLED, Teacher, choose_teacher
from sceneshift_design.labelling.views import study
from tests.support.scenes import Walker, background, picture

FPS = 2
STANDING = Walker(380, 200, 110)
WALKING = Walker(50, 340, 110, 25, (140, 80, 30))


@pytest.fixture
def film(tmp_path):
    def write(images, fps=FPS):
        folder = tmp_path / uuid.uuid4().hex
        folder.mkdir()
        (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={fps}\n")
        for number, image in enumerate(images):
            cv2.imwrite(str(folder / f"{number}.bmp"), image)
        footage = open_footage(folder)
        return Stretch(footage, 0, footage.length)

    return write


def seeing(*walkers, score=0.95):
    """A teacher who always says the same of a whole frame, and is blind in close-ups."""
    found = Detections(np.reshape([walker.box(0) for walker in walkers], (-1, 4)), np.full(len(walkers), score))
    return Teacher("fake", uuid.uuid4().hex, lambda _: found, lambda _: Detections.none(), 0.9, 0.5, rate=2)


def first_labelled(stretches, teacher):
    footage, settings = stretches[0].footage, study(stretches)[0]
    labelled = label_frames(footage.images(), footage.fps, teacher, settings)
    return labelled.labels, labelled.trust


def foreground_of(stretches, image):
    return study(stretches)[0][0].background.foreground(image)


def test_people_who_lie_sideways_in_the_picture_are_labelled(film):
    walker = Walker(150, 260, 110, 60)
    clip = film([cv2.rotate(picture(frame / 4, [walker]), cv2.ROTATE_90_CLOCKWISE) for frame in range(10)], fps=4)
    blind = replace(choose_teacher(BUNDLED), key=uuid.uuid4().hex, detect=lambda _: Detections.none(), sure=0.5)
    labels, _ = first_labelled([clip], blind)
    left, top, width, height = np.array([walker.box(frame / 4) for frame in range(10)]).T
    truth = np.column_stack([360 - top - height, left, height, width])
    assert labels.frames[labels.scored].tolist() == list(range(1, 11))
    assert ious(labels.boxes[labels.scored], truth).diagonal().min() > 0.5


def test_a_close_up_gives_boxes_back_in_the_frame():
    image = np.zeros((200, 300, 3), np.uint8)
    image[95:105, 130:170] = 255
    close_up = CloseUp((140, 110), 128, 90)
    rows, columns = np.nonzero(close_up.picture(image)[..., 0] > 128)
    boxes = np.array([[columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)], [0, 9, SIDE / 4, SIDE / 2]], float)
    found, heights = close_up.in_frame(Detections(boxes, np.ones(2)))
    assert found.boxes == pytest.approx(np.array([[130, 95, 40, 10]]), abs=1.5)
    assert heights == pytest.approx([40], abs=1.5)


@pytest.mark.parametrize(("score", "boxes"), [(0.95, 8), (0.6, 0)])
def test_a_coat_stand_is_never_a_person(film, score, boxes):
    clips = [film([picture(0, [STANDING])] * 8, fps=0.5) for _ in range(3)]
    labels, _ = first_labelled(clips, seeing(STANDING, score=score))
    assert labels.scored.tolist() == [False] * boxes


def test_a_coat_stand_that_was_away_for_a_while_is_no_person_and_costs_no_trust(film):
    clips = [film([picture(0, walkers)] * 8, fps=0.5) for walkers in ([STANDING], [STANDING], [])]
    labels, trust = first_labelled(clips, seeing(STANDING))
    assert labels.scored.tolist() == [False] * 8
    assert trust.doubtful == 0


def test_somebody_doubtful_who_sits_through_most_of_the_footage_is_not_background(film):
    clips = [film([picture(0, walkers)] * 8, fps=0.5) for walkers in ([STANDING], [STANDING], [])]
    labels, _ = first_labelled(clips, seeing(STANDING, score=0.6))
    assert labels.scored.tolist() == [False] * 8


def test_something_moved_that_fools_the_teacher_now_and_then_is_no_person(film):
    scores = iter([0.95, *[0.6] * 8] * 2)
    box = np.array([STANDING.box(0)])
    teacher = replace(seeing(), detect=lambda _: Detections(box, np.array([next(scores)])))
    images = [picture(0, [STANDING]) for _ in range(12)]
    for number, image in enumerate(images):
        image[0, 0] = number  # or the teacher's first answer would be remembered for all
    labels, _ = first_labelled([film(images), film([background()] * 2), film([background()] * 2)], teacher)
    assert labels.scored.tolist() == [False] * 12


def test_a_coat_stand_that_was_nudged_is_no_person(film):
    nudged = replace(STANDING, x=STANDING.x + 12)
    clips = [film([picture(0, [stand])] * 8, fps=0.5) for stand in (nudged, STANDING, STANDING)]
    labels, _ = first_labelled(clips, seeing(nudged))
    assert not labels.scored.any()


def test_a_coat_stand_beside_somebody_is_no_person(film):
    beside = Walker(STANDING.x - 22, STANDING.feet + 15, 110, shirt=(140, 80, 30))
    clips = [film([picture(0, walkers)] * 8, fps=0.5) for walkers in ([STANDING, beside], [STANDING], [STANDING])]
    labels, _ = first_labelled(clips, seeing(STANDING, beside))
    assert labels.boxes[labels.scored] == pytest.approx(np.array([beside.box(0)] * 8))


def test_sunlight_that_has_moved_raises_no_doubt(film):
    sunny = background()
    sunny[60:250, 100:330] = 0.88 * sunny[60:250, 100:330]
    sunny[120:190, 190:240] = 255
    labels, _ = first_labelled([film([image] * 4) for image in (sunny, background(), background())], seeing())
    assert not len(labels.frames)


def test_somebody_who_stands_through_one_clip_is_a_person(film):
    clips = [film([picture(0, walkers)] * 8, fps=0.5) for walkers in ([STANDING], [], [])]
    labels, trust = first_labelled(clips, seeing(STANDING))
    assert labels.scored.tolist() == [True] * 8
    assert trust.level == "high"


def test_somebody_still_whom_the_teacher_misses_is_not_background(film):
    clips = [film([picture(0, walkers)] * 4) for walkers in ([STANDING], [], [])]
    labels, trust = first_labelled(clips, seeing())
    assert labels.scored.tolist() == [False] * 4
    assert ious(labels.boxes, np.array([STANDING.box(0)])).min() > 0.5
    assert trust.level == "low"


def test_what_moves_is_not_a_person_without_the_teachers_word(film):
    images = [cv2.circle(background(), (60 + 15 * frame, 200), 25, (30, 30, 200), -1) for frame in range(16)]
    labels, _ = first_labelled([film(images, fps=4)], seeing())
    assert labels.scored.tolist() == [False] * 16


def test_the_place_that_somebody_left_is_no_foreground(film):
    clips = [film([picture(0, walkers)] * 2) for walkers in ([], [STANDING], [STANDING])]
    assert not len(foreground_of(clips, picture(0, [])).blobs())


def test_a_shadow_and_a_change_of_light_are_no_foreground(film):
    image = picture(0, [WALKING]) * 0.7
    image[60:160, 200:300] *= 0.86
    blobs = foreground_of([film([picture(0, [])] * 2)], image.astype(np.uint8)).blobs()
    assert centres(blobs) == pytest.approx(centres(np.array([WALKING.box(0)])), abs=5)


def test_only_clips_of_one_view_share_a_background(film):
    first, second, other = (each[0].view for each in study([film([background(seed=s)] * 2) for s in (0, 0, 1)]))
    assert first is second
    assert first is not other


def test_a_moving_camera_has_no_background_and_says_so(film):
    panning = film([np.roll(picture(), 25 * frame, axis=1) for frame in range(9)])
    labels, trust = first_labelled([panning], seeing(STANDING))
    assert labels.scored.all()
    assert str(trust) == "medium (100% of the boxes are sure; the view changes, so misses go unnoticed)"


def test_dark_frames_are_lifted_and_others_left_alone():
    day = picture()
    assert lit(day) is day
    assert 90 < np.median(lit(day // 12)) < 130
    assert not lit(day * 0).any()


def test_day_and_infrared_have_a_background_each(film):
    day = cv2.multiply(background(), (0.6, 1.0, 1.4, 0))
    infrared = cv2.cvtColor(cv2.cvtColor(day, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    lamp = np.linspace(1.25, 0.6, day.shape[1])[:, None]
    by_day, by_night = (
        each[0].view for each in study([film([day] * 2), film([cv2.convertScaleAbs(infrared * lamp)] * 2)])
    )
    assert by_day is not by_night
