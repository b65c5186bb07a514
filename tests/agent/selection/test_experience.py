import numpy as np
import pytest

from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.selection.experience import Experience


def expected_with_bump(points, *, smooth=True):
    """How far a table that falls evenly with size is taken to rise at one combo, which has `points` added."""
    artifact = load_artifact(bundled_artifact()).artifact
    bumped = artifact.combos.index(artifact.combo_named("stride-s@416"))
    even = 80 - 6 * np.log([combo.size for combo in artifact.combos])
    table = np.zeros_like(artifact.table.errors.to_numpy()) + even[:, None]
    table[:, bumped] += points
    experience = Experience(artifact, artifact.scene.scenarios, table)
    return (experience.expected_errors(np.zeros(len(even)), None, smooth=smooth) - even)[bumped]


@pytest.mark.parametrize("points", [-1, 1])
def test_one_combos_luck_is_mostly_taken_out(points):
    assert 0 < expected_with_bump(points) / points < 0.4
    assert expected_with_bump(points, smooth=False) == pytest.approx(points, abs=1e-3)


def test_a_real_step_between_sizes_stays():
    assert expected_with_bump(10) == pytest.approx(9, abs=1e-3)
