import numpy as np
import pytest

from sceneshift.errors import BadInput
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.values import Track
from sceneshift.values.boxes import boxes_of
from tests.support.artifacts import LARGE, LATENCIES, MEDIUM, SMALL, STRANGE, like, made_up_artifact

SIZE = (1000, 1000)


class Device:
    """Feeds a selector the timings of a device that is `load` times slower than the profile."""

    def __init__(self, scene, artifact=None, latencies=LATENCIES, **requirements):
        self.selector = Selector(
            artifact or made_up_artifact(), Requirements(**{"fps": 10, "source_fps": 30} | requirements)
        )
        self.latencies, self.time, self.switches = latencies, 0.0, []
        self.selector.observe_scene(scene)
        self.first = self.selector.review(0)

    @property
    def combo(self):
        return self.selector.combo.name

    @property
    def adjustment(self):
        return self.selector.adjustment(self.selector.combo)

    def frame(self, load=1.0):
        seconds = self.latencies[self.combo] * load
        self.selector.observe_detection(seconds)
        self.time += max(seconds, 1 / 30)
        if switch := self.selector.review(self.time):
            self.switches.append(switch)

    def run(self, seconds, load=1.0, scene=None):
        for _ in range(seconds):
            until = self.time + 1
            while self.time < until:
                self.frame(load() if callable(load) else load)
            if scene is not None:
                self.selector.observe_scene(scene)


@pytest.mark.parametrize(("fps", "combo"), [(10, LARGE), (25, MEDIUM), (100, SMALL)])
def test_starts_with_the_best_that_fits(fps, combo):
    first = Device(like(1), fps=fps, source_fps=100).first
    assert (first.previous, first.combo, first.reason) == (None, combo, "start")


def test_the_budget_is_capped_by_the_source():
    assert Device(like(1), fps=100, source_fps=7).combo == LARGE


def test_follows_the_scene_and_says_why():
    device = Device(like(1))
    device.run(8, scene=like(0))
    assert [(s.combo, s.reason, s.detail) for s in device.switches] == [(MEDIUM, "scene", "better for scenario 0")]


def test_steps_down_within_two_frames_and_straight_to_what_fits():
    device = Device(like(1))
    device.run(2)
    device.frame(load=10)
    device.frame(load=10)
    assert [(switch.combo, switch.reason) for switch in device.switches] == [(SMALL, "overload")]


def test_one_hiccup_is_no_reason_to_switch():
    device = Device(like(1))
    device.run(2)
    device.frame(load=20)
    device.run(2)
    assert not device.switches


def test_steps_up_again_when_the_load_has_gone():
    device = Device(like(1))
    device.run(3, load=10)
    device.run(3)
    assert (device.combo, device.switches[-1].reason) == (LARGE, "speed")


def test_a_load_on_the_edge_of_the_budget_does_not_flap():
    device, rng = Device(like(1)), np.random.default_rng(0)
    device.run(120, load=lambda: 1.6 * rng.uniform(0.8, 1.2))
    assert len(device.switches) <= 2


def test_learns_that_a_combo_is_slower_here_than_its_profile_says():
    device = Device(like(1), latencies=LATENCIES | {LARGE: 0.2})
    device.run(300)
    assert device.combo == MEDIUM
    assert sum(switch.combo == LARGE for switch in device.switches) <= 3


def test_when_nothing_fits_the_cheapest_runs_and_says_so():
    device = Device(like(1))
    device.run(3, load=50)
    assert (device.combo, device.selector.over_budget) == (SMALL, True)


def test_heat_or_a_cpu_cap_outranks_accuracy():
    device = Device(like(1))
    device.selector.duty = 0.3
    device.run(2)
    assert [(switch.combo, switch.reason) for switch in device.switches] == [(MEDIUM, "limit")]


def test_delay_reranks_combos_unless_no_frame_is_dropped():
    artifact = made_up_artifact(error_per_second=400)
    assert Device(like(1), artifact).combo == MEDIUM
    assert Device(like(1), artifact, drops_frames=False).combo == LARGE


