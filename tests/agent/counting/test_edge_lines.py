"""Lines on and near the picture's edges. People are 40 by 100 pixels, in a picture of 1000 by 500."""

import msgspec
import numpy as np
import pytest

from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.settings import CountingSettings
from sceneshift.values import Track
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
