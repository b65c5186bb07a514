import numpy as np
import pytest

from sceneshift.selection.orientation import Orientation
from sceneshift.selection.view import Movement, ViewFinder, is_door_view, votes, without_groups, without_slivers
from sceneshift.values import View
from sceneshift.values.thumbnails import thumbnail
from tests.support.scenes import Walker, draw, room

SIZE = (640, 480)
WALKER, FROM_ABOVE, NEAR_AND_CUT = (300, 200, 40, 110), (300, 200, 90, 80), (250, 120, 180, 360)
NEAR_AND_WHOLE, HALF_OUT = (250, 40, 130, 380), (0, 440, 40, 40)
NOBODY = np.empty((0, 4))


def boxes(*rows):
    return np.array(rows, float)


def seen(finder, box, times, start=0):
    for index in range(times):
        finder.add(start + index / 25, boxes(box), SIZE)
    return finder.view


@pytest.mark.parametrize(
    ("box", "view"),
    [
        (WALKER, View(door=False, feet=True)),
        (FROM_ABOVE, View(door=True, feet=False)),
        (NEAR_AND_CUT, View(door=True, feet=False)),
        (NEAR_AND_WHOLE, View(door=True, feet=True)),
        (HALF_OUT, None),
        ((300, 200, 16, 18), None),
        pytest.param((100, 200, 260, 90), None, id="a car"),
    ],
)
def test_a_few_sightings_tell_the_view(box, view):
    assert seen(ViewFinder(), box, 5) == view


def test_an_odd_passer_by_does_not_change_a_settled_view_but_a_moved_camera_does():
    finder = ViewFinder()
    seen(finder, WALKER, 300)
    assert not seen(finder, FROM_ABOVE, 60).door
    assert seen(finder, FROM_ABOVE, 150).door


def test_one_upright_passenger_neither_settles_a_street_nor_ends_a_door():
    street, door = ViewFinder(), ViewFinder()
    seen(street, WALKER, 40)
    seen(door, FROM_ABOVE, 3)
    assert not street.sure
    assert seen(door, WALKER, 40).door
    assert not seen(door, WALKER, 100, start=2).door
    assert door.sure


def test_somebody_large_calls_for_the_door_detector_only_if_the_street_detector_misses_them():
    large = boxes((250, 100, 90, 220))
    assert [votes(large, SIZE, tracked)[0, 0] for tracked in (NOBODY, large, None)] == [True, False, False]
    assert not votes(boxes(WALKER), SIZE, NOBODY).any()


def test_a_foot_at_the_edge_is_not_taken_for_a_small_person():
    assert without_slivers(boxes(HALF_OUT, NEAR_AND_CUT), SIZE).tolist() == [list(NEAR_AND_CUT)]


def test_labelled_footage_is_judged_by_most_of_its_people():
    assert is_door_view(boxes(FROM_ABOVE, FROM_ABOVE, WALKER), SIZE)
    assert not is_door_view(boxes(FROM_ABOVE, WALKER, WALKER), SIZE)
    assert not is_door_view(NOBODY, SIZE)


def test_a_box_round_two_tracked_walkers_has_no_vote():
    pair, walkers = (295, 195, 100, 120), boxes(WALKER, (350, 200, 40, 110))
    assert without_groups(boxes(pair, NEAR_AND_WHOLE), walkers[:1]).shape == (2, 4)
    assert without_groups(boxes(pair, HALF_OUT), walkers).tolist() == [list(HALF_OUT)]


def test_only_boxes_with_movement_in_them_are_heard():
    before = np.zeros((64, 128), np.uint8)
    now = before.copy()
    now[28:36, 62:76] = 99
    movement, coat = Movement(before, now, SIZE), (20, 20, 90, 80)
    assert movement.within(boxes(FROM_ABOVE, coat)).tolist() == [list(FROM_ABOVE)]
    assert movement.mostly_outside(boxes(coat))
    assert not movement.mostly_outside(boxes(FROM_ABOVE))
    assert not Movement(before, before, SIZE)


