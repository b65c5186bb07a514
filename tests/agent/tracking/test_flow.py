from dataclasses import replace

import numpy as np
import pytest

from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.places import Line
from sceneshift.counting.settings import CountingSettings
from sceneshift.tracking.flow import Flow, Glimpse
from sceneshift.tracking.tracker import Tracker
from sceneshift.values import Detections, View
from sceneshift.values.thumbnails import thumbnail
from tests.support.results import result
from tests.support.scenes import SIZE, background, room

COAT = room(seed=3)[:120, :120]


def with_coats(*corners):
    image = background()
    for left, top in corners:
        image[top : top + 120, left : left + 120] = COAT
    return Glimpse(thumbnail(image))


def test_neighbours_who_pass_each_other_each_get_their_own_step_and_the_floor_none():
    before, after = with_coats((60, 100), (190, 100)), with_coats((60, 115), (190, 85))
    boxes = np.array([[120, 160, 120, 120], [250, 160, 120, 120], [410, 280, 100, 100]], float).T
    assert pytest.approx(np.array([[0, 15], [0, -15], [0, 0]]), abs=4) == Flow().shifts(before, after, boxes, SIZE).T


def test_the_steps_of_small_neighbours_are_found_in_the_detail():
    def glimpse(step):
        image = background()
        for left, top in ((200, 100 + step), (216, 100 - step)):
            image[top : top + 16, left : left + 16] = COAT[::7, ::7][:16, :16]
        return Glimpse(thumbnail(image), image)

    boxes, steps = np.array([[208, 108, 16, 16], [224, 108, 16, 16]], float).T, np.array([[0, 3], [0, -3]])
    assert pytest.approx(steps, abs=1) == Flow().shifts(glimpse(0), glimpse(3), boxes, SIZE).T
    coarse = (glimpse(step)._replace(detail=None) for step in (0, 3))
    assert pytest.approx(steps, abs=1) != Flow().shifts(*coarse, boxes, SIZE).T


def test_the_centre_of_somebody_who_is_still_coming_in_moves_half_as_far():
    before, after = with_coats((60, 20)), with_coats((60, 35))
    boxes = np.array([[120, 70, 120, 140], [120, 80, 120, 120]], float).T
    cut, whole = Flow().shifts(before, after, boxes, SIZE)[1]
    assert (cut, whole) == pytest.approx((7.5, 15), abs=3)


def test_no_search_is_made_while_only_what_is_outside_the_boxes_moves():
    flow, boxes = Flow(), np.array([[360, 160, 120, 120]], float).T
    flow._search = None
    before, after = with_coats((60, 100), (300, 100)), with_coats((60, 115), (300, 100))
    assert flow.shifts(before, after, boxes, SIZE).tolist() == [[0], [0]]


def crossings_at_a_door(seen_at, scores=(0.8,), waited=0):
    """A coat goes down over the middle of the picture, where `seen_at` says what the detector makes of it."""
    tracker, counter = Tracker(), PeopleCounter(CountingSettings(lines=(Line(name="a", points=((0, 0.5), (1, 0.5))),)))
    tracker.expect(door=True)
    for index in range(36 + 25 * waited):
        time, top = index / 25, 10 + 6 * max(index - 25 * waited, 0)
        boxes = np.array(seen_at(top), float).reshape(-1, 4)
        found = Detections(boxes, np.resize(scores, len(boxes)))
        tracks = tracker.update(time, SIZE, found, 0.5, glimpse=with_coats((60, top)))
        seen = result(time, *tracks, ended=tracker.take_ended(), size=SIZE)
        counter.update(replace(seen, view=View(door=True, feet=False), by_flow=tracker.by_flow))
    counter.end_all("shutdown")
    return counter.counts().lines["a"]


@pytest.mark.parametrize(
    "seen_at",
    [
        pytest.param(lambda top: [(60, top, 120, 120)], id="seen throughout"),
        pytest.param(lambda top: [(60, top, 120, 120)] * (top < 100), id="missed from just before the line on"),
        pytest.param(lambda top: [(60, top if top < 100 else 10, 120, 120)], id="their box goes to the next in line"),
        pytest.param(
            lambda top: [(90, top + 30, 50, 50) if top < 75 else (50, top - 10, 140, 140)], id="a head, then all"
        ),
    ],
)
def test_somebody_at_a_door_counts_once(seen_at):
    assert crossings_at_a_door(seen_at) == (1, 0)


def test_a_doubtful_box_on_a_shadow_is_not_carried_over_the_line_with_its_owner():
    def with_shadow(top):
        return [(60, top, 120, 120)] + [(100, top + 10, 170, 110)] * (top < 100)

    assert crossings_at_a_door(with_shadow, scores=(0.8, 0.48)) == (1, 0)


def test_a_box_on_a_seat_is_not_carried_over_the_line_by_somebody_who_covers_it():
    def with_seat(top):
        return [(60, top, 120, 120)] + [(100, 115, 40, 50)] * (top < 70)

    assert crossings_at_a_door(with_seat, waited=1) == (1, 0)


@pytest.mark.parametrize(("side", "tracked"), [(200, True), (80, True), (40, False)])
def test_a_middling_score_makes_a_track_at_a_door_unless_everybody_is_far(side, tracked):
    tracker, found = Tracker(), Detections(np.array([[100.0, 100, side, side]]), np.array([0.5]))
    tracker.expect(door=True)
    assert any(tracker.update(index / 12, SIZE, found, 0.62) for index in range(6)) == tracked


@pytest.mark.parametrize(("step", "taken"), [(6, 0.9), (-6, 0.9), (0, 0.7)])
def test_of_two_near_boxes_a_walker_at_a_door_takes_the_one_ahead_and_not_the_next_in_the_queue(step, taken):
    tracker, way = Tracker(), np.sign(step) or 1
    tracker.expect(door=True)
    for index in range(11):
        top = 120 + step * index
        tops, scores = ([top], [0.8]) if index < 10 else ([top - 22 * way, top + 28 * way], [0.7, 0.9])
        found = Detections(np.array([(60, each, 120, 120) for each in tops], float), np.array(scores))
        tracks = tracker.update(index / 25, SIZE, found, 0.5, glimpse=with_coats((60, top)))
    assert [track.score for track in tracks if track.id == 1] == [taken]
