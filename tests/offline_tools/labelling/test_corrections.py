import numpy as np

from sceneshift_design.datasets.labels import Labels
from sceneshift_design.labelling.corrections import with_correction
from sceneshift_design.labelling.review import most_useful

BOX, ELSEWHERE = [10, 10, 20, 50], [200, 10, 20, 50]


def track(frames, scored, person=1, box=BOX):
    return [[frame, person, *box, scored] for frame in frames]


def corrected(rows, frame, boxes, others=()):
    labels = Labels.of(np.array(rows, float).reshape(-1, 7))
    return with_correction(labels, frame, np.array(boxes, float).reshape(-1, 5), {frame, *others}, 2, 20)


def test_a_confirmed_distractor_becomes_a_person_for_two_seconds_each_way():
    labels = corrected(track(range(1, 21), False), 10, [[14, 10, 20, 50, True]])
    assert labels.frames[labels.scored].tolist() == list(range(7, 14))
    assert labels.boxes[5:10, 0].tolist() == [10, 11, 12, 13, 14]


def test_a_deleted_box_goes_from_the_frames_around_but_not_from_a_corrected_one():
    assert corrected(track(range(5, 16), True), 10, [], others=[12]).frames.tolist() == [5, 6, 12, 13, 14, 15]


def test_somebody_new_is_a_distractor_on_the_frames_around():
    labels = corrected([], 10, [[*BOX, True]])
    assert (labels.frames.tolist(), labels.scored.tolist()) == ([9, 10, 11], [False, True, False])


def test_the_frames_for_review_show_every_doubtful_track_and_are_spread_out():
    rows = track(range(1, 1001), True) + track(range(700, 720), False, 2, ELSEWHERE)
    (frames,) = most_useful([(Labels.of(np.array(rows, float)), 1000, 10)])
    assert len(frames) == 20
    assert frames & set(range(700, 720))
    assert np.diff(sorted(frames)).min() >= 10
