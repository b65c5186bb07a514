"""Lines at walls and at the picture's edges. People are 40 by 100 pixels, in a picture of 1000 by 500."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.settings import CountingSettings
from sceneshift.values import Track, View
from tests.support.results import SIZE, person, result

OUTWARDS = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1)}


def line_along(edge, inset=0.0):
    """Drawn so that `in` is into the picture."""
    near, far = inset, 1 - inset
    return {
        "left": [[near, 1], [near, 0]],
        "right": [[far, 0], [far, 1]],
        "top": [[0, near], [1, near]],
        "bottom": [[1, far], [0, far]],
    }[edge]


def leaving(edge, step=10, least_visible=0.6):
    """From the middle outwards, in boxes that the edge cuts, for as long as a detector would find the person."""
    corner, tracks = np.array([480.0, 200.0]), []
    while True:
        low, high = np.maximum(corner, 0), np.minimum(np.add(corner, (40, 100)), SIZE)
        if np.prod(np.maximum(high - low, 0)) < least_visible * 4000:
            return tracks
        tracks.append(Track(1, (*low.tolist(), *(high - low).tolist()), (0.0, 0.0), 0.9, False))
        corner += np.multiply(OUTWARDS[edge], step)


def counted(points, tracks, anchor="feet", ending=None):
    settings = {"lines": [{"name": "door", "points": points}], "counting": {"anchor": anchor}}
    counter = PeopleCounter(msgspec.convert(settings, CountingSettings))
    for index, track in enumerate(tracks):
        counter.update(result(index / 10, track))
    if ending:
        counter.end_all(ending)
    else:
        counter.update(result(len(tracks), ended=[1]))
    return counter.counts().lines["door"]


@pytest.mark.parametrize("anchor", ["feet", "centre"])
@pytest.mark.parametrize("inset", [0, 0.001, 0.01, 0.03, 0.1])
@pytest.mark.parametrize("edge", OUTWARDS)
def test_each_passage_counts_once_at_any_pace(edge, inset, anchor):
    points = line_along(edge, inset)
    for step, least_visible in [(3, 0.3), (10, 0.6), (10, 1), (70, 0.6)]:
        out = leaving(edge, step, least_visible)
        assert counted(points, out, anchor) == counted(points[::-1], out[::-1], anchor) == (0, 1)
        assert counted(points, out[::-1], anchor) == counted(points[::-1], out, anchor) == (1, 0)
        assert counted(points, out[::-1] + out, anchor) == (1, 1)


@pytest.mark.parametrize("edge", OUTWARDS)
def test_nobody_counts_who_turns_back_stands_there_is_lost_far_off_or_uses_another_edge(edge):
    out = leaving(edge)
    walks = [out + out[::-1], leaving(edge, step=3)[-2:] * 20, out[:8], out[:8][::-1]]
    walks += [leaving(other)[::way] for other in OUTWARDS if other != edge for way in (1, -1)]
    assert [counted(line_along(edge), walk) for walk in walks] == [(0, 0)] * len(walks)


def test_crossings_are_timed_by_the_first_and_the_last_sighting_at_the_edge():
    settings, crossings = {"lines": [{"name": "door", "points": line_along("left")}]}, []
    counter = PeopleCounter(msgspec.convert(settings, CountingSettings), crossings.append)
    there_and_back = leaving("left")[::-1] + leaving("left")
    for second, track in enumerate(there_and_back):
        counter.update(result(second, track))
    counter.update(result(second + 4, ended=[1]))
    assert crossings == [(0, "door", "in", 1), (second, "door", "out", 1)]


def test_only_the_stretch_between_its_ends_counts():
    out = leaving("bottom")
    assert counted([[0.4, 1], [0.1, 1]], out[::-1] + out) == (0, 0)
    assert counted([[0.6, 1], [0.4, 1]], out[::-1] + out) == (1, 1)


@pytest.mark.parametrize("ending", ["camera", "shutdown"])
def test_somebody_at_the_edge_when_the_picture_ends_has_not_left(ending):
    assert counted(line_along("left"), leaving("left"), ending=ending) == (0, 0)


def test_a_head_that_reaches_the_top_as_somebody_comes_nearer_crosses_nothing():
    nearing = [Track(1, (480, 100 - 10 * n, 40, 100 + 30 * n), (0.0, 0.0), 0.9, False) for n in range(11)]
    assert counted(line_along("top"), nearing) == counted(line_along("top"), nearing[::-1]) == (0, 0)


def test_a_short_line_that_points_into_the_picture_is_an_ordinary_one():
    assert counted([[0.5, 1], [0.5, 0.9]], [person(450, 520), person(550, 520)]) == (1, 0)


SILL = {"name": "door", "points": [[0.5, 0.8], [0.5, 0.4]]}  # at x = 500, from y = 400 to 200; `in` is rightwards
FROM_THE_SILL = range(525, 700, 10)
OVER_THE_SILL = range(400, 610, 10)


def walk(number, tenth, xs, y=300):
    """Sightings by the tenth of a second, from that one on."""
    return {tenth + index: person(x, y, number) for index, x in enumerate(xs)}


def at_the_sill(*walks, view=lambda _: View(), line=SILL, by_flow=False, **settings):
    """Each crossing's track and direction. A track is given up 4 seconds after its last sighting."""
    found = []
    counter = PeopleCounter(msgspec.convert({"lines": [line]} | settings, CountingSettings), found.append)
    for tenth in range(max(map(max, walks)) + 41):
        ended = [each[max(each)].id for each in walks if max(each) + 40 == tenth]
        seen = result(tenth / 10, *(each[tenth] for each in walks if tenth in each), ended=ended)
        counter.update(replace(seen, view=view(tenth), by_flow=by_flow))
    return [(crossing.track, crossing.direction) for crossing in found]


