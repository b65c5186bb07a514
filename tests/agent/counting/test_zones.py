"""A zone's entries where tracks break. Somebody walks in over its left edge at x = 600, and is lost at 1 s."""

from dataclasses import replace

import pytest

from sceneshift.values import View
from tests.agent.counting.test_counter import census_of, of_type
from tests.support.results import person, result

YARD = {"name": "yard", "points": [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]}


def entries(second, *, first_stays=False, door=False):
    """`second` gives the x of a second track at each tenth of a second from 1.5 s on."""
    counter, events = census_of(zones=[YARD]), []
    for step in range(50):
        tracks = [person(560 + 10 * min(step, 10))] * (step <= 10 or (first_stays and step < 49))
        tracks += [person(second[step - 15], id=2)] if 0 <= step - 15 < len(second) else []
        frame = replace(result(step / 10, *tracks, ended=[1, 2] * (step == 49)), view=View(door=door))
        events += counter.update(frame)[1]
    entered = of_type(events, "enter")
    assert len(entered) == len(of_type(events, "exit"))
    assert counter.counts().zones["yard"][1] == sum("resumed" not in each for each in entered)
    return [each.get("resumed", False) for each in entered]


def test_somebody_who_is_found_again_under_a_new_id_resumes_their_visit():
    assert entries(range(700, 900, 10)) == [False, True]


def test_a_second_box_that_comes_and_goes_never_enters():
    assert entries([680] * 4, first_stays=True) == [False]


@pytest.mark.parametrize(
    ("second", "options"),
    [
        pytest.param(range(700, 900, 10), {"first_stays": True}, id="beside a visitor who is still seen"),
        pytest.param([900] * 20, {}, id="far from the lost one"),
        pytest.param(range(690, 610, -5), {}, id="out of the doorway that the other went into"),
        pytest.param([980, 970, 960], {}, id="over the picture's edge"),
        pytest.param(range(570, 700, 10), {}, id="over the zone's edge"),
        pytest.param([680] * 4, {"door": True}, id="at a door"),
    ],
)
def test_anybody_else_is_a_new_visitor(second, options):
    assert entries(second, **options) == [False, False]
