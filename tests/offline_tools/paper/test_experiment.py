import subprocess
import sys
from types import SimpleNamespace

import cv2
import pytest

from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.paper.experiment import RATES, Finding, paper_families, run_experiment
from sceneshift_design.sweep.sweep import sweep
from tests.support.programs import ROOT, refusal, succeeded
from tests.support.scenes import write_sequence


def paper(*arguments):
    command = [sys.executable, "-m", "sceneshift_design.paper", "run", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    return write_sequence(folder / "square", 10, seed=1), write_sequence(folder / "street", 36, 30, seed=2)


def test_a_pick_is_best_when_no_combo_misses_fewer():
    fixed = {"a": SimpleNamespace(misses_per_window=[1, 2, 3]), "b": SimpleNamespace(misses_per_window=[2, 2, 1])}
    finding = Finding("Platform 1", None, SimpleNamespace(combo_per_window=["a", "b", "a"]), fixed)
    assert (finding.excess_misses, finding.best_picks) == ([0, 0, 2], 2)


def test_each_combo_runs_at_its_published_rate(footage):
    training, test = sweep(map(open_sequence, footage), paper_families())
    for finding, rates in zip(run_experiment([training], test), RATES.values(), strict=True):
        assert {combo: score.fps for combo, score in finding.fixed.items()} == pytest.approx(rates, abs=1)
        assert set(finding.selected.combo_per_window) <= set(rates)


def test_the_report_and_figure_are_written_and_the_test_is_left_out_of_the_design(footage, tmp_path):
    succeeded(paper(*footage, "--test", footage[1], "-o", tmp_path))
    text = (tmp_path / "paper.md").read_text("utf-8")
    assert "Designed on square, in" in text
    assert text.count(" of 2 |") == 2
    assert cv2.imread(str(tmp_path / "paper.png")).std() > 10


def test_the_test_sequence_alone_is_refused(footage, tmp_path):
    assert "besides the test" in refusal(paper(footage[1], "--test", footage[1], "-o", tmp_path))
