"""Runs the combo and rate that the effort and the budget call for: steps down at once, and up only when it is safe."""

from dataclasses import dataclass, replace

import numpy as np

from sceneshift.artifact.content import Artifact
from sceneshift.selection.adjustment import Adjustment
from sceneshift.selection.band import zoom_of
from sceneshift.selection.crowd import CrowdStatistics, largest_useful_size
from sceneshift.selection.effort import (
    ALLOWANCES,
    CLEAR_GAIN,
    Cadence,
    Choice,
    Effort,
    allowance_left,
    cheapest_within,
    felt_latencies,
    least_door_rate,
    rates_between,
)
from sceneshift.selection.governor import Governor
from sceneshift.selection.policy import Policy, PolicyName
from sceneshift.selection.probes import LargerProbes, Retimings
from sceneshift.selection.spot_checks import SpotChecks
from sceneshift.values import Flags, Floats, Resemblance, Switch
from sceneshift.values.family import Combo

ENTRY_SHARE = 0.88  # of the budget; a combo may then stay until it needs all of it
_EQUAL_ERRORS = 0.05  # points of HOTA
_REVIEW_SECONDS = 0.5
_SAME_PACE = 0.03  # a smaller change of cost is not worth ranking the combos again
_FIRST_HOLD_SECONDS = 1.0
_LONGEST_HOLD_SECONDS = 20.0
_DEAR_SHARE = 0.33  # of the best combo's CPU on every frame
_TOO_LARGE = 10.0  # points of error, for an input that is larger than is useful by a factor of e


@dataclass(frozen=True)
class Requirements:
    fps: float  # the budget
    source_fps: float
    policy: PolicyName = "weighted"
    pinned: str | None = None
    drops_frames: bool = True  # False for a file taken frame by frame, where delay costs no accuracy
    continuous: bool = True  # False for unrelated stills, where one picture says nothing of the next
    effort: Effort = "best"
    may_skip: bool = True  # False where a caller wants tracks for every frame that it gives


