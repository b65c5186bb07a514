import json
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from sceneshift.values.boxes import ious
from sceneshift_design.datasets.mot import read_mot
from sceneshift_design.evaluation.clear import clear, idf1
from sceneshift_design.evaluation.hota import tally
from sceneshift_design.evaluation.streaming import Comparison, against_labels
from tests.support.programs import require_peers


def one_person(found_ids):
    """Matched exactly on each frame by the id given, or missed where that is None."""
    found = [np.array([] if id_ is None else [id_], int) for id_ in found_ids]
    return Comparison.of([np.array([1])] * len(found), found, [np.ones((1, len(ids))) for ids in found])


def figures(comparison):
    return asdict(clear(comparison)) | {"hota": tally(comparison).hota, "idf1": idf1(comparison)}


def test_an_id_switch_halfway_worked_out_on_paper():
    expected = {"hota": 100 * 0.5**0.5, "mota": 75, "idf1": 50, "mt": 1, "ml": 0, "ids": 1, "fp": 0, "fn": 0}
    assert figures(one_person([7, 7, 8, 8])) == pytest.approx(expected)


def test_finding_nobody():
    expected = {"hota": 0, "mota": 0, "idf1": 0, "mt": 0, "ml": 1, "ids": 0, "fp": 0, "fn": 3}
    assert figures(one_person([None] * 3)) == expected


def test_misses_are_kept_by_frame():
    assert tally(one_person([7, None, 7])).misses.tolist() == [0, 1, 0]


def test_a_distractor_excuses_no_box_that_fits_a_bicycle_better(tmp_path):
    (tmp_path / "gt.txt").write_text("2,1,1,1,20,50,0,7,1\n3,1,1,1,20,50,0,7,1\n3,2,5,1,20,50,0,4,1\n")
    labels, on_bicycle = read_mot(tmp_path / "gt.txt").part(1, 3), np.array([[4.0, 0, 20, 50]])
    assert [against_labels(labels, frame, on_bicycle)[1].tolist() for frame in (1, 2)] == [[], [0]]


def sloppy_tracking(seed):
    """A crowd that crosses, with jitter, dropouts, empty frames, false boxes and swapped ids."""
    rng = np.random.default_rng(seed)
    starts, speeds, names = rng.uniform(0, 120, (8, 2)), rng.normal(0, 1.5, (8, 2)), np.arange(8)
    found_rate = rng.uniform(0.05, 1, 8) ** 0.4
    true_ids, found_ids, overlaps = [], [], []
    for frame in range(80):
        boxes = np.column_stack([starts + frame * speeds, np.tile([30, 70], (8, 1))])
        if rng.random() < 0.08:
            names = np.roll(names, 1) if rng.random() < 0.3 else names + 8 * (np.arange(8) == rng.integers(8))
        present, found = rng.random(8) < 0.9 * (frame != 30), rng.random(8) < found_rate * (frame != 50)
        true_ids.append(np.flatnonzero(present))
        found_ids.append(names[found])
        overlaps.append(ious(boxes[present], (boxes + rng.normal(0, 3, boxes.shape))[found]))
    return Comparison.of(true_ids, found_ids, overlaps)


def test_parity_with_trackeval():
    comparisons = [sloppy_tracking(seed) for seed in range(12)]
    cases = [{"true": c.true_ids, "found": c.found_ids, "overlaps": c.overlaps} for c in comparisons]
    command = [require_peers(), Path(__file__).with_name("trackeval_scores.py")]
    output = subprocess.check_output(command, input=json.dumps(cases, default=np.ndarray.tolist), text=True)
    for comparison, expected in zip(comparisons, json.loads(output.splitlines()[-1]), strict=True):
        assert figures(comparison) == pytest.approx(expected, abs=1e-9)
