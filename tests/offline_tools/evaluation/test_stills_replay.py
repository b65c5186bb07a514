from dataclasses import replace

import numpy as np
import pytest

from sceneshift.values import Detections
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.evaluation.replay import tracker_for
from sceneshift_design.sweep.sweep import sweep
from tests.support.scenes import SIZE, write_sequence


@pytest.mark.parametrize(("stills", "published"), [(False, 0), (True, 1)])
def test_in_a_still_every_detection_above_the_threshold_counts(tmp_path, stills, published):
    [recording] = sweep([open_sequence(write_sequence(tmp_path / "yard", frames=2))], [])
    found = Detections(np.array([[100.0, 100, 36, 100]]), np.array([0.85]))
    assert len(tracker_for(replace(recording, stills=stills)).update(0, SIZE, found, 0.8)) == published
