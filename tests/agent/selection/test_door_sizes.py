import numpy as np
import pytest
from msgspec.structs import replace

from sceneshift.artifact.arrays import Array
from sceneshift.artifact.file import bundled_artifact, commercial_artifact, load_artifact
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.values import Resemblance


@pytest.mark.parametrize("path", [bundled_artifact(), commercial_artifact()], ids=["bundled", "commercial"])
@pytest.mark.parametrize("favoured", [160, 272, 512])
@pytest.mark.parametrize(("height", "size"), [(0.4, 320), (0.22, 416), (0.125, 512), (0.06, 512)])
def test_peoples_height_picks_the_input_at_an_unknown_door_whichever_the_rendered_films_favour(
    path, favoured, height, size
):
    artifact = load_artifact(path).artifact
    errors = np.full(artifact.table.errors.to_numpy().shape, 90.0)
    errors[:, artifact.door_combos] = 50
    errors[:, artifact.door_combos & [combo.size == favoured for combo in artifact.combos]] = 30
    artifact = replace(artifact, table=replace(artifact.table, errors=Array.of(errors)))
    selector, far = Selector(artifact, Requirements(10, 10)), np.full(len(errors), 50.0)
    selector.observe_scene(Resemblance(far, far))
    selector.observe_view(height, door=True)
    selector.review(0)
    assert selector.combo.size == size
