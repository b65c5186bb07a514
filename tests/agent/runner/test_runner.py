import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import msgspec
import numpy as np
import pytest

from sceneshift.detectors.backend import Backend
from sceneshift.detectors.kinds import bundled_families
from sceneshift.runner.runner import Runner
from sceneshift.tracking.appearance import APPEARANCE_LENGTH
from sceneshift.values import Frame
from sceneshift.values.family import Combo, shaped_input
from sceneshift.values.history import History, smoothed
from sceneshift.values.jobs import Job
from sceneshift.values.turns import turned_boxes, turned_image, turned_size
from tests.support.networks import found_all
from tests.support.scenes import SIZE, TWO_WALKERS, background, from_above, picture

PEOPLE = [walker.box(0) for walker in TWO_WALKERS]
RUNNING = bundled_families()["stride-s"]
FLASHED = msgspec.structs.replace(bundled_families()["stride-m"], name="stride-s")


class Watched(Backend):
    """Notes what is loaded, and can fail as an accelerator does."""

    def __init__(self, name):
        super().__init__()
        self.name, self.loads, self.broken = name, [], set()
        self.before_each = lambda: None

    def load(self, family, size, input_size, threads):
        self.loads.append(size)
        real = super().load(family, size, input_size, threads)
        place = self.name if self.accelerates(family, size) else "litert"

        def network(pixels):
            self.before_each()
            if (place, family) in self.broken:
                raise RuntimeError("transfer failed")
            return real(pixels)

        network.blank, network.reshaping_seconds = real.blank, 0.0
        network.takes_any_size = real.takes_any_size
        return network


def job(size, frame_size=SIZE, family=RUNNING, time=0.0):
    combo = Combo(name=f"stride-s@{size}", family="stride-s", size=size, threshold=0.4)
    return Job(family, combo, Frame(1, 0.0, 0.0, frame_size, picture(time, size=frame_size)))


def watched(name="litert"):
    runner = Runner()
    runner.backend = Watched(name)
    return runner, runner.backend


def test_detections_come_with_appearances():
    found = Runner().run(job(320)).detections
    assert found_all(found, PEOPLE)
    assert found.appearances.shape == (len(found.scores), APPEARANCE_LENGTH)


@pytest.mark.parametrize(("name", "again"), [("litert", [320]), ("delegate", [])])
def test_on_the_cpu_only_the_detectors_last_used_stay_loaded(name, again):
    runner, backend = watched(name)
    for size in (224, 320, 416, 224, 512, 224, 320):
        runner.load(job(size))
    assert backend.loads == [224, 320, 416, 512, *again]


def test_a_large_probe_pushes_out_all_but_the_running_network():
    runner, backend = watched()
    for size in (640, 416, 800, 416, 800, 416, 640):
        runner.load(job(size))
    assert backend.loads == [640, 416, 800, 640]


def test_a_network_that_has_fallen_out_of_use_is_unloaded_but_a_slow_cameras_is_not(monkeypatch):
    monkeypatch.setattr("sceneshift.runner.runner._UNUSED_SECONDS", 0)
    runner, backend = watched()
    for size in (320, *[224] * 5, 320, *[224] * 20, 320):
        runner.load(job(size))
    assert backend.loads == [320, 224, 320]


def test_cameras_share_a_network_unless_they_keep_needing_it_at_the_same_moment():
    runner = Runner(cameras=4)
    runner.backend = backend = Watched("litert")
    for size in 3 * (224, 320, 416, 512, 224):
        runner.load(job(size))
    assert backend.loads == [224, 320, 416, 512]
    backend.before_each, same = lambda: time.sleep(0.02), job(224)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(runner.run, [same] * 2))
        assert len(backend.loads) == 4
        assert all(found_all(done.detections, PEOPLE) for done in pool.map(runner.run, [same] * 40))
    assert backend.loads[4:] == [224]


def test_a_camera_may_change_its_resolution():
    runner = Runner()
    for size in (SIZE, (640, 400), SIZE):
        assert found_all(runner.run(job(416, size)).detections, PEOPLE)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_doors_history_is_turned_with_its_picture(turns):
    family, pictures = bundled_families()["stride-door"], [from_above(2), from_above(1.9), background(SIZE)]
    combo = Combo(name="stride-door@320", family=family.name, size=320, threshold=0.4)

    def run(turns):
        history = History(*(turned_image(each, -turns) for each in pictures))
        frame = Frame(1, 0.0, 0.0, turned_size(SIZE, turns), history.now)
        return Runner().run(Job(family, combo, frame, history, turns))

    upright, turned = run(0).detections, run(turns)
    assert len(upright.scores)
    assert turned.detections.scores.tolist() == upright.scores.tolist()
    assert turned.turned_back().boxes == pytest.approx(turned_boxes(upright.boxes, SIZE, -turns))


