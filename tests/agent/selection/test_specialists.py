import numpy as np
import pytest
from msgspec.structs import replace

from sceneshift.artifact.arrays import Array
from sceneshift.artifact.content import Specialist, Table
from sceneshift.artifact.file import load_artifact, pack, unpack
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.selection.survey import Survey
from sceneshift.values import Frame, Resemblance
from sceneshift.values.family import Combo, Conventions, Family
from sceneshift.values.thumbnails import thumbnail
from tests.support.artifacts import ERRORS, LARGE, LATENCIES, MEDIUM, SMALL, made_up_artifact
from tests.support.programs import ROOT, json_lines, sceneshift, succeeded
from tests.support.scenes import SIZE, from_above
from tests.support.sites import by_day, in_infrared, write_shots

OWN = "own@200"


def with_specialist(error=20, errors=ERRORS):
    """It has learnt scenario 0, and costs what the smallest general combo does."""
    plain = made_up_artifact(errors)
    added = {
        "errors": [[[error] * 2], [[100] * 2]],
        "misses": [[[0] * 2], [[99] * 2]],
        "adjustments": np.zeros((2, 1, 4)),
    }
    columns = {name: Array.of(np.hstack([getattr(plain.table, name).to_numpy(), more])) for name, more in added.items()}
    return replace(
        plain,
        profile=replace(plain.profile, latencies=LATENCIES | {OWN: LATENCIES[SMALL]}),
        families=(*plain.families, Family(name="own", kind="hog", sizes=(200,))),
        combos=(*plain.combos, Combo(name=OWN, family="own", size=200, threshold=0.4)),
        table=Table(latencies=Array.of([[0, 1]] * 4), **columns),
        specialists=(Specialist(family="own", scenarios=(0,), reach=0.4),),
    )


def near(scenario, distance=0.1, **more):
    distances = np.where(np.arange(2) == scenario, distance, 3.0)
    return Resemblance(distances, distances, **more)


def combos(*scenes, artifact=None, load=1.0, **requirements):
    """What runs after each scene, a tenth of a second apart."""
    selector, running = Selector(artifact or with_specialist(), Requirements(10, 30, **requirements)), []
    selector.calibrate(load * LATENCIES[SMALL])
    for step, scene in enumerate(scenes):
        selector.observe_scene(scene)
        selector.review(step / 10)
        running.append(selector.combo.name)
    return running


@pytest.mark.parametrize("policy", ["weighted", "nearest"])
def test_it_is_taken_and_left_at_a_cut_without_any_hold(policy):
    scenes = (near(0), near(1, cut=True), near(0, cut=True), near(1))
    assert combos(*scenes, policy=policy) == [OWN, LARGE, OWN, LARGE]


def with_door_specialist():
    artifact = with_specialist()
    general, own = artifact.families
    return replace(artifact, families=(general, replace(own, kind="stride-door")))


def test_a_doors_specialist_runs_in_all_its_scenarios_though_some_show_upright_people():
    assert combos(near(0), near(1, cut=True), artifact=with_door_specialist()) == [OWN, LARGE]


def test_a_doors_specialist_is_not_asked_what_another_view_is():
    selector = Selector(with_door_specialist(), Requirements(10, 30))
    selector.observe_scene(near(1))
    survey = Survey(selector, may_turn=False)
    for step in range(10):
        frame = Frame(step + 1, step / 10, step / 10, SIZE, from_above(1.5 + step / 10))
        survey.watch(frame, thumbnail(frame.image))
        assert survey.probe(np.empty((0, 4))) is None


@pytest.mark.parametrize("moved", [near(0, 0.6), near(0, 0.1, unexplained=0.5)])
def test_a_scene_beyond_its_reach_gets_a_general_detector(moved):
    assert combos(near(0), moved)[1] in (MEDIUM, LARGE)


def test_a_scene_at_the_edge_of_its_reach_does_not_flap():
    assert combos(near(0, 0.39), near(0, 0.42), near(0, 0.39), near(0, 0.42)) == [OWN] * 4
    assert OWN not in combos(near(0, 0.42))


def test_where_a_general_combo_is_better_and_fits_it_runs():
    assert combos(near(0), artifact=with_specialist(error=47)) == [MEDIUM]
    assert combos(near(0), artifact=with_specialist(error=47), load=10) == [OWN]


@pytest.mark.parametrize("effort", ["best", "balanced"])
def test_a_general_combo_does_not_beat_it_by_being_good_in_other_scenes(effort):
    artifact = with_specialist(error=36, errors=((60, 40, 40), (80, 100, 40)))
    small, medium, large, own = artifact.combos
    artifact = replace(artifact, combos=(small, replace(medium, size=large.size), large, own))
    assert combos(near(0), artifact=artifact, effort=effort) == [OWN]


def test_when_nothing_fits_it_runs_only_in_its_own_scene():
    assert combos(near(0), near(1), near(0, cut=True), load=100) == [OWN, SMALL, OWN]


@pytest.mark.parametrize(
    ("specialists", "cause"),
    [
        ([("own", (2,))], "do not fit the scenarios"),
        ([("absent", (0,))], "has no combo"),
        ([("own", (0,)), ("net", (1,))], "no general detector"),
    ],
)
def test_specialists_that_do_not_fit_their_artifact_are_refused(specialists, cause):
    changed = tuple(Specialist(family=family, scenarios=scenarios, reach=1) for family, scenarios in specialists)
    with pytest.raises(ValueError, match=cause):
        replace(with_specialist(), specialists=changed).__post_init__()


def test_only_an_artifact_that_needs_it_has_format_2():
    assert [pack(artifact)[8] for artifact in (made_up_artifact(), with_specialist())] == [1, 2]
    assert unpack(pack(with_specialist())).artifact == with_specialist()


def test_the_sample_of_format_2_opens_and_runs_its_specialist(tmp_path):
    sample = ROOT / "tests/samples/artifact-format-2.ssa"
    assert load_artifact(sample).artifact.specialists[0].scenarios == (0,)
    clip = write_shots(tmp_path / "site", by_day, in_infrared, frames=12)
    messages = json_lines(succeeded(sceneshift("run", clip, "--artifact", sample)).stdout)
    assert [message["combo"] for message in (messages[0], messages[-1])] == ["specialist-1@320", "hog@320"]


@pytest.mark.parametrize(
    ("fields", "needed"),
    [
        ({"kind": "onnx"}, 2),
        ({"conventions": Conventions(layout="yolo26")}, 2),
        ({"conventions": Conventions(layout="ssd")}, 1),
    ],
)
def test_detectors_that_the_first_release_cannot_run_need_format_2(fields, needed):
    plain = made_up_artifact()
    assert replace(plain, families=(replace(plain.families[0], **fields),)).format == needed
