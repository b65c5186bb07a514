import numpy as np
import pytest

from sceneshift.selection.street_check import StreetCheck

SIZE = (640, 480)
WALKER, FAR_WALKER = np.array([[300.0, 200, 40, 110]]), np.array([[300.0, 200, 16, 44]])
NOBODY = np.empty((0, 4))


def after(outcomes, person=WALKER):
    check = StreetCheck()
    for time, found in enumerate(outcomes):
        check.add(time, person, person if found else NOBODY, SIZE)
    return check


@pytest.mark.parametrize(
    ("outcomes", "passed"),
    [
        pytest.param([1] * 7, False, id="too few"),
        pytest.param([1] * 8, True, id="all found"),
        pytest.param([1, 1, 1, 1, 0] * 4, True, id="a fifth missed"),
        pytest.param([1, 0] * 10, False, id="half missed"),
        pytest.param([0] * 500 + [1] * 20, True, id="the camera was moved"),
        pytest.param([1] * 8 + [1, 0] * 12, False, id="a lucky start"),
    ],
)
def test_it_passes_once_the_street_detector_has_found_most_of_the_latest_people(outcomes, passed):
    assert after(outcomes).passed == passed


def test_somebody_who_is_only_too_far_for_the_probe_does_not_tell_against_a_street():
    assert after([0] * 8, FAR_WALKER).passed


def test_checks_are_spread_out_and_go_on_after_it_has_passed():
    assert [after([1]).is_due(time) for time in (0.1, 0.4)] == [False, True]
    assert after([1] * 8).is_due(100)
