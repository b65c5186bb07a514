import json

import pytest

from sceneshift.errors import BadInput
from sceneshift.health.profiling import run_soak, time_in_rounds
from sceneshift.values.profile import read_profile
from tests.support.programs import ROOT

SAMPLE = ROOT / "tests/samples/profile-format-1.json"


def test_the_sample_of_format_1_opens():
    profile = read_profile(SAMPLE)
    assert profile.frame_seconds("stride-s@224") == pytest.approx(0.012)
    assert profile.on_threads(4).latencies["stride-s@224"] == 0.005
    assert profile.soak.slowdown == 1
    with pytest.raises(BadInput, match="no timings for 3 threads, only for 1, 4"):
        profile.on_threads(3)


def test_a_profile_edited_in_notepad_opens(tmp_path):
    edited = json.dumps(json.loads(SAMPLE.read_text()) | {"cost": "59.90"}, indent=1).replace("\n", "\r\n")
    (tmp_path / "p.json").write_text(edited, "utf-8-sig")
    assert read_profile(tmp_path / "p.json").cost == 59.9


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"cost": 50', '"cost": 49,90', r"p\.json:6: not a profile"),
        ('"cost": 50', '"cost": -1', r"\$\.cost"),
        ('"cost": 50', '"cost": NaN', r"\$\.cost"),
        ('"format": 1', '"format": 2', "upgrade Sceneshift"),
    ],
)
def test_a_malformed_profile_is_named_with_the_place(tmp_path, old, new, cause):
    (tmp_path / "p.json").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(BadInput, match=cause):
        read_profile(tmp_path / "p.json")


def test_a_soak_shows_a_simulated_board_that_throttles_halfway():
    now = [0.0]

    def work():
        now[0] += 0.1 if now[0] < 30 else 0.15

    assert run_soak("net@1", work, 60, lambda: now[0]).slowdown == 1.5


@pytest.mark.parametrize(("busy", "load"), [((0.3, 0.8), 1), ((0.3, 99), 3)])
def test_other_work_on_a_simulated_board_leaves_the_combos_in_proportion(busy, load):
    now = [0.0]

    def taking(seconds):
        def work():
            now[0] += seconds * (3 if busy[0] < now[0] < busy[1] else 1)

        return lambda: work

    timings = time_in_rounds({(f"net@{n}", 1): taking(n / 1000) for n in (2, 4, 8)}, 5, lambda: now[0])
    assert [timing.median for timing in timings] == pytest.approx([load * n / 1000 for n in (2, 4, 8)])
    assert max(timing.worst for timing in timings) == pytest.approx(0.024)