class Selector:
    def __init__(self, artifact: Artifact, requirements: Requirements) -> None:
        self.artifact = artifact
        self._combos = artifact.combos
        self._requirements = requirements
        self._governor = Governor(artifact.profile, [combo.name for combo in artifact.combos])
        self._policy = Policy(artifact, requirements.policy)
        self._usable = self._policy.usable()
        self._pinned = self._combos.index(artifact.combo_named(requirements.pinned)) if requirements.pinned else None
        self._current = self._cheapest(self._governor.costs) if self._pinned is None else self._pinned
        self._adapts = self._pinned is None and requirements.policy == "weighted"
        self._indices = {combo.name: index for index, combo in enumerate(self._combos)}
        self._zooms = [zoom_of(combo, artifact) for combo in self._combos]
        self._general, self._sizes = artifact.runnable_in(None), np.array([combo.size for combo in self._combos])
        self._door, self._seems_door = artifact.door_combos, False
        self._resemblance: Resemblance | None = None
        # Whoever pins a combo has said what to spend, so only an outright call for thrift lowers its rate.
        saves = requirements.policy == "weighted" and (self._pinned is None or requirements.effort == "thrifty")
        self._allowance = ALLOWANCES[requirements.effort] if saves else 0.0
        self._rate_step, self._cadence = 0, Cadence()
        self._started = False
        self._new_scene = self._cut = False
        self._larger, self._retimings = LargerProbes(self._sizes), Retimings(len(self._combos))
        self._spot_checks, self._checks_spots = SpotChecks(), False
        self._next_review = self._held_until = self._reviewed_at = 0.0
        self._reviewed_pace = (0.0, 0.0)
        self._stepped_up_at = -np.inf
        self._hold = _FIRST_HOLD_SECONDS
        self.crowd = CrowdStatistics()
        self.source_fps = requirements.source_fps  # a camera's changes with the light
        self.frame_pixels = np.inf
        self.duty = 1.0  # the share of the time that the pipeline may work; heat, a CPU cap and other cameras lower it

    @property
    def combo(self) -> Combo:
        return self._combos[self._current]

    @property
    def follows_paper(self) -> bool:
        """The paper's rules take every window on its own."""
        return self._requirements.policy != "weighted"

    @property
    def zoom(self) -> Combo | None:
        """The combo whose detail the running one could have on a band of the frame, at its own cost."""
        return self._zooms[self._current] if self.explores else None

    def adjustment(self, combo: Combo) -> Adjustment:
        return self._policy.adjustment(self._indices[combo.name]) if self._adapts else Adjustment()

    @property
    def scenario(self) -> int:
        return self._policy.scenario

    @property
    def at_door(self) -> bool:
        return self._policy.door

    @property
    def may_crop(self) -> bool:
        """A specialist knows its people's size, and the door detector's history is of the whole frame."""
        return self.explores and bool(self._general[self._current]) and not (self.at_door or self._door[self._current])

    @property
    def may_leave_out(self) -> bool:
        """Whether the parts of a frame that are empty and still may be kept from the detector."""
        return self.explores and self.saves_cpu

    @property
    def needs_timing(self) -> bool:
        """Only whole frames are timed, and these are wanted at once."""
        return self._governor.in_doubt

    @property
    def explores(self) -> bool:
        """Whether it may try other combos, or parts of a frame, on the strength of earlier frames."""
        return self._adapts and self._requirements.continuous

    @property
    def familiar(self) -> bool:
        return self._policy.familiar

    @property
    def strangeness(self) -> float:
        return self._policy.strangeness

    @property
    def budget_fps(self) -> float:
        return min(self._requirements.fps, self.source_fps)

    @property
    def saves_cpu(self) -> bool:
        return self._requirements.effort != "best"

    @property
    def wanted_fps(self) -> float:
        """More frames a second than this are not worth their CPU. It is never below the budget."""
        return self._rates()[self._rate_step]

    @property
    def next_frame_at(self) -> float:
        """`takes_frame` refuses any frame captured before this."""
        return self._cadence.next_at

    def takes_frame(self, time: float) -> bool:
        """Ask once for each frame. It passes over as many as `wanted_fps` leaves out."""
        return self._cadence.takes(time, self.wanted_fps, self.source_fps)

    @property
    def load(self) -> float:
        return self._governor.load

    @property
    def over_budget(self) -> bool:
        """Nothing that suits the view fits, or the pinned combo does not."""
        return bool(self.costs[self._current] * self.budget_fps > 1)

    @property
    def could_hold_budget(self) -> bool:
        """If only with a combo that would miss a door's people."""
        costs = self.costs[self._policy.runnable if self._pinned is None else self._pinned]
        return bool(costs.min() * self.budget_fps <= 1)

    @property
    def costs(self) -> Floats:
        """Seconds from one frame to the next on each combo, with the rests that `duty` calls for."""
        return self._governor.costs / self.duty

    @property
    def frame_cost(self) -> float:
        """Seconds of work for a frame on the running combo."""
        return float(self._governor.costs[self._current])

    @property
    def least_share(self) -> float:
        """The lowest `duty` that holds the budget."""
        costs = self._governor.costs
        return float(costs[self._cheapest(costs) if self._pinned is None else self._pinned]) * self.budget_fps

    def options(self) -> tuple[Floats, Floats]:
        """The `duty` and the error of each combo that may run, at several rates that hold the budget."""
        costs, rates = self._governor.costs, {self.budget_fps, *rates_between(self.source_fps, self.budget_fps)[::2]}
        allowed = np.flatnonzero(self._usable).tolist() if self._pinned is None else [self._pinned]
        errors = [self._policy.expected_errors(felt_latencies(costs, rate, self.source_fps))[allowed] for rate in rates]
        return np.outer(list(rates), costs[allowed]).ravel(), np.nan_to_num(np.ravel(errors), posinf=100)

    def calibrate(self, seconds: float) -> None:
        self._governor.calibrate(self._current, seconds)

    def observe_detection(self, seconds: float, *, partial: bool = False) -> None:
        (self._governor.observe_part if partial else self._governor.observe_detection)(self._current, seconds)

    def observe_overhead(self, seconds: float) -> None:
        self._governor.observe_overhead(seconds)

    def observe_probe(self, combo: Combo, seconds: float) -> None:
        self._governor.observe_probe(self._indices[combo.name], seconds)
        self._reviewed_pace = (0.0, 0.0)

    def observe_misses(self, combo: Combo, found: int, missed: int) -> None:
        """Of the people that a probe with a larger combo has found, so many have no track."""
        if self._checks_spots:
            errors = self._policy.expected_errors(np.zeros(len(self._combos)))
            self._spot_checks.add(found, missed, errors[self._current] - errors[self._sizes <= combo.size].min())

    def observe_scene(self, resemblance: Resemblance) -> None:
        before = self._policy.door
        self._policy.update(resemblance, self.crowd.signature, door=self._seems_door)
        self._resemblance, self._new_scene, self._usable = resemblance, True, self._policy.usable()
        self._cut |= resemblance.cut or before != self._policy.door

    def observe_view(self, height: float | None, *, door: bool) -> None:
        """People of this height, as `Viewpoint` has it, have shown that the view is of another kind than it seemed."""
        self._seems_door, self.crowd = door, CrowdStatistics(door=door)
        if height:
            self.crowd.expect(height)
        if self._resemblance:
            self.observe_scene(replace(self._resemblance, cut=True))

    def probe(self, time: float, *, idle: bool = False, peopled: bool = False) -> Combo | None:
        """Now and then, another combo to try on one frame. Tell `observe_probe` how long it took."""
        self._spot_checks.fade((time - self._reviewed_at) * peopled)
        eager = self._checks_spots and self._spot_checks.wanted(peopled=peopled)
        return self._combo_to_retime(time) or (None if idle else self._combo_for_small_people(time, eager=eager))

    def _combo_to_retime(self, time: float) -> Combo | None:
        """One that only its correction keeps from running."""
        if self._pinned is not None or self.over_budget:
            return None
        for combo in self._retimings.due(time):
            costs, uncorrected = self.costs, self._governor.uncorrected_costs[combo] / self.duty
            if combo != self._current and costs[combo] > uncorrected:
                costs[combo] = uncorrected
                if self._choice(costs, incumbent=True)[0].combo == combo:
                    return self._combos[combo]
        return None

    def _combo_for_small_people(self, time: float, *, eager: bool) -> Combo | None:
        if not (self.explores and self._larger.take_turn(time, eager=eager)) or self.over_budget:
            return None
        among, errors = self._general & self._policy.runnable, self._policy.errors_on_small_people
        chosen = self._larger.choose(self._current, among, self.costs, self.budget_fps, errors)
        return None if chosen is None else self._combos[chosen]

    def review(self, time: float) -> Switch | None:
        """Call after every frame; `time` is that frame's."""
        self._governor.frame_interval, self._reviewed_at = (time - self._reviewed_at) * self._started, time
        if not self._started:
            self._started, self._cut = True, False
            if self._pinned is not None:
                return Switch(None, self.combo.name, "pinned", "pinned by the configuration")
            merit = "enough" if self._allowance else "best"
            best = self._decide(self.costs, incumbent=False)
            first = self._move(best, "start", f"{merit} for {self._policy.grounds}", calm=True)
            return Switch(None, first.combo, first.reason, first.detail)
        if self._pinned is not None:
            if self._allowance and self._policy.runnable[self._pinned] and time >= self._next_review:
                self._next_review = time + _REVIEW_SECONDS
                self._decide(self.costs, incumbent=True)
            return None
        if not self._policy.runnable[self._current] or self._cut:
            return self._follow_scene()
        if self.over_budget:
            return self._step_down(time)
        if time < self._held_until or (time < self._next_review and not self._new_scene):
            return None
        return self._improve(time)

    def _follow_scene(self) -> Switch | None:
        """At once, whatever the hold, since a specialist is of no use outside its own scene."""
        self._cut = False
        best = self._decide(self.costs, incumbent=not self.over_budget)
        if best == self._current:
            return None
        return self._move(best, "scene", f"better for {self._policy.grounds}", calm=not self.over_budget)

    def _step_down(self, time: float) -> Switch | None:
        costs = self.costs
        best = self._decide(costs, incumbent=False)
        if best == self._current:
            return None
        # A step up that had to be taken back makes the next one wait twice as long.
        regretted = time - self._stepped_up_at < 3 * self._hold
        self._hold = min(2 * self._hold, _LONGEST_HOLD_SECONDS) if regretted else _FIRST_HOLD_SECONDS
        self._held_until, self._stepped_up_at = time + self._hold, -np.inf
        self._retimings.found_slow(self._current, time)
        detail = (
            f"{self.combo.name} needs {1e3 * costs[self._current]:.0f} ms of the {1e3 / self.budget_fps:.0f} allowed"
        )
        return self._move(best, "limit" if self.duty < 1 else "overload", detail, calm=False)

    def _improve(self, time: float) -> Switch | None:
        costs = self.costs
        new_scene, self._new_scene, self._next_review = self._new_scene, False, time + _REVIEW_SECONDS
        pace = (costs[self._current] * self.source_fps, costs[self._current] * self.budget_fps)
        if not new_scene and np.allclose(self._reviewed_pace, pace, rtol=_SAME_PACE, atol=0):
            return None
        self._reviewed_pace = pace
        best = self._decide(costs, incumbent=True)
        if best == self._current:
            return None
        if costs[best] > costs[self._current]:
            self._stepped_up_at = time
        self._held_until = time + _FIRST_HOLD_SECONDS
        merit = "enough" if self._allowance and costs[best] < costs[self._current] else "better"
        if new_scene:
            return self._move(best, "scene", f"{merit} for {self._policy.grounds}", calm=True)
        return self._move(best, "speed", f"{merit} at the present speed, {1e3 * costs[best]:.0f} ms a frame", calm=True)

    def _move(self, combo: int, reason: str, detail: str, *, calm: bool) -> Switch:
        previous, self._current = self.combo.name, combo
        self._governor.switched(calm=calm)
        self._reviewed_pace = (0.0, 0.0)
        return Switch(previous, self.combo.name, reason, detail)

    def _cheapest(self, costs: Floats) -> int:
        return int(np.where(self._usable, costs, np.inf).argmin())

    def _rates(self) -> list[float]:
        needs = self._requirements
        if self._allowance and needs.may_skip and needs.drops_frames and needs.continuous:
            rates = rates_between(self.source_fps, self.budget_fps)
            # A queue at a door is miscounted at a low rate, which the table's few walkers do not show.
            spared = self.at_door and needs.effort != "thrifty"
            return [max(rate, least_door_rate(self.source_fps)) for rate in rates] if spared else rates
        return [self.source_fps]

    def _decide(self, costs: Floats, *, incumbent: bool) -> int:
        """Takes up the chosen rate, and returns the combo to go with it."""
        (self._rate_step, combo), self._checks_spots = self._choice(costs, incumbent=incumbent)
        return combo

    def _choice(self, costs: Floats, *, incumbent: bool) -> tuple[Choice, bool]:
        """Also whether it rests on spot checks."""
        fits = self._fitting(costs, incumbent=incumbent)
        if not self._allowance:
            return Choice(0, self._best(costs, fits, incumbent=incumbent)), False
        rates, drops = self._rates(), self._requirements.drops_frames
        felt = {rate: felt_latencies(costs, rate, self.source_fps) * drops for rate in set(rates)}
        expected = {rate: self._policy.expected_errors(latencies) for rate, latencies in felt.items()}
        errors = np.where(fits, [expected[rate] for rate in rates], np.inf)
        if not self._general[errors.min(0).argmin()]:
            # A specialist that is the best is not traded for a general combo, only for fewer frames or pixels.
            errors[:, self._general] = np.inf
        cpu = np.minimum(np.outer(rates, costs), 1 if drops and self._requirements.may_skip else np.inf)
        instant = self._policy.expected_errors(np.zeros(len(costs)))
        lost = errors.min() - instant.min()
        # A design's own camera has been measured already, and on a quick one fewer frames save enough.
        unmeasured = self.explores and not (self.at_door or self._policy.knows_camera)
        # Judged at the default effort, or a thriftier one would go without the checks' saving, and spend more.
        usual = cheapest_within(allowance_left("balanced", lost), errors, cpu, None)
        dear = cpu[usual] > _DEAR_SHARE * rates[0] * costs[instant.argmin()]
        if checks_spots := bool(unmeasured and dear):
            errors -= (1 - self._spot_checks.severity) * np.nan_to_num(instant - instant.min(), posinf=0)
        if unmeasured:  # the table's footage had more detail than any input, and a camera's sub-stream may not
            useful = largest_useful_size(self.crowd.signature, self.frame_pixels)
            least = errors.min()
            errors += _TOO_LARGE * np.log(np.maximum(self._sizes / useful, 1))
            lost += errors.min() - least
        running = Choice(self._rate_step, self._current) if incumbent else None
        # A camera spends its least allowance on fewer frames. A file could spend it only on a weaker network.
        allowance = allowance_left(self._requirements.effort, lost) if drops else max(self._allowance - lost, 0)
        return cheapest_within(allowance, errors, cpu, running), checks_spots

    def _fitting(self, costs: Floats, *, incumbent: bool) -> Flags:
        if self._pinned is not None:
            return np.asarray(np.arange(len(costs)) == self._pinned)
        fits = (costs * self.budget_fps <= ENTRY_SHARE) & self._usable
        fits[self._current] |= incumbent and self._usable[self._current]
        if not fits.any():
            # A specialist costs what its general twin does, so there may be a choice even among the cheapest.
            fits = (costs <= costs[self._cheapest(costs)]) & self._usable
        return np.asarray(fits)

    def _best(self, costs: Floats, fits: Flags, *, incumbent: bool) -> int:
        """Among equals the cheapest, but an incumbent is left only for a clear gain or a large saving."""
        # An answer that arrives before the next frame is as good as an instant one.
        late = (costs * self.source_fps > 1) & self._requirements.drops_frames
        errors = np.where(fits, self._policy.expected_errors(costs * late), np.inf)
        equal, clear = (0.0, 0.0) if self.follows_paper else (_EQUAL_ERRORS, CLEAR_GAIN)
        best = int(np.where(errors <= errors.min() + equal, costs, np.inf).argmin())
        stays = errors[self._current] < errors.min() + clear and costs[best] > 0.6 * costs[self._current]
        return self._current if incumbent and stays else best
