import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sceneshift.counting.agreement import Tallied, compare
from sceneshift.counting.tallies import Crossing


def findings(tallied, counted):
    """Each is a list of times, negative for `out`, on one line."""
    rows = [Tallied(abs(time), "gate", "in" if time >= 0 else "out", row) for row, time in enumerate(tallied)]
    ours = [Crossing(abs(time), "gate", "in" if time >= 0 else "out", track) for track, time in enumerate(counted)]
    return compare(rows, ours, tolerance=2)


@pytest.mark.parametrize(
    ("tallied", "counted", "expected"),
    [
        pytest.param([], [], [], id="nobody"),
        pytest.param([12], [10], [(12, "agreed")], id="at the tolerance"),
        pytest.param([12.1], [10], [(10, "extra"), (12.1, "missed")], id="past it"),
        pytest.param([10], [-10.5], [(10, "wrong_way")], id="wrong way"),
        pytest.param([10, -10.5], [-10, 10.6], [(10, "agreed"), (10.5, "agreed")], id="passing each other"),
        pytest.param([11.5, 13], [10, 11.5], [(11.5, "agreed"), (13, "agreed")], id="a late tally of a group"),
        pytest.param([9, 10.5], [10.4], [(9, "missed"), (10.5, "agreed")], id="the nearer one agrees"),
        pytest.param([10, 10], [10], [(10, "agreed"), (10, "missed")], id="two abreast"),
    ],
)
def test_outcomes(tallied, counted, expected):
    assert [(finding.time, finding.outcome) for finding in findings(tallied, counted)] == expected


def test_a_crossing_of_another_line_is_no_partner():
    found = compare([Tallied(10, "gate", "in", 2)], [Crossing(10, "door", "in", 7)], 2)
    assert [(f.outcome, f.line, f.row, f.track) for f in found] == [
        ("extra", "door", None, 7),
        ("missed", "gate", 2, None),
    ]


TIMES = st.lists(st.integers(0, 12), max_size=5)


@given(TIMES, TIMES)
def test_no_other_pairing_has_more_pairs_or_closer_ones(tallied, counted):
    def merit(pairs):
        gaps = [abs(ours - theirs) for ours, theirs in pairs if abs(ours - theirs) <= 2]
        return len(gaps), -sum(gaps)

    found = findings(tallied, counted)
    fewer, more = sorted((tallied, counted), key=len)
    best = max(merit(zip(fewer, order, strict=False)) for order in itertools.permutations(more))
    assert merit((tallied[f.row], counted[f.track]) for f in found if f.outcome == "agreed") == best
    assert sorted(f.row for f in found if f.outcome != "extra") == list(range(len(tallied)))
    assert sorted(f.track for f in found if f.outcome != "missed") == list(range(len(counted)))
