"""Small artifacts with a table written by hand, for testing decisions."""

import numpy as np

from sceneshift.artifact.arrays import Array, QuantisedRows
from sceneshift.artifact.content import Artifact, Pca, Provenance, Scenario, SceneModel, Table
from sceneshift.artifact.recipe import GREY
from sceneshift.values import Resemblance
from sceneshift.values.family import Combo, Family
from sceneshift.values.profile import Profile

SMALL, MEDIUM, LARGE = "net@200", "net@400", "net@800"
LATENCIES = {SMALL: 0.005, MEDIUM: 0.02, LARGE: 0.06}
NEAR_PEOPLE, FAR_PEOPLE = (-1.0, 0.0), (-2.5, 0.0)
# Scenario 0 has near people, who need few pixels; scenario 1 has far ones.
ERRORS = ((50, 40, 44), (80, 60, 45))


def made_up_artifact(errors=ERRORS, misses=None, error_per_second=0, adjustments=None, radius=1):
    speeds = np.array([0.0, 1.0])
    by_speed = np.array(errors)[:, :, None] + error_per_second * speeds
    reductions = tuple(
        Pca(family=name, mean=Array.of(np.zeros(length)), basis=QuantisedRows.of(np.eye(1, length)))
        for name, length in GREY.lengths.items()
    )
    scenarios = tuple(
        Scenario(mean=Array.of(9 * axis), basis=QuantisedRows.of([axis]), frames=100, radius=radius, crowd=crowd)
        for axis, crowd in zip(np.eye(4), (NEAR_PEOPLE, FAR_PEOPLE), strict=False)
    )
    return Artifact(
        fps=10,
        profile=Profile(
            name="made up", latencies=LATENCIES, tracking=1e-4, thumbnail=1e-4, features=1e-4, matching=1e-4
        ),
        scene=SceneModel(recipe=GREY.name, window=30, rank=1, reductions=reductions, scenarios=scenarios),
        families=(Family(name="net", kind="hog", sizes=(200, 400, 800)),),
        combos=tuple(Combo(name=name, family="net", size=int(name[4:]), threshold=0.4) for name in LATENCIES),
        table=Table(
            latencies=Array.of([speeds] * 3),
            errors=Array.of(by_speed),
            misses=Array.of(by_speed if misses is None else np.array(misses)[:, :, None] + 0 * speeds),
            adjustments=Array.of(np.zeros((2, 3, 4)) if adjustments is None else adjustments),
        ),
        provenance=Provenance(release="0", footage=()),
    )


def like(scenario):
    distances = np.where(np.arange(2) == scenario, 0.25, 9.0)
    return Resemblance(distances, distances)


STRANGE = Resemblance(np.array([5.0, 6.0]), np.array([50.0, 60.0]))
