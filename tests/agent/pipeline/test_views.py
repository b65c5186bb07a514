"""The bundled artifact fits itself to a camera that it has never seen, with nothing set but a line."""

import dataclasses
import statistics

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import sceneshift as api
from benchmarks.distractions import DISTRACTIONS, pets
from benchmarks.playing import slowed
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.capture.source import FixedFraming
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import Line
from sceneshift.counting.settings import CountingSettings
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.pipeline.steps import follow_up, track_frame
from sceneshift.runner.runner import Runner
from sceneshift.scene.background import Background
from sceneshift.selection.settings import SelectionSettings
from sceneshift.values import Detections, Frame, View
from sceneshift.values.boxes import boxes_of, ious
from sceneshift.values.jobs import JobResult
from sceneshift.values.turns import turned_boxes, turned_image
from tests.support.programs import json_lines, sceneshift, succeeded
from tests.support.scenes import SIZE, TWO_WALKERS, Walker, draw, from_above, picture, room

FPS = 10


@pytest.fixture(scope="module")
def artifact():
    return load_artifact(bundled_artifact()).artifact


def play(artifact, picture_at, seconds, viewpoint=None, places=lambda time: (), masks=(), runner=None, **settings):
    runner, size, results = runner or Runner(), picture_at(0).shape[1::-1], []
    pipeline = build_pipeline(artifact, SelectionSettings(**settings), FixedFraming(size, FPS), runner)
    pipeline.recall(viewpoint)
    for index in range(round(seconds * FPS)):
        pipeline.count_at(places(time := index / FPS), masks)
        results.append(track_frame(pipeline, runner, Frame(index + 1, time, time, size, picture_at(time))))
        follow_up(pipeline, runner)
    return pipeline, results


def test_a_door_is_found_by_its_first_visitor_who_is_counted_too(artifact):
    counter = PeopleCounter(CountingSettings(lines=(Line(name="door", points=((0, 0.5), (1, 0.5))),)))
    _, results = play(artifact, from_above, 9.5)
    for result in results:
        counter.update(result)
    assert results[-1].view == View(door=True, feet=False)
    assert artifact.scene.scenarios[results[-1].scenario].door
    assert results[-1].combo in ("stride-door@320", "stride-door@416")  # their height lies halfway between
    assert (counter.counts().lines, counter.anchor_in_use) == ({"door": (3, 0)}, "centre")


def test_a_street_stays_a_street(artifact):
    _, results = play(artifact, picture, 5)
    assert {result.view for result in results} == {View()}
    assert not any("door" in result.combo for result in results)


@pytest.mark.parametrize("name", ["pets", "traffic", "tree"])
def test_what_moves_before_anybody_has_walked_makes_no_door_and_no_track(artifact, name):
    def picture_at(time):
        DISTRACTIONS[name](image := room(), time + 1.5, 140)
        return image

    _, results = play(artifact, picture_at, 6)
    assert not any(result.view.door or result.tracks for result in results)


def test_the_default_effort_saves_from_the_first_frame_until_a_probe_finds_people_whom_it_misses(artifact):
    def latency(results):
        return artifact.profile.latencies[results[-1].combo]

    far = [Walker(60 + 150 * n, 200 + 90 * n, 38, 40) for n in range(6)]
    best, easy = (play(artifact, picture, 3, effort=effort)[1] for effort in ("best", "balanced"))
    assert latency(easy[:1]) == latency(easy) < latency(best) / 3
    hard = play(artifact, lambda time: picture(time, [*far, Walker(100, 680, 110, 40)], (1280, 720)), 4)[1]
    assert latency(hard) > 2 * latency(easy)
    assert len(hard[-1].tracks) >= 5


def test_no_probe_of_an_easy_street_has_the_largest_input_which_would_set_the_peak_of_memory(artifact):
    selector = play(artifact, picture, 3)[0].selector
    probes = [selector.probe(time) for time in range(3, 120)]
    assert {probe.size for probe in probes if probe} == {640}


def test_a_poster_in_changing_light_does_not_make_a_door_a_street_for_good(artifact):
    def picture_at(time):
        draw(image := from_above(max(time - 15, 0)), Walker(60, 200, 130), 0)
        return cv2.convertScaleAbs(image, alpha=0.8 + 0.2 * np.sin(4 * time) * (time < 15))

    _, results = play(artifact, picture_at, 25)
    assert results[-1].view.door


def door_by_a_pavement(time, first_visitor):
    """Two come in, and after 29 s one every 3 s. Others pass along the top all the while."""
    visited = 0 < time - first_visitor < 6.5 or time > 29
    image = from_above((time - first_visitor) % 29 * visited)
    for number in range(3):
        draw(image, Walker(20, 85, 75, 60), (time + 3.3 * number) % 10)
    return image


@pytest.mark.parametrize(("first_visitor", "line_drawn"), [(0, 0), (20, 0), (20, 19)])
def test_people_who_pass_outside_do_not_make_a_door_a_street(artifact, first_visitor, line_drawn):
    def places(time):
        return (((0.2, 0.7), (0.8, 0.7)),) * (time >= line_drawn)

    _, results = play(artifact, lambda time: door_by_a_pavement(time, first_visitor), 38, places=places)
    assert all(result.view.door for result in results[26 * FPS :])
    assert results[-1].combo == "stride-door@320"