def turns_after_trial(found_by_turn, orientation=None, time=0, *, suspected=True, margin=0.2):
    orientation = orientation or Orientation()
    lying = (100, 100, 110, 40) if max(found_by_turn, default=1) % 2 else (100, 100, 40, 110)
    orientation.add_sightings(time, boxes(*[lying] * 6 * suspected).reshape(-1, 4), NOBODY, SIZE)
    assert orientation.wanted(time) is not None
    while (turns := orientation.wanted(time)) is not None:
        people = boxes(*[(left, 100, 40, 110) for left in found_by_turn.get(turns, ())]).reshape(-1, 4)
        orientation.add_trial(time, people, np.full(len(people), margin), SIZE)
    return orientation.turns


@pytest.mark.parametrize(
    ("found_by_turn", "turns"),
    [
        pytest.param({3: (50, 300, 500), 0: (300,)}, 3, id="on its side"),
        pytest.param({3: (50, 500), 1: (100, 400)}, 0, id="from above, where people lie every way"),
        pytest.param({3: (280, 300, 330)}, 0, id="one corner of a fisheye"),
        pytest.param({}, 0, id="nobody"),
    ],
)
def test_a_picture_is_turned_only_on_clear_evidence(found_by_turn, turns):
    assert turns_after_trial(found_by_turn) == turns


def test_a_door_on_its_side_keeps_the_door_detector_if_the_other_barely_sees_its_people():
    assert turns_after_trial({3: (50, 300, 500)}, margin=0.09) == 0


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_door_stays_a_door_although_a_street_detector_finds_its_few_slender_people(turns):
    orientation = Orientation()
    orientation.add_sightings(0, boxes(*[(100, 100, 110, 100)] * 12), NOBODY, SIZE)
    assert turns_after_trial({turns: (50, 300, 500)}, orientation) == 0


@pytest.mark.parametrize(("second", "turns"), [({2: (500,)}, 2), ({2: (120,)}, 0), ({1: (500,)}, 0)])
def test_lone_walkers_turn_the_picture_once_they_have_agreed_in_different_places(second, turns):
    assert turns_after_trial({2: (100,)}, orientation := Orientation()) == 0
    assert turns_after_trial(second, orientation, 10, suspected=False) == turns


def test_a_turned_picture_outlasts_one_trial_without_anybody_and_a_narrow_win():
    orientation, trials = Orientation(), [{2: (50, 500)}, {}, {2: (50, 100, 500), 0: (50, 500)}, {}, {}]
    assert [turns_after_trial(found, orientation, 100 * n) for n, found in enumerate(trials)] == [2, 2, 2, 2, 0]
    assert orientation.wanted(1000) is None


def test_walkers_who_are_being_tracked_raise_no_suspicion():
    orientation = Orientation()
    orientation.add_sightings(0, boxes(*[WALKER] * 8), boxes(WALKER), SIZE)
    assert orientation.wanted(0) is None


def test_the_second_sighting_gives_a_verdict():
    assert seen(ViewFinder(), FROM_ABOVE, 1) is None
    assert seen(ViewFinder(), FROM_ABOVE, 2).door


def test_somebody_far_and_slow_is_heard_although_only_one_edge_of_theirs_changes():
    before, stroller = np.zeros((64, 128), np.uint8), boxes((300, 200, 45, 50))
    now = before.copy()
    now[27:33, 61] = 99
    assert Movement(before, now, SIZE).holds(stroller).all()


@pytest.mark.parametrize("shift", [(0, 0), (3, 2), (-2, 4)])
def test_under_a_tremor_a_walker_moves_and_a_dummy_does_not(shift):
    def seen(time, across, down):
        image = room()
        for figure in figures:
            draw(image, figure, time)
        return thumbnail(np.roll(image, (down, across), (0, 1)))

    figures = [Walker(100, 300, 120, 80), Walker(380, 300, 120)]
    movement = Movement(seen(0, 0, 0), seen(0.15, *shift), (480, 360), ignore_tremor=True)
    assert movement.holds(np.array([figure.box(0.15) for figure in figures])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("box", "tracked", "view"),
    [(FROM_ABOVE, NOBODY, View(door=True, feet=False)), (FROM_ABOVE, boxes(WALKER), None), (WALKER, NOBODY, None)],
)
def test_one_box_is_enough_only_for_a_door_and_while_the_street_detector_tracks_nobody(box, tracked, view):
    finder = ViewFinder()
    finder.add(0, boxes(box), SIZE, tracked)
    assert finder.view == view
