import numpy as np
import pytest

from sceneshift.selection.door_turn import DoorTurn

FPS = 12.5


def watch(door, seconds, scores_in, start=0, cost=0.008):
    """Gives the number of frames that were tried in another turn."""
    tried = 0
    for time in np.arange(start, start + seconds, 1 / FPS):
        running = np.array(scores_in(door.turns))
        if (turns := door.wanted(time, running)) is not None:
            door.add_trial(time, turns, np.array(scores_in(turns)), running, cost)
            tried += 1
    return tried


def upright_in(best):
    return lambda turns: [0.75, 0.7] if turns == best else [0.55, 0.45]


@pytest.mark.parametrize("best", range(4))
def test_two_people_show_within_a_second_which_way_is_up(best):
    watch(door := DoorTurn(), 1, upright_in(best))
    assert door.turns == best


def test_a_turn_that_suited_only_the_first_visitor_is_taken_back():
    watch(door := DoorTurn(), 1, upright_in(3))
    watch(door, 2, upright_in(0), start=1)
    assert door.turns == 0


def test_one_odd_visitor_does_not_undo_a_turn_that_has_long_won_but_a_remounted_camera_does():
    watch(door := DoorTurn(), 1000, upright_in(0))
    watch(door, 0.6, upright_in(2), start=2000)
    assert door.turns == 0
    watch(door, 300, upright_in(2), start=2001)
    assert door.turns == 2


def test_a_camera_that_looks_straight_down_is_left_as_it_is_and_seldom_tried():
    door, random = DoorTurn(), np.random.default_rng(0)
    assert watch(door, 3600, lambda _: [random.normal(0.7, 0.08)]) < 0.005 * 3600 * FPS
    assert door.turns == 0


def test_nothing_is_tried_without_people_and_little_on_a_slow_board():
    assert watch(DoorTurn(), 10, lambda _: [0.2]) == 0
    assert 0 < watch(DoorTurn(), 2, lambda _: [0.7], cost=0.1) <= 0.25 * 2 / 0.1