@pytest.mark.parametrize("rows", [None, slice(0, 24)], ids=["whole", "part"])
def test_a_mirrored_job_shows_the_network_a_mirror_image_and_gives_boxes_in_the_picture(rows):
    family, pictures = bundled_families()["stride-door"], [from_above(2), from_above(1.9), background(SIZE)]
    combo = Combo(name="stride-door@640", family=family.name, size=640, threshold=0.4)
    wanted = np.zeros((36, 64), bool)
    wanted[rows, 10:40] = True

    def run(flip, *, mirrored):
        history = History(*(np.ascontiguousarray(flip(each)) for each in pictures))
        frame = Frame(1, 0.0, 0.0, SIZE, history.now)
        return Runner().run(Job(family, combo, frame, history, 0, rows and flip(wanted), mirrored)).detections

    seen, expected = run(np.asarray, mirrored=True), run(np.fliplr, mirrored=False)
    assert len(seen.scores)
    assert seen.scores.tolist() == expected.scores.tolist()
    assert seen.boxes[:, 0] + seen.boxes[:, 2] == pytest.approx(SIZE[0] - expected.boxes[:, 0])


@pytest.mark.parametrize(("name", "loads"), [("litert", [320]), ("delegate", [320, 224, 512, 320])])
def test_on_the_cpu_a_doors_probes_use_the_running_network_and_find_what_their_own_would(name, loads):
    runner, backend = watched(name)
    family, history = bundled_families()["stride-door"], History(from_above(2), from_above(1.9), background(SIZE))
    for size, turns, probe in [(320, 0, False), (224, 0, True), (512, 0, True), (320, 1, True), (320, 0, False)]:
        combo = Combo(name=f"stride-door@{size}", family=family.name, size=size, threshold=0.4)
        asked = Job(family, combo, Frame(1, 0.0, 0.0, SIZE, history.now), history, turns, probe=probe)
        found, alone = (each.run(asked).detections for each in (runner, Runner()))
        assert found.boxes.tolist() == alone.boxes.tolist() != []
    assert backend.loads == loads


def test_a_band_and_its_whole_frame_stay_loaded_together():
    runner, backend = watched()
    for size in 5 * [SIZE, (SIZE[0], 180)]:
        runner.load(job(224, size))
    assert backend.loads == [224, 224]


@pytest.mark.parametrize("first_to_notice", [RUNNING, FLASHED], ids=["running", "flashed"])
def test_an_accelerator_that_fails_costs_neither_artifact_a_frame(first_to_notice):
    runner, backend = watched("delegate")
    for family in (RUNNING, FLASHED):
        runner.run(job(320, family=family))
    backend.broken |= {("delegate", RUNNING), ("delegate", FLASHED)}
    for family in (first_to_notice, RUNNING, FLASHED):
        assert found_all(runner.run(job(320, family=family)).detections, PEOPLE)
    assert backend.name == "litert"
    assert "transfer failed" in backend.problem


def test_a_flashed_network_that_the_accelerator_cannot_run_leaves_it_to_the_others():
    runner, backend = watched("delegate")
    runner.run(job(320))
    backend.broken.add(("delegate", FLASHED))
    assert found_all(runner.run(job(320, family=FLASHED)).detections, PEOPLE)
    assert (backend.accelerates(RUNNING, 320), backend.accelerates(FLASHED, 320)) == (True, False)


def test_a_failure_on_the_cpu_is_not_hidden():
    runner, backend = watched()
    backend.broken.add(("litert", RUNNING))
    with pytest.raises(RuntimeError, match="transfer failed"):
        runner.run(job(320))


def test_a_replaced_artifacts_networks_are_unloaded():
    runner, backend = watched("delegate")
    jobs = [job(224), job(320, family=FLASHED)]
    for each in jobs:
        runner.load(each)
    runner.keep_only([FLASHED])
    for each in jobs:
        runner.load(each)
    assert backend.loads == [224, 320, 224]


def test_two_threads_that_share_a_network_get_their_own_answers():
    runner, jobs = Runner(), [job(224), job(224, time=3)]
    expected, answers = [runner.run(each).detections.boxes.tolist() for each in jobs], [[], []]

    def work(index):
        answers[index] += [runner.run(jobs[index]).detections.boxes.tolist() for _ in range(100)]

    threads = [threading.Thread(target=work, args=(index,)) for index in (0, 1)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == [100 * [boxes] for boxes in expected]


def test_the_door_detector_is_given_a_smoothed_picture_unless_the_job_is_sharp():
    family, size = bundled_families()["stride-door"], shaped_input(320, SIZE)
    combo = Combo(name="stride-door@320", family=family.name, size=320, threshold=0.4)
    history = History(from_above(2), from_above(1.9), background(SIZE))
    grainy = cv2.resize(history.now, size)
    grainy[::3, ::3] //= 2

    def scores(image, **options):
        return (
            Runner().run(Job(family, combo, Frame(1, 0, 0, size, image), history, **options)).detections.scores.tolist()
        )

    assert scores(grainy) == scores(smoothed(grainy), sharp=True) != scores(grainy, sharp=True)