@pytest.mark.parametrize("view", [View(), View(door=True, feet=False)])
def test_those_count_who_come_out_of_a_wall_at_the_line_or_go_into_it(view):
    walks = walk(1, 10, FROM_THE_SILL), walk(2, 100, FROM_THE_SILL[::-1])
    assert at_the_sill(*walks, view=lambda _: view) == [(1, "in"), (2, "out")]
    mirrored = walk(1, 10, [1000 - x for x in FROM_THE_SILL])
    assert at_the_sill(mirrored, view=lambda _: view) == [(1, "out")]


def test_a_queue_that_comes_out_counts_once_each():
    walks = [walk(number, 10 * number, FROM_THE_SILL) for number in range(1, 6)]
    assert at_the_sill(*walks) == [(number, "in") for number in range(1, 6)]


def test_somebody_counts_who_opens_a_door_that_faces_the_camera():
    sill = {"name": "door", "points": [[0.4, 0.5], [0.6, 0.5]]}

    def nearing(feet):
        return {10 + index: person(500, feet + 6 * index) for index in range(15)}

    assert at_the_sill(nearing(258), line=sill) == [(1, "in")]
    assert at_the_sill(nearing(320), line=sill) == [], "the line passes behind their chest"


@pytest.mark.parametrize(
    "sightings",
    [
        pytest.param(walk(1, 10, range(560, 700, 10)), id="appears a stride from it"),
        pytest.param(walk(1, 10, [570, 630]), id="is seen twice, with long steps"),
        pytest.param(walk(1, 10, FROM_THE_SILL, y=430), id="appears past its end"),
        pytest.param(walk(1, 1, FROM_THE_SILL), id="was there when the run began"),
        pytest.param(walk(1, 10, [525, 530, 520, 535] * 10), id="stands at it"),
        pytest.param(walk(1, 10, [520, 530, 538, 538]), id="has a box that settles"),
        pytest.param(walk(1, 10, [*FROM_THE_SILL[::-1], *FROM_THE_SILL]), id="turns back"),
        pytest.param(walk(1, 10, [*FROM_THE_SILL[::-1], *[525] * 600]), id="is lost after standing there"),
        pytest.param({10 + n: person(520, 210 + 10 * n) for n in range(18)}, id="walks along it"),
    ],
)
def test_nobody_counts_who_did_not_use_the_doorway(sightings):
    assert at_the_sill(sightings) == []


def test_a_track_that_breaks_at_the_line_is_one_crossing():
    assert len(at_the_sill(walk(1, 10, range(380, 490, 10)), walk(2, 24, FROM_THE_SILL))) == 1
    assert at_the_sill(walk(1, 10, range(380, 530, 10)), walk(2, 26, range(530, 700, 10))) == [(1, "in")]


def test_a_short_walk_counts_at_a_wall_but_not_where_people_are_seen_on_both_sides():
    def after(xs):
        return at_the_sill(*(walk(n, 60 * n, xs) for n in (1, 2, 3)), walk(4, 240, range(525, 570, 10)))

    assert len(after(FROM_THE_SILL)) == 4
    assert len(after(OVER_THE_SILL)) == 3


