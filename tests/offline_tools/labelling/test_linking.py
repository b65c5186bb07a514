import tracemalloc
import uuid

import cv2
import numpy as np

from sceneshift.capture.footage import open_footage
from sceneshift.tracking.appearance import appearances_of
from sceneshift.values import Detections
from sceneshift.values.boxes import ious
from sceneshift_design.labelling.labeller import label_frames
from sceneshift_design.labelling.linking import Track, stitched
from sceneshift_design.labelling.stretches import choose_stretches
from sceneshift_design.labelling.teachers import Teacher
from tests.support.scenes import TWO_WALKERS, Walker, picture

FPS = 10
CROSSING = (Walker(100, 330, 170, 80), Walker(380, 320, 160, -80, (140, 80, 30)))


def labelled(walkers, frames, score=lambda frame, person: 0.95):
    """By a teacher who knows the truth, and looks twice a second."""
    images = [picture(frame / FPS, walkers) for frame in range(frames)]
    looks = []

    def detect(image):
        looks.append(frame := next(index for index, known in enumerate(images) if known is image))
        scores = [score(frame, person) for person in range(len(walkers))]
        return Detections(np.array([walker.box(frame / FPS) for walker in walkers]), np.array(scores))

    teacher = Teacher("truth", uuid.uuid4().hex, detect, detect, sure=0.9, doubtful=0.5, rate=2)
    return label_frames(images, FPS, teacher).labels, looks, lambda: label_frames(images, FPS, teacher)


def assert_follows(labels, walkers, frames):
    assert labels.ids.tolist() == list(range(1, len(walkers) + 1)) * frames
    truth = np.array([walker.box(frame / FPS) for frame in range(frames) for walker in walkers])
    assert ious(labels.boxes, truth).diagonal().min() > 0.6


def test_people_who_cross_between_key_frames_keep_their_ids():
    labels, looks, _ = labelled(CROSSING, 33)
    assert looks == [0, 5, 10, 15, 20, 25, 30, 32]
    assert_follows(labels, CROSSING, 33)


def test_someone_missed_for_a_second_is_bridged():
    labels, _, _ = labelled(TWO_WALKERS, 31, lambda frame, person: 0 if person and frame in (15, 20) else 0.95)
    assert_follows(labels, TWO_WALKERS, 31)


def test_joining_the_tracks_of_long_footage_takes_little_memory():
    box, look = np.array([10.0, 10, 20, 50]), appearances_of(picture(), np.array([[10.0, 10, 20, 50]]))[0]
    # Each pair is one person who is hidden for half a second.
    firsts = [100 * pair + offset for pair in range(1000) for offset in (1, 6)]
    tracks = [Track({first: box}, [np.ones(1)], [look]) for first in firsts]
    tracemalloc.start()
    joined = stitched(tracks, FPS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(track.first, track.last) for track in joined] == list(zip(firsts[::2], firsts[1::2], strict=True))
    assert peak < 2000**2  # a byte for each pair of tracks


def test_a_doubtful_track_is_a_distractor():
    labels, _, _ = labelled(TWO_WALKERS, 11, lambda frame, person: (0.95, 0.6)[person])
    assert labels.scored.tolist() == [True, False] * 11


def test_the_teacher_is_asked_once_for_each_picture():
    _, looks, again = labelled(TWO_WALKERS, 6)
    again()
    assert looks == [0, 5]


def test_stretches_with_people_are_found_where_the_scout_is_blind(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "long.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 2, (480, 360))
    for frame in range(100):
        image = picture(walkers=())
        if 60 <= frame < 80:  # a head and shoulders, from straight above
            cv2.circle(image, (20 * (frame - 58), 200), 14, (40, 40, 40), -1)
        writer.write(image)
    writer.release()
    assert [stretch.start for stretch in choose_stretches([open_footage(tmp_path / "long.mp4")], 10)] == [60]


def test_stretches_are_varied_and_have_people(tmp_path):
    day, night, empty = picture(), picture(seed=5) // 2, picture(walkers=())
    writer = cv2.VideoWriter(str(tmp_path / "long.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 1, day.shape[1::-1])
    for scene in (empty, day, day, day, empty, day, night, empty):
        for _ in range(10):
            writer.write(scene)
    writer.release()
    first, second = choose_stretches([open_footage(tmp_path / "long.mp4")], 20)
    assert first.start in (10, 20, 30, 50)
    assert (second.start, second.stop, second.name) == (60, 70, "long-001m00s")
