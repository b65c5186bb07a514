from dataclasses import replace

import pytest

from benchmarks.line_counts import count_errors, walks_of
from sceneshift.values import View
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.sweep.sweep import sweep
from tests.support.scenes import TWO_WALKERS, write_sequence


@pytest.mark.parametrize("view", [View(), View(door=True, feet=False)])
def test_perfect_tracks_have_no_errors_whichever_point_of_a_person_is_counted(tmp_path, view):
    (recording,) = sweep([open_sequence(write_sequence(tmp_path / "walk", 60, 8, TWO_WALKERS[:1]))], [])
    (walk,) = walks_of(recording)
    figures = count_errors("walk", [(recording, [replace(result, view=view) for result in walk])])
    assert [figure.value for figure in figures] == [0] * 4
