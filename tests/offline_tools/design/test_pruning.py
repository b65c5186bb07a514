import pytest

from sceneshift_design.design.pruning import pruned
from sceneshift_design.design.validation import Expectation
from tests.support.artifacts import LARGE, MEDIUM, SMALL, made_up_artifact


@pytest.mark.parametrize(
    ("errors", "kept"),
    [
        (((50, 40, 44), (80, 60, 45)), [SMALL, MEDIUM, LARGE]),  # each wins somewhere
        (((50, 52, 44), (60, 61, 45)), [SMALL, LARGE]),
        (((50, 40, 39.8), (80, 60, 61)), [SMALL, MEDIUM]),  # by too little
        (((99, 40, 44), (99, 60, 65)), [SMALL, MEDIUM]),  # the cheapest stays, however bad
    ],
)
def test_a_combo_stays_if_it_beats_every_cheaper_one_somewhere(errors, kept):
    whole = made_up_artifact(errors)
    artifact = pruned(whole)
    columns = [[SMALL, MEDIUM, LARGE].index(name) for name in kept]
    assert [combo.name for combo in artifact.combos] == kept
    assert (artifact.table.errors.to_numpy() == whole.table.errors.to_numpy()[:, columns]).all()


def test_a_combo_that_wins_only_on_a_faster_board_stays():
    # At this platform's latencies the delay costs LARGE 4 points more than MEDIUM, which is twice its lead.
    assert pruned(made_up_artifact(((50, 40, 38), (50, 40, 38)), error_per_second=100)).combos[-1].name == LARGE


def test_a_named_family_stays_whole():
    assert len(pruned(made_up_artifact(((10, 50, 50), (10, 50, 50))), keep=["net"]).combos) == 3


@pytest.mark.parametrize(
    ("hota", "words"), [(52.0, "a gain of 2.0 HOTA"), (50.2, "no gain (+0.2"), (49, "no gain (-1.0")]
)
def test_the_gain_is_stated_even_when_there_is_none(hota, words):
    assert words in str(Expectation(hota, 50.0, (MEDIUM,), model_labelled=False))
