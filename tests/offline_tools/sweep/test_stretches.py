from types import SimpleNamespace

import numpy as np
import pytest

from sceneshift_design.datasets.labels import Labels
from sceneshift_design.sweep.stretches import choose_stretches

HOUR = 90_000


def footage(name, length, peopled):
    labels = Labels.of(np.array([[frame, 1, 0, 0, 9, 9, 1] for frame in peopled], float))
    return SimpleNamespace(digest=name, footage=SimpleNamespace(length=length), labels=labels)


def test_an_hour_is_sampled_evenly():
    starts = [stretch.start for stretch in choose_stretches([footage("a", HOUR, range(1, HOUR, 50))], 9000)]
    assert starts == list(range(1500, HOUR, 3000))


@pytest.mark.parametrize(("peopled", "expected"), [([777], 1), (range(1, 6000, 50), 15), (range(1, 45_000, 50), 25)])
def test_rare_people_are_not_missed_and_empty_stretches_fill_the_rest(peopled, expected):
    chosen = choose_stretches([footage("a", HOUR, peopled)], 9000)
    assert len(chosen) == 30
    assert sum(each.labels.part(start, stop).scored.any() for each, start, stop in chosen) == expected


def test_many_short_clips_are_taken_whole_whatever_their_order():
    clips = [footage(f"{number:03}", 70, [5]) for number in range(100)]
    chosen = choose_stretches(clips, 700)
    assert [(start, stop) for _, start, stop in chosen] == [(0, 70)] * 10
    assert [each.digest for each, _, _ in chosen] == [each.digest for each, _, _ in choose_stretches(clips[::-1], 700)]
