"""People are 40 by 100 pixels, walk right at 100 a second, and meet a line at x = 500 after 2.5 s."""

from dataclasses import replace

import pytest

from tests.agent.counting.test_hidden_steps import crossings, walk

WALKER = walk(1, 10, 40, 350)


def glimpsed(sightings, *tenths):
    return {tenth: replace(track, predicted=tenth not in tenths) for tenth, track in sightings.items()}


def counted(*walks):
    return [track for track, _, _ in crossings(*walks, door=True)]


@pytest.mark.parametrize(
    "second",
    [
        pytest.param(glimpsed(walk(2, 10, 40, 340, top=210), 10, 22, 27), id="now and then"),
        pytest.param(walk(2, 25, 28, 490), id="only at the line"),
        pytest.param(glimpsed(walk(2, 10, 21, 345), 10, 21), id="lost before the line, where it would walk on unseen"),
    ],
)
def test_a_second_box_on_somebody_adds_no_crossing(second):
    assert counted(WALKER, second) == [1]


@pytest.mark.parametrize(
    "second",
    [
        pytest.param(walk(2, 10, 40, 350, top=270), id="abreast"),
        pytest.param(walk(2, 10, 40, 340), id="a couple, seen from the side"),
        pytest.param(glimpsed(walk(2, 10, 40, 275, pace=150), 10, 24, 27), id="once seen apart"),
        pytest.param(walk(2, 10, 40, 325), id="at their heels"),
        pytest.param(walk(2, 10, 40, 275, pace=150), id="overtaking at the line"),
        pytest.param(walk(2, 15, 45, 350), id="half a second behind"),
    ],
)
def test_two_people_count_twice_however_close(second):
    assert sorted(counted(WALKER, second)) == [1, 2]


def test_on_a_street_somebody_who_is_glimpsed_beside_another_counts():
    assert len(crossings(WALKER, walk(2, 25, 28, 490))) == 2


@pytest.mark.parametrize(("seen", "people"), [((25, 28), 1), ((10, 40), 2)], ids=["a glimpse", "an adult with a child"])
def test_on_a_street_a_taller_box_on_somebody_counts_only_if_it_lasts(seen, people):
    sightings = walk(2, *seen, 240 + 10 * seen[0])
    taller = {tenth: replace(track, box=(track.box[0], 150, 50, 150)) for tenth, track in sightings.items()}
    assert len(crossings(WALKER, taller)) == people


def test_on_a_street_a_taller_box_that_lags_by_half_a_second_is_still_the_same_person():
    slow, sightings = walk(1, 10, 60, 440, pace=30), walk(2, 26, 50, 473, pace=30)
    taller = {tenth: replace(track, box=(track.box[0], 150, 40, 150)) for tenth, track in sightings.items()}
    assert len(crossings(slow, glimpsed(taller, 26, 35, 36, 45))) == 1


def test_two_who_meet_on_the_line_both_count():
    assert sorted(counted(walk(1, 24, 40, 490), walk(2, 24, 40, 510, pace=-100))) == [1, 2]


def test_a_guessed_box_does_not_show_that_there_are_two():
    astray = walk(2, 10, 40, 345) | walk(2, 11, 19, 360, top=280)
    assert counted(WALKER, glimpsed(astray, 10, 24, 27)) == [1]
