"""Divides the workers' time among cameras: budgets first, by priority, and the rest where it buys most accuracy."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneshift.values import Floats

_HEARTBEAT_FPS = 1.0  # of a camera that yields, so that it slows down and does not go blind
_MOST_FOR_HEARTBEATS = 0.2  # of the capacity


@dataclass(frozen=True)
class Demand:
    """A share is a part of one worker's time. A camera's frames go one at a time, so it can use 1 at most."""

    priority: int
    budget_fps: float
    least: float  # the share that holds the budget on the cheapest combo
    steps: Sequence[tuple[float, float]]  # each further share, and the points of HOTA that a whole share buys there
    weight: float = 1.0  # of those points


def steps_of(shares: Floats, errors: Floats) -> tuple[float, list[tuple[float, float]]]:
    """`least` and `steps`, from the share and the error of each way to run. The best buy comes first."""
    at = int(np.lexsort((errors, shares))[0])
    least, steps = float(shares[at]), []
    while (better := (shares > shares[at]) & (shares <= 1) & (errors < errors[at])).any():
        gains = np.where(better, errors[at] - errors, 0) / np.where(better, shares - shares[at], 1)
        before, at = at, int(gains.argmax())
        steps.append((float(shares[at] - shares[before]), float(gains[at])))
    return least, steps


def divide(capacity: float, demands: Sequence[Demand]) -> list[float]:
    """`capacity` is in workers. All of it is given out, unless every camera has a whole worker."""
    shares = [0.0] * len(demands)

    def fill(wanted: dict[int, float], most: float) -> None:
        """In equal parts, so that one camera which wants too much takes nothing from those that want little."""
        left = max(min(most, capacity - sum(shares)), 0)
        lacks = sorted((max(min(share, 1) - shares[index], 0), index) for index, share in wanted.items())
        for served, (lack, index) in enumerate(lacks):
            given = min(lack, left / (len(lacks) - served))
            shares[index], left = shares[index] + given, left - given

    everybody = dict(enumerate(demands))
    heartbeats = {index: each.least * min(_HEARTBEAT_FPS / each.budget_fps, 1) for index, each in everybody.items()}
    fill(heartbeats, _MOST_FOR_HEARTBEATS * capacity)
    for priority in sorted({each.priority for each in demands}, reverse=True):
        fill({index: each.least for index, each in everybody.items() if each.priority == priority}, capacity)
    offers = [(gain * each.weight, size, index) for index, each in everybody.items() for size, gain in each.steps]
    for _, equals in itertools.groupby(sorted(offers, reverse=True), key=lambda offer: offer[0]):
        fill({index: shares[index] + size for _, size, index in equals}, capacity)
    fill(dict.fromkeys(everybody, 1.0), capacity)
    return [min(share, 1.0) if share < 1 - 1e-9 else 1.0 for share in shares]
