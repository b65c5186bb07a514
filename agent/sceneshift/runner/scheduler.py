"""Decides each camera's share of the workers, and whose turn is next. It has no thread and reads no clock."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sceneshift.runner.shares import Demand, divide, steps_of
from sceneshift.selection.selector import ENTRY_SHARE, Selector

_DEMAND_SECONDS = 2.0  # between readings of the table, unless the cost or the rate has changed
_SAME_NEED = 0.15
_ROOM = 1.03 / ENTRY_SHARE  # a selector takes up only a combo that leaves some of its share free
_PEOPLE_SECONDS = 0.6  # for which a number of people stands, so that one missed detection moves no share
_EMPTY_WEIGHT = 0.1
_SAME_WEIGHT = 0.25
_IDLE_FPS = 1.1
_CREDIT_SECONDS = 0.2  # of a share that went unused, which a camera may still make up for


@dataclass
class _Camera:
    priority: int
    share: float = 1.0
    due: float = -math.inf  # when its share will have paid for the turns that it has had
    demand: Demand | None = None  # None while it gives no frames
    read_at: float = -math.inf
    need: float = 0.0  # the share that its cheapest combo needed for the budget then
    cost: float = 0.0  # seconds for a frame, on the running combo
    idle: bool = False
    people: int = 0
    people_at: float = -math.inf


class Scheduler:
    """Cameras are numbered from 0. A lone camera's share is the capacity, and the table is not read for it."""

    def __init__(self, priorities: Sequence[int]) -> None:
        self._cameras = [_Camera(priority) for priority in priorities]
        self._capacity = 0.0
        self._stale = True

    def share_for(self, number: int, selector: Selector, capacity: float, now: float) -> float:
        """Call as each turn on a frame begins. `capacity` is in workers, less what heat and `cpu_share` take."""
        camera = self._cameras[number]
        if len(self._cameras) == 1:
            camera.share = min(capacity, 1.0)
            return camera.share
        self._read_demand(camera, selector, now)
        if self._stale or capacity != self._capacity:
            self._capacity, self._stale = capacity, False
            self._divide()
        return camera.share

    def observe(self, number: int, now: float, people: int, *, idle: bool) -> None:
        """Call after each frame that a detector saw."""
        camera = self._cameras[number]
        if people >= camera.people or now - camera.people_at > _PEOPLE_SECONDS:
            camera.people, camera.people_at = people, now
        self._stale |= idle != camera.idle
        camera.idle, weight = idle, _weight_of(camera.people)
        if camera.demand and not math.isclose(weight, camera.demand.weight, rel_tol=_SAME_WEIGHT):
            camera.demand, self._stale = replace(camera.demand, weight=weight), True

    def withdraw(self, number: int) -> None:
        """Of a camera that is lost or has ended. Its share goes to the others."""
        self._cameras[number].demand, self._stale = None, True

    def charge(self, number: int, began: float, ended: float) -> None:
        """Time that nobody else wanted is free, so a debt is never more than that of two turns."""
        camera = self._cameras[number]
        price = (ended - began) / camera.share
        camera.due = min(max(camera.due, began - _CREDIT_SECONDS) + price, max(camera.due, ended + 2 * price))

    def next_of(self, waiting: Collection[int], now: float) -> int:
        """A newcomer goes first, to be given a share. Then those within their shares, by priority. Then the rest."""

        def rank(number: int) -> tuple[bool, bool, int, float]:
            camera = self._cameras[number]
            within = camera.due <= now
            return camera.demand is not None, not within, -camera.priority * within, camera.due

        return min(waiting, key=rank)

    def share(self, number: int) -> float:
        return self._cameras[number].share if self._cameras[number].demand or len(self._cameras) == 1 else 0.0

    def yielding(self, number: int) -> bool:
        """It could hold its budget, were it not for the other cameras."""
        camera = self._cameras[number]
        return bool(camera.demand) and not camera.idle and camera.share < camera.need <= min(self._capacity, 1)

    def _read_demand(self, camera: _Camera, selector: Selector, now: float) -> None:
        camera.cost, need = selector.frame_cost, selector.least_share
        fresh = now - camera.read_at < _DEMAND_SECONDS and math.isclose(need, camera.need, rel_tol=_SAME_NEED)
        if camera.demand and fresh:
            return
        shares, errors = selector.options()
        least, steps = steps_of(shares * _ROOM, errors)
        camera.demand = Demand(camera.priority, selector.budget_fps, least, steps, _weight_of(camera.people))
        camera.read_at, camera.need, self._stale = now, need, True

    def _divide(self) -> None:
        """An idle camera takes next to nothing, but chooses its combo as for an equal share, to see who comes."""
        present = [(camera, camera.demand) for camera in self._cameras if camera.demand]
        awake = [(camera, demand) for camera, demand in present if not camera.idle]
        for camera, demand in present:
            camera.share = min(max(self._capacity / len(present), demand.least), 1.0)
        resting = sum(_IDLE_FPS * camera.cost for camera, _ in present if camera.idle)
        shares = divide(max(self._capacity - resting, self._capacity / 2), [demand for _, demand in awake])
        for (camera, _), share in zip(awake, shares, strict=True):
            camera.share = share


def _weight_of(people: int) -> float:
    """By the root, so that a crowd counts for more, but does not drown the camera with one person in view."""
    return math.sqrt(people) or _EMPTY_WEIGHT
