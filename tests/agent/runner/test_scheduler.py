import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sceneshift.runner.scheduler import Scheduler
from sceneshift.runner.shares import Demand, divide, steps_of
from sceneshift.selection.selector import Requirements, Selector
from tests.support.artifacts import LARGE, LATENCIES, MEDIUM, SMALL, like, made_up_artifact


def demand(least, priority=0, steps=(), weight=1.0):
    return Demand(priority, 10, least, steps, weight)


def test_steps_skip_a_way_to_run_that_is_a_poor_buy():
    least, steps = steps_of(np.array([0.1, 0.2, 0.3, 0.7, 0.8, 2.0]), np.array([60, 59, 50, 48, np.inf, 0]))
    assert least == 0.1
    assert np.allclose(steps, [(0.2, 50), (0.4, 5)])


@pytest.mark.parametrize(
    ("capacity", "demands", "shares"),
    [
        (1, [demand(0.2, steps=[(0.7, 1)]), demand(0.3, steps=[(0.4, 9)])], [0.3, 0.7]),
        (1, [demand(0.2, steps=[(0.7, 1)], weight=10), demand(0.3, steps=[(0.4, 9)])], [0.7, 0.3]),
        (1, [demand(0.7), demand(0.7, priority=1), demand(0.7, priority=-1)], [0.3 - 0.2 / 3, 0.7, 0.2 / 3]),
        (1, [demand(0.2), demand(5.0), demand(0.3)], [0.2, 0.5, 0.3]),
        (1, [demand(0.1, steps=[(0.9, 5)])] * 2, [0.5, 0.5]),
        (4, [demand(0.1)] * 3, [1, 1, 1]),
    ],
    ids=["best buy", "people weigh", "by priority", "one too slow", "twins", "a worker each"],
)
def test_worked_divisions(capacity, demands, shares):
    assert divide(capacity, demands) == pytest.approx(shares)


_SHARE = st.floats(0.001, 2)
_DEMAND = st.builds(demand, _SHARE, st.integers(0, 2), st.lists(st.tuples(_SHARE, st.floats(0, 99)), max_size=3))


@given(st.floats(0.02, 4), st.lists(_DEMAND, min_size=1, max_size=16))
def test_all_is_given_out_nobody_goes_blind_and_budgets_come_first(capacity, demands):
    shares = divide(capacity, demands)
    assert sum(shares) == pytest.approx(min(capacity, len(demands)))
    assert all(0 < share <= 1 for share in shares)
    short = [each for each, share in zip(demands, shares, strict=True) if share < min(each.least, 1) - 1e-9]
    for each, share in zip(demands, shares, strict=True):
        if short:
            assert share <= each.least + 1e-9
        if any(other.priority > each.priority for other in short):
            assert share <= each.least / each.budget_fps + 1e-9


class Board:
    """One worker, and cameras at 30 fps with a budget of 10, driven as the service drives them."""

    def __init__(self, *priorities, load=1.0, scenes=None):
        self.scheduler, self.load, self.time = Scheduler(priorities), load, 0.0
        self.selectors = [Selector(made_up_artifact(), Requirements(10, 30)) for _ in priorities]
        self.people, self.idle, self.next_frames = ([value] * len(priorities) for value in (3, False, 0.0))
        for selector, scene in zip(self.selectors, scenes or [1] * len(priorities), strict=True):
            selector.calibrate(LATENCIES[SMALL] * load)
            selector.observe_scene(like(scene))

    @property
    def combos(self):
        return [selector.combo.name for selector in self.selectors]

    def run(self, seconds):
        """Returns each camera's frames a second."""
        frames, end = np.zeros(len(self.selectors)), self.time + seconds
        while (began := max(self.time, min(self.next_frames))) < end:
            number = self.scheduler.next_of([n for n, at in enumerate(self.next_frames) if at <= began], began)
            selector = self.selectors[number]
            selector.duty = self.scheduler.share_for(number, selector, 1.0, began)
            selector.observe_detection(spent := LATENCIES[selector.combo.name] * self.load)
            selector.review(began)
            self.time, frames[number] = began + spent, frames[number] + 1
            self.next_frames[number] = began + 1 if self.idle[number] else (int(30 * began + 1e-6) + 1) / 30
            self.scheduler.observe(number, self.time, self.people[number], idle=self.idle[number])
            self.scheduler.charge(number, began, self.time)
        return frames / seconds


def test_what_is_left_goes_to_the_camera_whose_people_are_far_away():
    board = Board(0, 0, scenes=(0, 1))
    board.run(5)
    assert board.combos == [MEDIUM, LARGE]
    assert min(board.run(10)) >= 10


def test_an_empty_corridor_gives_its_share_to_the_busy_door_within_a_second_and_takes_it_back():
    board = Board(0, 0)
    board.run(5)
    assert board.combos == [MEDIUM, MEDIUM]
    board.people[1] = 0
    assert min(board.run(1)) >= 10
    assert board.scheduler.share(0) > 0.68
    board.run(1)
    assert board.combos[0] == LARGE
    board.people[1] = 3
    assert min(board.run(1)) >= 10


def test_an_idle_camera_keeps_a_combo_that_can_see_a_newcomer():
    board = Board(0, 0)
    board.people[1], board.idle[1] = 0, True
    board.run(10)
    assert board.combos == [LARGE, MEDIUM]


def test_the_lowest_priority_yields_first_and_recovers_when_another_is_lost():
    board = Board(1, 0, 2, load=7)
    board.run(3)
    middle, lowest, highest = board.run(10)
    assert min(middle, highest) >= 10 > lowest >= 1
    assert [board.scheduler.yielding(number) for number in range(3)] == [False, True, False]
    board.scheduler.withdraw(2)
    board.next_frames[2] = np.inf
    assert min(board.run(2)[:2]) >= 10
    assert not board.scheduler.yielding(1)


def test_sixteen_cameras_hold_their_budgets_without_flapping():
    board = Board(*[0] * 16)
    board.run(5)
    combos = board.combos
    assert min(board.run(10)) >= 10
    assert board.combos == combos
