"""People are 40 by 100 pixels, walk right at 100 a second, and meet a line at x = 500."""

from dataclasses import replace

import msgspec
import pytest

from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.settings import CountingSettings
from sceneshift.values import Track, View
from tests.support.results import result

LINE = {"name": "gate", "points": [[0.5, 1], [0.5, 0]]}


def walk(number, start, stop, first_x, *, pace=100, top=200):
    """Sightings by the tenth of a second."""
    places = {tenth: first_x + pace * (tenth - start) / 10 for tenth in range(start, stop + 1)}
    return {tenth: Track(number, (x - 20, top, 40, 100), (pace, 0), 0.9) for tenth, x in places.items()}


def bystander(x, number=9):
    return walk(number, 0, 100, x, pace=0)


def crossings(*walks, ending=None, door=False, **settings):
    """A track is given up 4 seconds after its last sighting."""
    found = []
    counter = PeopleCounter(msgspec.convert({"lines": [LINE]} | settings, CountingSettings), found.append)
    for tenth in range(101):
        ended = [each[max(each)].id for each in walks if max(each) + 40 == tenth and not ending]
        seen = result(tenth / 10, *(each[tenth] for each in walks if tenth in each), ended=ended)
        counter.update(replace(seen, view=View(door=door)))
    counter.end_all(ending or "shutdown")
    assert sum(counter.counts().lines["gate"]) == len(found)
    return [
        (crossing.track, crossing.direction, round(crossing.time - result(0).frame.captured, 1)) for crossing in found
    ]


def test_somebody_who_is_lost_behind_another_walks_on():
    assert crossings(walk(1, 10, 20, 350), bystander(460)) == [(1, "in", 2.5)]


def test_at_a_door_a_box_that_ends_under_somebody_may_be_their_shadow_and_does_not_walk_on():
    assert crossings(walk(1, 10, 20, 300), bystander(410)) == [(1, "in", 3.0)]
    assert crossings(walk(1, 10, 20, 300), bystander(410), door=True) == []


def test_somebody_who_is_lost_while_the_picture_cuts_them_off_walks_on():
    assert crossings(walk(1, 10, 20, 350, top=420)) == [(1, "in", 2.5)]


def test_somebody_who_steps_out_from_behind_another_came_from_there():
    assert crossings(walk(1, 10, 30, 530), bystander(540)) == [(1, "in", 0.7)]


@pytest.mark.parametrize(
    "walks",
    [
        pytest.param([walk(1, 10, 20, 350)], id="vanishes in plain view"),
        pytest.param([walk(1, 10, 30, 549)], id="appears in plain view, too far from the line for a doorway"),
        pytest.param([walk(1, 10, 20, 470, pace=20), bystander(480)], id="dawdles"),
        pytest.param([walk(1, 10, 12, 430), bystander(460)], id="is glimpsed"),
        pytest.param([walk(1, 10, 20, 200), bystander(310)], id="is lost far from the line"),
        pytest.param([walk(1, 0, 20, 530), bystander(540)], id="was there when the run began"),
    ],
)
def test_no_step_is_supposed_without_cause(walks):
    assert crossings(*walks) == []


def test_a_lost_camera_or_a_mask_carries_nobody_over():
    walks = walk(1, 10, 20, 350), bystander(460)
    assert crossings(*walks, ending="camera_lost") == []
    assert crossings(*walks, masks=[{"points": [[0.55, 0], [0.7, 0], [0.7, 1], [0.55, 1]]}]) == []


@pytest.mark.parametrize(("found_at", "x"), [(23, 480), (28, 530)])
def test_one_person_under_two_ids_crosses_once(found_at, x):
    assert len(crossings(walk(1, 10, 20, 350), walk(2, found_at, 50, x), bystander(460), bystander(540, 8))) == 1


def test_a_box_that_stays_on_somebody_has_not_stepped_out_from_behind_them():
    assert crossings(walk(1, 0, 40, 440), walk(2, 10, 40, 530, top=190)) == [(1, "in", 0.6)]


def test_two_who_were_seen_together_both_cross():
    assert len(crossings(walk(1, 10, 20, 350), walk(2, 10, 40, 360))) == 2
