"""Somebody walks through the picture every four seconds, at a little under their own height a second."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.distractions import DISTRACTIONS
from sceneshift.camera_health.doubts import Doubts
from sceneshift.camera_health.evidence import Evidence
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import Line, Zone
from sceneshift.counting.settings import CountingSettings
from sceneshift.values import Condition, Frame, Result, Track, View
from sceneshift.values.thumbnails import thumbnail
from tests.support.programs import sceneshift, succeeded
from tests.support.scenes import Walker, draw, from_above, room

SIZE, HEIGHT, PERIOD = (320, 240), 110, 4
ROOM = room(SIZE)
GATE, HALL, CEILING = ("lines", "gate"), ("zones", "hall"), ("lines", "ceiling")
PLACES = {GATE: ((0.5, 1), (0.5, 0)), CEILING: ((0, 0.05), (1, 0.05))}
ZONE = {HALL: ((0.3, 0.5), (0.9, 0.5), (0.9, 1), (0.3, 1))}


def walker_at(time):
    number = int(time // PERIOD)
    return number, Walker(-30 - 95 * number * PERIOD, 200, HEIGHT, 95)


def walking(image, time):
    draw(image, walker_at(time)[1], time)


def tracked(time):
    number, walker = walker_at(time)
    return [Track(number, walker.box(time), (walker.speed, 0), 0.9)]


def untracked(_):
    return []


class Camera:
    def __init__(self, places=PLACES, masks=()):
        self.doubts, self.time, self.number, self.open = Doubts(), 0.0, 0, set()
        lines = tuple(Line(name=name, points=points) for (kind, name), points in places.items() if kind == "lines")
        zones = tuple(Zone(name=name, points=points) for (kind, name), points in places.items() if kind == "zones")
        self.counter = PeopleCounter(CountingSettings(lines=lines, zones=zones))
        self.watch(places, masks)

    def watch(self, places, masks=()):
        self.doubts.watch(places, masks, self.counter.settings.rules.anchor_in)

    def shows(self, scene, tracks, seconds, *, fps=8, skipped=0, door=False, turns=0, **options):
        """Every doubt that was present at some time, as its kind and its place."""
        found = set()
        for _ in range(round(seconds * fps)):
            self.time, self.number, image = self.time + 1 / fps, self.number + 1 + skipped, ROOM.copy()
            scene(image, self.time)
            seen = tracks(self.time)
            ended, self.open = self.open - {track.id for track in seen}, {track.id for track in seen}
            frame = Frame(self.number, self.time, 0, SIZE, image)
            result = Result(frame, "", 0, seen, list(ended), [], view=View(door, not door, turns))
            self.doubts.update(result, lambda image=image: thumbnail(image), **options)
            self.doubts.counted(self.counter.update(result)[1])
            found |= self.present
        return found

    @property
    def present(self):
        return {(doubt.kind, doubt.place) for doubt in self.doubts.present}


def test_untracked_walkers_put_their_line_in_doubt_until_they_are_tracked_again():
    camera = Camera()
    assert camera.shows(walking, untracked, 8) == set()
    assert camera.shows(walking, untracked, 20) == {("missing_people", GATE)}
    camera.shows(walking, tracked, 20)
    assert camera.present
    camera.shows(walking, tracked, 45)
    assert not camera.present


def test_a_zone_is_watched_along_its_outline():
    assert Camera(ZONE).shows(walking, untracked, 24) == {("missing_people", HALL)}


@pytest.mark.parametrize(("missed_one_in", "doubted"), [(2, True), (12, False)])
def test_the_share_that_is_missed_decides(missed_one_in, doubted):
    found = Camera().shows(walking, lambda time: tracked(time) if time // PERIOD % missed_one_in else [], 120)
    assert bool(found) == doubted


def test_a_box_that_stands_on_the_line_explains_nobody_who_passes():
    assert Camera().shows(walking, lambda _: [Track(1, (110, 60, 100, 160), (0, 0), 0.9)], 28)


@pytest.mark.parametrize("name", DISTRACTIONS)
def test_things_that_are_no_people_raise_no_doubt(name):
    assert not Camera().shows(lambda image, time: DISTRACTIONS[name](image, time, 60), untracked, 60)


def test_nothing_under_a_mask_or_in_a_faulty_picture_is_evidence():
    assert not Camera(masks=[((0.2, 0.2), (0.8, 0.2), (0.8, 1), (0.2, 1))]).shows(walking, untracked, 28)
    assert not Camera().shows(walking, untracked, 28, condition=Condition(fault="blurred"))


def test_a_doubt_outlasts_a_change_of_other_places_but_not_of_its_own():
    camera = Camera()
    camera.watch(PLACES)
    camera.shows(walking, untracked, 28)
    camera.watch(PLACES | ZONE)
    assert camera.present == {("missing_people", GATE)}
    camera.watch({GATE: ((0.6, 1), (0.6, 0))})
    assert not camera.present


def breaking(time):
    (track,) = tracked(time)
    return [replace(track, id=2 * track.id + (time % PERIOD > 2.6))]


def test_tracks_that_break_inside_a_zone_put_it_in_doubt():
    assert Camera(ZONE | PLACES).shows(walking, breaking, 24) == {("extra_people", HALL)}
    assert not Camera(ZONE | PLACES).shows(walking, tracked, 24)


def test_one_tangle_of_tracks_is_no_verdict():
    def tangled(time):
        return [Track(min(int(2 * time), 5), (150, 90, 40, 110), (0, 0), 0.9)]

    assert not Camera(ZONE).shows(lambda *_: None, tangled, 10)


def test_what_went_wrong_before_the_picture_was_set_upright_is_forgotten():
    camera = Camera(ZONE)
    assert camera.shows(walking, untracked, 24)
    assert not camera.shows(walking, tracked, 1, turns=2)


def test_two_way_traffic_is_not_taken_for_a_door_that_swings_back():
    def to_and_fro(image, time):
        draw(image, Walker(15, 200, 60, 48), abs(time % 12 - 6))

    assert Camera().shows(to_and_fro, untracked, 24) == {("missing_people", GATE)}


def test_walkers_are_seen_to_be_missed_while_a_bus_rocks():
    assert Camera().shows(walking, untracked, 28, condition=Condition(steadiness="jolted"))


def test_unseen_walkers_put_in_doubt_a_line_that_only_feet_would_cross():
    sill = {GATE: ((0.1, 0.75), (0.9, 0.75))}
    assert Camera(sill).shows(walking, untracked, 28) == {("missing_people", GATE)}
    assert not Camera(sill).shows(walking, tracked, 28)


@pytest.mark.parametrize(("lost_after", "doubted"), [(1.9, True), (2.4, False)])
def test_tracks_that_are_lost_just_short_of_an_open_line_put_it_in_doubt(lost_after, doubted):
    def tracks(time):
        """The first three and then every other one show that nothing hides people there."""
        breaks = time > 3 * PERIOD and time // PERIOD % 2
        return [] if breaks and time % PERIOD >= lost_after else tracked(time)

    assert Camera().shows(lambda *_: None, tracks, 80) == ({("missing_people", GATE)} if doubted else set())


def test_those_who_vanish_into_a_doorway_are_counted_and_raise_no_doubt():
    camera = Camera()
    assert not camera.shows(lambda *_: None, lambda time: tracked(time) if time % PERIOD < 1.9 else [], 20)
    assert camera.counter.counts().lines["gate"] == (5, 0)


def test_tracks_that_end_under_a_mask_are_no_misses():
    camera = Camera(masks=[((0.3, 0.5), (0.7, 0.5), (0.7, 1), (0.3, 1))])
    assert not camera.shows(lambda *_: None, lambda time: tracked(time) if time % PERIOD < 1.9 else [], 20)


def test_motion_that_tracks_explain_must_also_be_counted():
    def in_pieces(time):
        return [replace(track, id=100 * track.id + int((time - 0.05) // 0.5)) for track in tracked(time)]

    camera = Camera({GATE: ((0.52, 1), (0.52, 0))})
    assert camera.shows(walking, in_pieces, 28) == {("missing_people", GATE)}
    assert camera.counter.counts().lines["gate"] == (1, 0), "only the first, before anybody was seen beyond the line"


@pytest.mark.parametrize(("apart", "doubted"), [((35, 20), True), ((95, 0), False), ((0, -140), False)])
def test_a_second_track_on_somebody_at_a_door_is_doubted_but_not_people_abreast_or_in_a_queue(apart, doubted):
    def pair(time):
        number, down = int((time - 0.5) // 3), 173 * ((time - 0.5) % 3 - 1.5)
        corners = np.add([(0, 0), apart], (83 + 64 * (number % 2), 85 + down)).tolist()
        return [Track(2 * number + n, (*corner, 90, 70), (0, 173), 0.9) for n, corner in enumerate(corners)]

    def scene(image, time):
        image[:] = from_above(time, SIZE)

    found = Camera({GATE: ((0, 0.5), (1, 0.5))}).shows(scene, pair, 16, door=True)
    assert found == ({("extra_people", GATE)} if doubted else set())


@pytest.mark.parametrize(("counted", "doubted"), [(True, False), (False, True)])
def test_a_shadow_s_short_track_at_a_door_is_no_miss_if_its_owner_is_counted(counted, doubted):
    def with_shadow(time):
        number, walker = walker_at(time)
        left = walker.box(time)[0]
        shadow = [Track(1000 + number, (left, 10, 40, 80), (walker.speed, 0), 0.5)] * (77.5 < left < 137)
        return tracked(time) * counted + shadow

    camera = Camera({GATE: PLACES[GATE]})
    camera.shows(walking, tracked, 2 * PERIOD, door=True)
    assert bool(camera.shows(walking, with_shadow, 40, door=True)) == doubted


@pytest.mark.parametrize(("lanes", "doubted"), [(0, True), (1, True), (2, False)])
def test_a_crowd_at_the_lens_needs_tracks_on_most_of_it(lanes, doubted):
    """Two queues pass down the picture, side by side."""
    coats = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 14, 3), np.uint8), (160, 280))

    def crowd(image, time):
        image[:, 80:240] = np.roll(coats, round(70 * time), 0)[:240]

    def queues(time):
        rows = range(int(time / 2) - 2, int(time / 2) + 1)
        boxes = {
            (row, lane): (90 + 90 * lane, 70 * time - 140 * row - 140, 50, 140) for row in rows for lane in range(lanes)
        }
        return [Track(2 * row + lane, box, (0, 70), 0.9) for (row, lane), box in boxes.items()]

    assert bool(Camera({GATE: ((0, 0.5), (1, 0.5))}).shows(crowd, queues, 12, door=True)) == doubted


def test_a_branch_that_is_taken_for_somebody_and_sways_over_the_line_is_doubted():
    def swaying(time):
        return [Track(1, (140 + 25 * np.sin(2.1 * time), 130, 40, 100), (52 * np.cos(2.1 * time), 0), 0.9)]

    found = Camera().shows(lambda image, time: DISTRACTIONS["tree"](image, time, 110), swaying, 14)
    assert found == {("extra_people", GATE)}


@pytest.mark.parametrize(("flow", "doubted"), [(lambda _: 70, {GATE}), (lambda time: 70 * np.sin(3 * time), set())])
def test_a_box_through_which_a_queue_passes_is_doubted_but_not_one_whose_person_sways(flow, doubted):
    def staying(time):
        return [Track(1, (110, 90, 100, 110), (flow(time), 0), 0.9)]

    assert {place for _, place in Camera().shows(lambda *_: None, staying, 8, door=True)} == doubted
    assert not Camera().shows(walking, tracked, 16, door=True)


@pytest.mark.parametrize("tracks", [tracked, untracked])
def test_one_frame_a_second_is_too_slow_for_walkers(tracks):
    camera = Camera({GATE: PLACES[GATE]} | ZONE)
    assert ("too_slow", None) in camera.shows(walking, tracks, 30, fps=1)
    camera.shows(walking, tracked, 20)
    assert ("too_slow", None) not in camera.present


def test_few_frames_are_no_fault_in_an_idle_scene_or_without_places():
    def swaying(image, time):
        DISTRACTIONS["tree"](image, time, 60)

    assert not Camera().shows(swaying, untracked, 30, fps=1, skipped=24)
    assert not Camera({}).shows(walking, tracked, 30, fps=1)


def blocks(image, seed, area=(0, 0, 312, 232)):
    random = np.random.default_rng(seed)
    for left, top in random.integers(area[:2], area[2:], (40, 2)):
        image[top : top + 8, left : left + 8] = random.integers(0, 256, 3)


def test_smears_are_a_damaged_picture_until_a_minute_has_passed_without_one():
    camera = Camera()
    found = camera.shows(lambda image, time: blocks(image, int(time // 2)), untracked, 8)
    assert found == {("damaged_picture", None)}
    camera.shows(walking, tracked, 62, fps=4)
    assert not camera.present


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(lambda image, time: blocks(image, int(time // 2), (20, 20, 110, 90)), id="a screen with slides"),
        pytest.param(lambda image, time: cv2.convertScaleAbs(image, image, 1 - time // 2 % 2 / 2), id="a lamp"),
    ],
)
def test_other_sudden_changes_are_no_damage(scene):
    assert not Camera().shows(scene, untracked, 20)


def test_a_frame_that_the_detector_was_spared_is_not_even_looked_at():
    spared = Result(Frame(1, 0, 0, SIZE, ROOM), "", 0, [], [], [], detected=False)
    Camera().doubts.update(spared, lambda: pytest.fail("it asked for the thumbnail"))


def test_rare_bad_signs_never_add_up_and_a_doubt_fades_in_a_few_quiet_hours():
    rare, evidence = Evidence(), Evidence()
    for number in range(100):
        rare.add(3600 * number, bad=True)
        evidence.add(number, bad=True)
        assert not rare.in_doubt(3600 * number)
    assert [evidence.in_doubt(3600 * hours) for hours in (0.1, 1, 3)] == [True, True, False]


@pytest.mark.slow
def test_a_run_and_an_audit_report_walkers_whom_the_detector_cannot_see(tmp_path):
    """Striped blocks, for which no detector gives a box."""
    video = tmp_path / "door.avi"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 8, SIZE)
    stripes = cv2.resize(np.random.default_rng(0).integers(0, 120, (6, 5, 3), np.uint8), (70, 90))
    for index in range(8 * 14):
        image = np.pad(ROOM, ((0, 0), (70, 70), (0, 0)))
        image[100:190, (left := 12 * (index % 32)) : left + 70] = stripes
        writer.write(np.ascontiguousarray(image[:, 70:-70]))
    writer.release()
    (tmp_path / "tally.csv").write_text("time,line,direction\n2,gate,in")
    (config := tmp_path / "site.toml").write_text(
        'combo = "stride-s@224"\n[[lines]]\nname = "gate"\npoints = [[0.5, 1], [0.5, 0]]'
    )
    log = succeeded(sceneshift("run", video, "--config", config)).stderr
    assert log.count("the counts of lines/gate are in doubt (missing_people)") == 1
    audit = ("audit", video, "--config", config, "--tally", tmp_path / "tally.csv")
    (doubt,) = json.loads(succeeded(sceneshift(*audit, "--json")).stdout)["doubts"]
    assert (doubt["kind"], doubt["place"]) == ("missing_people", "lines/gate")
    assert doubt["detail"] in succeeded(sceneshift(*audit)).stdout