def test_people_under_a_mask_do_not_make_a_door_a_street(artifact):
    pavement = ((0, 0), (1, 0), (1, 0.3), (0, 0.3))
    _, results = play(artifact, lambda time: door_by_a_pavement(time, 20), 38, masks=(pavement,))
    assert all(result.view.door for result in results[23 * FPS :])


def test_a_mask_that_is_given_to_a_running_pipeline_lets_the_detector_rest(artifact):
    def screen(time):
        image = room().copy()
        image[: SIZE[1] // 4] = round(time * FPS) % 2 * 60 + 80
        return image

    _, results = play(artifact, screen, 5, masks=(((0, 0), (1, 0), (1, 0.3), (0, 0.3)),))
    assert sum(result.detected for result in results[3 * FPS :]) <= 3


@pytest.mark.slow
def test_a_program_with_two_counters_counts_at_a_door_by_a_pavement():
    tracker = api.Tracker(source_fps=FPS)
    door, mat = (
        api.Counter({"door": [(0.2, 0.7), (0.8, 0.7)]}),
        api.Counter(zones={"mat": [(0, 1), (0.1, 0.9), (0.1, 1)]}),
    )
    for index in range(38 * FPS):
        tracks = tracker.update(door_by_a_pavement(time := index / FPS, 20), time)
        door.update(tracks)
        mat.update(tracks)
    assert (door.lines["door"].entered, door.anchor) == (5, "centre")


@pytest.mark.slow
def test_the_command_finds_a_door_by_a_pavement(tmp_path):
    writer = cv2.VideoWriter(str(video := tmp_path / "door.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    for index in range(36 * FPS):
        writer.write(door_by_a_pavement(index / FPS, 20))
    writer.release()
    (config := tmp_path / "door.toml").write_text('[[lines]]\nname = "door"\npoints = [[0.2, 0.7], [0.8, 0.7]]\n')
    messages = json_lines(succeeded(sceneshift("run", video, "--config", config)).stdout)
    assert [message for message in messages if "combo" in message][-1]["combo"] == "stride-door@320"


def walkers_at(time):
    image = room()
    for walker in TWO_WALKERS:
        draw(image, walker, time % 4)
    return image


def test_a_slow_board_that_is_moved_from_a_street_to_a_door_finds_that_within_seconds(artifact):
    def picture_at(time):
        return walkers_at(time) if time < 12 else from_above(time - 12)

    _, results = play(replace(artifact, profile=slowed(artifact.profile, 4)), picture_at, 21)
    assert not results[12 * FPS].view.door
    assert results[-1].view.door


def test_a_settled_street_outlasts_a_restart_and_pets_but_not_a_new_aim(artifact):
    def picture_at(time):
        if time >= 8:
            return from_above(time - 8)
        pets(image := room(), 2 * time, 200)
        return image

    learnt = play(artifact, walkers_at, 7)[0].viewpoint
    _, results = play(artifact, picture_at, 16, learnt)
    assert learnt.edges
    assert not any(result.view.door for result in results[: 8 * FPS])
    assert results[-1].view.door


def test_a_settled_street_keeps_no_background(artifact, monkeypatch):
    times = []
    monkeypatch.setattr(Background, "history", lambda _, frame: times.append(frame.captured))
    learnt = play(artifact, walkers_at, 7)[0].viewpoint
    assert times
    times.clear()
    play(artifact, walkers_at, 2, learnt)
    assert not times


@pytest.mark.slow
def test_a_view_that_was_learnt_holds_from_the_first_frame_until_people_show_another(artifact):
    learnt = play(artifact, from_above, 3.5)[0].viewpoint
    _, results = play(artifact, picture, 5, learnt)
    assert (results[0].view.door, "door" in results[0].combo) == (True, True)
    assert (results[-1].view, "door" in results[-1].combo) == (View(), False)


def test_a_pinned_combo_is_obeyed_at_a_door(artifact):
    learnt = play(artifact, from_above, 3.5)[0].viewpoint
    pipeline, results = play(artifact, from_above, 3.5, learnt, combo="stride-s@224")
    assert {(result.combo, result.view) for result in results} == {("stride-s@224", View())}
    assert pipeline.viewpoint is None


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_camera_is_tracked_in_its_own_coordinates(artifact, turns):
    _, results = play(artifact, lambda time: turned_image(picture(time), -turns), 3.5)
    last = results[-1]
    truth = turned_boxes(np.array([walker.box(last.frame.captured) for walker in TWO_WALKERS]), SIZE, -turns)
    assert last.view == View(turns=turns)
    assert (ious(truth, boxes_of(last.tracks)).max(1) > 0.6).all()


class SurestIn(Runner):
    """The drawn visitors look alike any way up, which a real queue does not."""

    def __init__(self, turns):
        super().__init__()
        self.best, self.turns = turns, []

    def run(self, job):
        done = super().run(job)
        self.turns += [job.turns] * job.family.takes_history
        scores = done.detections.scores.clip(0, 1 if job.turns == self.best else 0.55)
        return dataclasses.replace(done, detections=dataclasses.replace(done.detections, scores=scores))


@pytest.mark.parametrize("turns", [1, 2])
def test_the_door_detector_takes_the_turn_in_which_it_is_surest_and_no_visitor_is_lost_to_the_change(artifact, turns):
    counter = PeopleCounter(CountingSettings(lines=(Line(name="door", points=((0, 0.5), (1, 0.5))),)))
    _, results = play(artifact, from_above, 9.5, runner=(runner := SurestIn(turns)))
    for result in results:
        counter.update(result)
    assert statistics.mode(runner.turns[-30:]) == turns
    assert counter.counts().lines == {"door": (3, 0)}
    assert results[-1].view == View(door=True, feet=False)


class Noting(Runner):
    def __init__(self):
        super().__init__()
        self.jobs = []

    def run(self, job):
        self.jobs.append(job)
        return super().run(job)


def test_every_other_frame_is_seen_in_a_mirror_once_a_door_is_found(artifact):
    _, results = play(artifact, from_above, 3.5, runner=(runner := Noting()))
    found = next(result.frame.number for result in results if result.view.door)
    assert not any(job.mirrored for job in runner.jobs if job.frame.number < found)
    later = {(job.frame.number % 2, job.mirrored) for job in runner.jobs if job.frame.number > found and job.history}
    assert later == {(0, False), (1, True)}


def test_a_pinned_door_detector_is_not_turned(artifact):
    play(artifact, from_above, 3.5, runner=(runner := SurestIn(2)), combo="stride-door@320")
    assert set(runner.turns) == {0}


def test_far_people_in_a_large_frame_are_tracked(artifact):
    walkers, corner = (Walker(100, 200, 70, 45), Walker(400, 300, 75, -45, (140, 80, 30))), (2400, 500)

    def picture_at(time):
        margins = corner[1], 2160 - SIZE[1] - corner[1], corner[0], 3840 - SIZE[0] - corner[0]
        return cv2.copyMakeBorder(picture(time, walkers), *margins, cv2.BORDER_REPLICATE)

    last = play(artifact, picture_at, 2)[1][-1]
    truth = np.add([walker.box(last.frame.captured) for walker in walkers], (*corner, 0, 0))
    assert (ious(truth, boxes_of(last.tracks)).max(1, initial=0) > 0.5).all()


def test_an_artifact_that_knows_only_doors_gives_far_walkers_a_large_input():
    commercial = load_artifact(bundled_artifact().with_name("commercial.ssa")).artifact
    walkers = (Walker(60, 200, 75, 45), Walker(400, 300, 85, -45))
    _, results = play(commercial, lambda time: picture(time, walkers), 5)
    assert commercial.combo_named(results[-1].combo).size >= 320
    assert (len(results[-1].tracks), results[-1].view.feet) == (2, True)


def test_snow_that_only_a_larger_combo_takes_for_people_starts_no_track_when_that_combo_runs(artifact):
    def flakes(time):
        return np.c_[np.random.default_rng(round(time * FPS)).uniform(0, 0.85, (2, 2)) * SIZE, [(16, 44)] * 2]

    class Snowy:
        def load(self, job):
            pass

        def run(self, job):
            fooled = job.combo.size > 416 and not job.family.takes_history
            return JobResult(
                job, Detections(flakes(job.frame.captured), np.full(2, 0.9)) if fooled else Detections.none(), 0
            )

    runner, results = Snowy(), []
    pipeline = build_pipeline(artifact, SelectionSettings(), FixedFraming(SIZE, FPS), runner)
    for index in range(12 * FPS):
        image, time = room(), index / FPS
        for box in flakes(time).astype(int).tolist():
            cv2.rectangle(image, box, (255, 255, 255), cv2.FILLED)
        results.append(track_frame(pipeline, runner, Frame(index + 1, time, time, SIZE, image)))
        follow_up(pipeline, runner)
    assert artifact.combo_named(results[-1].combo).size > 416
    assert not any(result.tracks for result in results)


def test_the_door_detector_sees_a_sharp_picture_only_until_a_door_is_found(artifact):
    _, results = play(artifact, from_above, 3.5, runner=(runner := Noting()))
    found = next(result.frame.number for result in results if result.view.door)
    jobs = [job for job in runner.jobs if job.family.takes_history and job.history]
    assert {job.sharp for job in jobs if job.frame.number < found} == {True}
    assert {job.sharp for job in jobs if job.frame.number > found} == {False}


class BlindOnStreets(Runner):
    """As at a steep door, where the door detector gives upright boxes and a street detector few."""

    def run(self, job):
        done = super().run(job)
        return done if job.family.takes_history else dataclasses.replace(done, detections=Detections.none())


def test_a_door_with_upright_people_is_not_left_for_a_detector_that_misses_them(artifact):
    learnt = play(artifact, from_above, 3.5)[0].viewpoint
    _, results = play(artifact, walkers_at, 8, learnt, runner=BlindOnStreets())
    assert all(result.view.door for result in results)
