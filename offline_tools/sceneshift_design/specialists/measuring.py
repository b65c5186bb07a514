"""Sets a trained specialist against the general detectors on held-out frames, and adds a winner to the artifact."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from sceneshift.artifact.arrays import Array
from sceneshift.artifact.content import Artifact, Specialist, Table
from sceneshift.artifact.table import at_latencies
from sceneshift.values import Floats
from sceneshift.values.family import Combo, Family
from sceneshift.values.profile import Profile
from sceneshift_design.design.table import fill_table
from sceneshift_design.design.thresholds import choose_threshold
from sceneshift_design.sweep.recording import Recording

_LEAST_GAIN = 1.0  # points of HOTA
_RIVALS_COST = 2.0  # a general detector that costs this many times more is still a rival
# A specialist has learnt its view's signs and posts. Its threshold also lies so near its best scores that the tracker's
# full margins would withhold everybody who stands still.
_CAUTION = 0.25


@dataclass(frozen=True)
class Measurement:
    family: Family
    combos: tuple[Combo, ...]  # the general ones, and then its own
    table: Table  # of those, with the held-out frames as its one scenario
    profile: Profile

    @property
    def own(self) -> slice:
        return slice(len(self.combos) - len(self.family.sizes), None)

    @property
    def wins(self) -> bool:
        best, rival = self._best_and_rival()
        return bool(self._hotas()[best] >= self._hotas()[rival] + _LEAST_GAIN)

    def __str__(self) -> str:
        best, rival = (
            f"{self._hotas()[index]:.1f} HOTA for {self.combos[index].name} ({1e3 * self._seconds()[index]:.0f} ms)"
            for index in self._best_and_rival()
        )
        return f"{best} against {rival}"

    def _seconds(self) -> Floats:
        return np.array([self.profile.frame_seconds(combo.name) for combo in self.combos])

    def _hotas(self) -> Floats:
        return np.asarray(
            100 - at_latencies(self.table.errors.to_numpy(), self.table.latencies.to_numpy(), self._seconds())[0]
        )

    def _best_and_rival(self) -> tuple[int, int]:
        hotas, seconds, first = self._hotas(), self._seconds(), self.own.start
        best = first + int(hotas[first:].argmax())
        rivals = seconds[:first] <= max(_RIVALS_COST * seconds[best], seconds[:first].min())
        return best, int(np.where(rivals, hotas[:first], -1).argmax())


def measure(family: Family, held_out: Sequence[Recording], general: Artifact, profile: Profile) -> Measurement:
    """Its thresholds come from these frames too, since it is far surer of those that it has learnt."""
    own = (
        Combo(name=name, family=family.name, size=size, threshold=choose_threshold(held_out, name), caution=_CAUTION)
        for size in family.sizes
        for name in [family.combo_name(size)]
    )
    combos, one_scenario = (*general.combos, *own), [np.zeros(part.length, np.int64) for part in held_out]
    return Measurement(family, combos, fill_table(held_out, one_scenario, combos, profile), profile)


def with_specialist(artifact: Artifact, measured: Measurement, specialist: Specialist) -> Artifact:
    """In each of its scenarios it is given the lead over the best general combo that it had on the held-out frames."""
    general, own, scenarios = slice(measured.own.start), measured.own, list(specialist.scenarios)
    table, held_out, columns = artifact.table, measured.table, {}
    for name, elsewhere in (("errors", 100.0), ("misses", float(table.misses.to_numpy().max()))):
        stored, found = getattr(table, name).to_numpy(), getattr(held_out, name).to_numpy()[0]
        offsets = stored[scenarios, general, 0].min(1) - found[general, 0].min()
        added = np.full((len(stored), *found[own].shape), elsewhere)
        added[scenarios] = found[own] + offsets[:, None, None]
        columns[name] = Array.of(np.hstack([stored, added]))
    adjustments = np.zeros((len(artifact.scene.scenarios), len(measured.family.sizes), 4))
    adjustments[scenarios] = held_out.adjustments.to_numpy()[0, own]
    return replace(
        artifact,
        profile=measured.profile,
        families=(*artifact.families, measured.family),
        combos=(*artifact.combos, *measured.combos[own]),
        table=Table(
            latencies=Array.of(np.vstack([table.latencies.to_numpy(), held_out.latencies.to_numpy()[own]])),
            adjustments=Array.of(np.hstack([table.adjustments.to_numpy(), adjustments])),
            **columns,
        ),
        specialists=(*artifact.specialists, specialist),
    )
