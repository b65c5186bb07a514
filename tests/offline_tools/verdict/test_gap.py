import math

import numpy as np
import pytest

from sceneshift_design.datasets.mot import read_mot
from sceneshift_design.evaluation.hota import ALPHAS, Tally
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.verdict.gap import Gap, Paired

FPS, BLOCK = 2, 5  # frames in 2.5 s


@pytest.fixture
def paired(tmp_path):
    def make(ours, theirs, people=25):
        """From the HOTA of each block."""
        frames = BLOCK * len(ours)
        rows = (f"{f + 1},{p + 1},1,1,9,20,1\n" for f in range(frames) for p in range(people))
        (tmp_path / "gt.txt").write_text("".join(rows))
        recording = Recording("gate", "", FPS, (99, 99), read_mot(tmp_path / "gt.txt"), np.zeros((frames, 1, 1)), {})
        cases = np.ones((frames, len(ALPHAS)))
        credits = (cases * np.repeat(np.square(hotas) / 1e4, BLOCK)[:, None] for hotas in (ours, theirs))
        return [Paired(recording, *(Tally(credit, cases, np.zeros(frames)) for credit in credits))]

    return make


def test_the_noise_is_the_t_interval_of_the_blocks_widened_by_the_luck_of_few_people(paired):
    # The differences are 2, 4, 6 and 8: a standard error of 1.291, and t is 3.182. Luck is 10 / √25.
    gap = Gap.of(paired([52, 54, 56, 58], [50] * 4))
    assert (gap.noise, gap.seconds) == (pytest.approx(math.hypot(3.182 * 1.291, 2), abs=0.01), 10)
    assert gap.sign == 1


def test_a_lead_that_comes_and_goes_is_no_lead(paired):
    gap = Gap.of(paired([80, 35, 75, 40], [50] * 4))
    assert gap.ours > gap.theirs + 10
    assert gap.sign == 0


@pytest.mark.parametrize(("people", "sign"), [(1, 0), (25, -1)])
def test_a_steady_lead_needs_more_than_one_person(paired, people, sign):
    assert Gap.of(paired([50] * 8, [55] * 8, people)).sign == sign


def test_one_of_many_sequences_must_lead_by_more(paired):
    pairs = paired([52, 54, 56, 58], [50] * 4)
    assert (Gap.of(pairs).sign, Gap.of(pairs, among=10).sign) == (1, 0)


def test_a_moment_of_footage_shows_nothing(paired):
    assert Gap.of(paired([90], [10])).noise == math.inf
