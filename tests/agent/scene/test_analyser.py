import itertools

import numpy as np
import pytest

from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.artifact.recipe import GREY
from sceneshift.scene.analyser import SceneAnalyser, SceneMatcher, scenario_subspace
from sceneshift.scene.features import describe
from sceneshift.values.clock import LiveClock
from sceneshift.values.thumbnails import thumbnail
from tests.support.programs import ROOT
from tests.support.scenes import picture


@pytest.fixture(scope="module")
def scene():
    return load_artifact(bundled_artifact()).artifact.scene


def test_the_recipe_still_gives_the_numbers_that_stored_artifacts_were_designed_on():
    with np.load(ROOT / "tests/samples/features-grey-128x64-1.npz") as sample:
        features, expected = describe(sample["thumbnail"]), sample["features"]
    assert features.shape == (sum(GREY.lengths.values()),)
    # A gradient on the edge of a bin may fall either way on another processor.
    assert np.linalg.norm(features - expected) < 0.02 * np.linalg.norm(expected)


def test_quantised_bases_are_orthonormal_again_once_loaded(scene):
    basis = scenario_subspace(scene.scenarios[0]).basis
    assert basis.T @ basis == pytest.approx(np.eye(scene.rank), abs=1e-12)


@pytest.mark.parametrize(("step", "closing"), [(1, [1, 30, 60, 90]), (7, [1, 36, 64, 92])])
def test_windows_are_counted_in_source_frames(scene, step, closing):
    analyser, grey = SceneAnalyser(SceneMatcher(scene), LiveClock()), thumbnail(picture())
    assert [n for n in range(1, 100, step) if analyser.wants(n) and analyser.add(n, grey)] == closing


def test_projecting_in_int8_gives_what_the_stored_bases_do_as_floats(scene):
    features = describe(thumbnail(picture()))[None]
    families = np.split(features, np.cumsum(list(GREY.lengths.values()))[:-1], axis=1)
    expected = [
        (family - pca.mean.to_numpy()) @ pca.basis.to_numpy().T
        for family, pca in zip(families, scene.reductions, strict=True)
    ]
    assert SceneMatcher(scene).project(features) == pytest.approx(np.hstack(expected), abs=1e-5)


def answers(scene, pictures, **options):
    """For each window, the frame that closed it and whether its answer was worked out afresh."""
    analyser, given = SceneAnalyser(SceneMatcher(scene), LiveClock(), **options), {0: None}
    for number, grey in enumerate(pictures, 1):
        if analyser.wants(number) and (answer := analyser.add(number, grey)):
            given[number] = answer
    return {number: given[number] is not given[before] for before, number in itertools.pairwise(given)}


def test_an_unchanged_picture_is_analysed_in_one_window_of_five_unless_the_paper_is_followed(scene):
    steady = [thumbnail(picture())] * 330
    assert [number for number, fresh in answers(scene, steady, may_repeat=True).items() if fresh] == [1, 30, 180, 330]
    assert all(answers(scene, steady).values())


def test_a_new_picture_is_analysed_in_the_window_where_it_appears(scene):
    grey = thumbnail(picture())
    fresh = answers(scene, [grey] * 80 + [255 - grey] * 40, may_repeat=True)
    assert fresh == {1: True, 30: True, 60: False, 90: True, 120: False}


@pytest.mark.parametrize("level", [0, 255])
def test_blank_frozen_windows_have_finite_distances_that_differ(scene, level):
    grey = thumbnail(np.full((3, 5, 3), level, np.uint8))
    resemblance = SceneMatcher(scene)(np.array([describe(grey)] * 8))
    assert np.isfinite(resemblance.flow).all()
    assert len(set(resemblance.flow)) == len(scene.scenarios)
