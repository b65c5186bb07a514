import pytest

from sceneshift.health.thermal import Thermometer
from sceneshift.runner.limits import CpuCap, duty_for_heat
from sceneshift.runner.pacing import Pacer
from sceneshift.runner.settings import BudgetSettings


def test_backs_off_gradually_before_the_limit():
    duties = [duty_for_heat(celsius, 78) for celsius in (None, 60, 72, 75, 78, 95)]
    assert duties == pytest.approx([1, 1, 1, 0.575, 0.15, 0.15])


def test_a_simulated_board_settles_below_its_throttling_point():
    celsius = 50.0
    for _ in range(600):
        celsius += (45 + 55 * duty_for_heat(celsius, 78) - celsius) / 30  # flat out it would reach 100 °C
    assert 72 < celsius < 78


@pytest.mark.parametrize(
    ("share", "working", "resting", "duty"),
    [(None, 1, 0, 1), (0.5, 1, 0, 0.5), (0.4, 1.2, 0.2, 0.2), (2, 1, 0, 1), (0.1, 1, 0.3, 0.02)],
)
def test_the_cpu_cap_counts_decoding(share, working, resting, duty):
    cap = CpuCap(share)
    cap.observe(working, 1, working=True)
    cap.observe(resting, 1, working=False)
    assert cap.duty == pytest.approx(duty, abs=1e-4)


def test_the_cap_holds_for_workers_that_overlap():
    """Each of four uses a core while it works, and decoding takes 0.4 all the time."""
    now = {"cpu": 0.0, "wall": 0.0}
    pacer = Pacer(BudgetSettings(cpu_share=2), lambda: (now["cpu"], now["wall"]), workers=4)
    began, next_at = [None] * 4, [0.0, 0.007, 0.013, 0.031]
    while now["wall"] < 60:
        worker = next_at.index(moment := min(next_at))
        now["cpu"] += (moment - now["wall"]) * (0.4 + 4 - began.count(None))
        now["wall"] = moment
        if began[worker] is None:
            began[worker], next_at[worker] = pacer.work_begins(), moment + 0.02 + 0.003 * worker
        else:
            began[worker], next_at[worker] = None, pacer.work_ends(began[worker])
    assert (now["cpu"] / now["wall"], pacer.capacity) == pytest.approx((2, 1.6), rel=0.02)


def test_the_pacer_follows_the_processors_zone(tmp_path):
    for number, (kind, millidegrees) in enumerate([("PMIC-Die", 100_000), ("cpu-thermal", 50_000), ("soc0", -256_000)]):
        (zone := tmp_path / f"thermal_zone{number}").mkdir()
        (zone / "type").write_text(f"{kind}\n")
        (zone / "temp").write_text(f"{millidegrees}\n")
    pacer, thermometer = Pacer(BudgetSettings()), Thermometer(tmp_path)
    pacer.observe_board(thermometer.celsius(), 0)
    assert (thermometer.celsius(), pacer.duty, pacer.limited_by) == (50, 1, None)
    (tmp_path / "thermal_zone1/temp").write_text("79000\n")
    pacer.observe_board(thermometer.celsius(), 0)
    assert (pacer.duty, pacer.limited_by) == (0.15, "heat")