def test_the_first_short_walk_counts_unless_somebody_has_been_seen_beyond_the_line():
    short = walk(2, 100, range(525, 560, 10))
    assert at_the_sill(short) == [(2, "in")]
    assert at_the_sill(walk(1, 10, [300] * 5), short) == []


def test_somebody_who_is_hidden_at_a_walled_line_and_then_seen_beyond_it_counts():
    hidden = walk(3, 150, [530] * 5) | walk(3, 175, range(400, 300, -10))
    assert at_the_sill(walk(1, 10, FROM_THE_SILL), walk(2, 70, FROM_THE_SILL), hidden)[2:] == [(3, "out")]


def test_the_next_to_come_out_counts_although_the_tracker_takes_them_for_the_last_to_go_in():
    both = walk(2, 100, FROM_THE_SILL[::-1]) | walk(2, 140, FROM_THE_SILL)
    assert at_the_sill(walk(1, 10, FROM_THE_SILL), both) == [(1, "in"), (2, "out"), (2, "in")]


@pytest.mark.parametrize("found_at", [12, 18])
def test_the_first_visitor_counts_once_although_the_anchor_moves_as_the_view_is_found(found_at):
    def view(tenth):
        return View(door=True, feet=False) if tenth >= found_at else View()

    assert at_the_sill(walk(1, 10, [523, *range(525, 700, 8)]), view=view) == [(1, "in")]


def test_a_mask_at_the_line_is_no_doorway():
    masks = [{"points": [[0.3, 0], [0.51, 0], [0.51, 1], [0.3, 1]]}]
    assert at_the_sill(walk(1, 10, range(400, 700, 10)), walk(2, 100, range(700, 400, -10)), masks=masks) == []


def test_a_track_that_ends_at_an_open_line_is_not_counted_until_several_show_that_the_door_has_shut():
    def counted_of(*ways):
        return [track for track, _ in at_the_sill(*(walk(n, 70 * n, xs) for n, xs in enumerate(ways, 1)))]

    seen, lost = OVER_THE_SILL, range(300, 480, 10)
    assert counted_of(seen, seen, *[lost, seen] * 4) == [1, 2, 4, 6, 8, 10]
    assert counted_of(*[seen] * 5, *[lost] * 5) == [1, 2, 3, 4, 5, 8, 9, 10]


def test_an_id_that_is_used_again_counts_again():
    assert at_the_sill(walk(1, 10, FROM_THE_SILL), walk(1, 100, FROM_THE_SILL)) == [(1, "in"), (1, "in")]


def test_sightings_with_one_timestamp_bring_nobody_to_the_line():
    counter = PeopleCounter(msgspec.convert({"lines": [SILL]}, CountingSettings))
    for seen in (result(0), result(2, person(700)), result(2, person(800))):
        counter.update(seen)
    assert counter.counts().lines["door"] == (0, 0)


def near(number, tenth, paces, left=505):
    """A box from the sill to the picture's edge, whose pixels move across at these paces in pixels a second."""
    box = (left, 50, 1000 - left, 400)
    return {tenth + index: Track(number, box, (pace, 0.0), 0.9, False) for index, pace in enumerate(paces)}


def seen_from_above(*walks):
    return at_the_sill(*walks, view=lambda _: View(door=True, feet=False), by_flow=True)


def test_somebody_so_near_that_their_box_cannot_move_counts_by_its_pixels():
    assert seen_from_above(near(1, 10, [400] * 8), near(2, 100, [-400] * 8)) == [(1, "in"), (2, "out")]


@pytest.mark.parametrize("paces", [[0] * 30, [300, 300, -300, -300] * 8, [15] * 300], ids=["stands", "sways", "drifts"])
def test_somebody_near_who_stays_in_the_doorway_does_not_count(paces):
    assert seen_from_above(near(1, 10, paces)) == []


def test_the_next_in_a_queue_counts_although_their_box_stays_on_the_one_before():
    assert seen_from_above(near(1, 10, [400] * 20), near(2, 18, [400] * 12, left=510)) == [(1, "in"), (2, "in")]


def test_two_boxes_that_come_out_together_are_one_person():
    assert seen_from_above(near(1, 10, [400] * 20), near(2, 11, [400] * 5, left=510)) == [(1, "in")]
