import msgspec
import pytest

from sceneshift.detectors.kinds import bundled_families
from sceneshift.errors import BadInput
from sceneshift.values.profile import read_profile
from sceneshift_design.profiles import choose_profile, completed, profile_notes, shipped_profiles, this_machine
from tests.support.workstation import PROFILE, stride_at


@pytest.mark.parametrize("name", ["pi-zero-2w", "pi4", "pi5", "orin-nano"])
def test_a_shipped_profile_is_a_sourced_estimate_of_every_bundled_combo(name):
    profile = choose_profile(name, list(bundled_families().values()))
    assert (profile.name, profile.estimated, profile.inferred) == (name, True, ()), "run `make profiles`"
    assert [source.partition(":")[0] for source in profile.sources] == ["speed", "power", "price"]
    assert profile.on_threads(4).latencies["stride-s@416"] < profile.latencies["stride-s@416"]


def test_an_unknown_name_lists_the_estimates():
    with pytest.raises(BadInput, match=", ".join(shipped_profiles())):
        choose_profile("pi9", [])


def test_a_missing_combo_is_scaled_by_the_others_and_always_alike():
    here = this_machine([stride_at(224, 320)])
    slow = msgspec.structs.replace(
        read_profile(PROFILE), latencies={"stride-s@224": 7 * here.latencies["stride-s@224"]}
    )
    profile = completed(slow, [stride_at(224, 320)])
    assert profile.latencies["stride-s@320"] == pytest.approx(7 * here.latencies["stride-s@320"], rel=1e-3)
    assert "lacks stride-s@320" in profile_notes(profile)[0]
    assert completed(slow, [stride_at(224, 320)]) == profile