def test_among_equals_the_cheapest():
    assert Device(like(0), made_up_artifact(((40.03, 40, 40), (40.03, 40, 40)))).combo == SMALL
    assert Device(like(0), made_up_artifact(((40.15, 40, 40), (40.15, 40, 40)))).combo == MEDIUM


def test_the_papers_rule_takes_the_nearest_scenarios_fewest_misses():
    artifact = made_up_artifact(misses=((1, 2, 3), (3, 1, 2)))
    assert [Device(scene, artifact, policy="nearest").combo for scene in (like(0), like(1), STRANGE)] == [
        SMALL,
        MEDIUM,
        SMALL,
    ]


def test_an_unfamiliar_scene_gets_the_overall_best_and_no_adjustment():
    artifact = made_up_artifact(adjustments=np.full((2, 3, 4), 0.1))
    strange, known = Device(STRANGE, artifact), Device(like(0), artifact)
    assert (strange.combo, strange.selector.familiar, strange.adjustment.threshold) == (LARGE, False, 0)
    assert (known.combo, known.selector.familiar) == (MEDIUM, True)
    assert known.adjustment.threshold == pytest.approx(0.1)


def test_a_scene_outside_a_tight_scenario_but_near_it_is_unfamiliar_and_still_gets_its_adjustment():
    artifact = made_up_artifact(adjustments=np.full((2, 3, 4), 0.1), radius=0.1)
    device = Device(like(0), artifact)
    assert (device.combo, device.selector.familiar) == (LARGE, False)
    assert device.adjustment.wider == pytest.approx(0.1)


def test_in_an_unfamiliar_scene_peoples_size_decides_and_a_probe_reveals_small_ones():
    device, near = Device(STRANGE), [Track(1, (0, 0, 130, 370), (260, 0), 0.9)]
    for second in range(4):
        device.selector.crowd.add_tracks(second, near, SIZE)
    device.run(3, scene=STRANGE)
    assert device.combo == MEDIUM

    probes = [device.selector.probe(time) for time in np.arange(0, 30, 0.1)]
    assert [combo.name for combo in probes if combo] == [LARGE] * 3
    device.selector.crowd.add_probe(np.array([[200 + 50 * n, 0, 30, 80] for n in range(6)]), boxes_of(near), SIZE)
    device.run(3, scene=STRANGE)
    assert device.combo == LARGE


def test_a_pinned_combo_stays_whatever_happens():
    device = Device(like(0), pinned=LARGE)
    device.run(5, load=20, scene=like(0))
    assert (device.combo, device.switches, device.selector.over_budget) == (LARGE, [], True)


def test_an_unknown_combo_is_refused_with_the_known_ones():
    with pytest.raises(BadInput, match=f"net@1.*{SMALL}"):
        Device(like(0), pinned="net@1")


def test_a_part_of_a_frame_tells_of_the_load_only_when_it_is_slow():
    device = Device(like(1))
    device.run(2)
    selector, whole = device.selector, LATENCIES[device.combo]
    for _ in range(20):
        selector.observe_detection(0.2 * whole, partial=True)
    assert (selector.load, selector.needs_timing) == (pytest.approx(1), False)
    selector.observe_detection(3 * whole, partial=True)
    assert selector.needs_timing


def test_one_quick_whole_frame_calls_for_more_until_the_new_load_is_known():
    device = Device(like(1), fps=1)
    device.run(4, load=3)
    frames = 0
    while not frames or device.selector.needs_timing:
        device.frame(load=1)
        frames += 1
    assert frames <= 5
    assert device.selector.load < 1.4


def test_a_slow_drift_of_the_load_is_followed_with_one_whole_frame_a_second():
    device = Device(like(1), fps=1)
    device.run(2)
    for frame in range(1, 8 * 30 + 1):
        partial = frame % 30 > 0
        device.selector.observe_detection(LATENCIES[device.combo] * (0.3 if partial else 1.3), partial=partial)
        device.selector.review(device.time + frame / 30)
    assert device.selector.load > 1.25
