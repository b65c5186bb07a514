"""Several artifacts' outcomes on the same footage, platform and budget, side by side."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sceneshift_design.evaluation.outcome import Outcome, column_legend, score_table
from sceneshift_design.evaluation.terms import COLUMNS


@dataclass(frozen=True)
class Entry:
    file: Path
    id: str
    outcome: Outcome


@dataclass(frozen=True)
class Ranking:
    entries: list[Entry]  # in the order given
    fps: float

    @property
    def best(self) -> Entry:
        """The highest HOTA, of those that hold the budget if any does. A tie goes to the first."""

        def merit(entry: Entry) -> tuple[float, float]:
            summary = entry.outcome.as_shipped
            return summary["holds_budget"], summary["hota"]

        return max(self.entries, key=merit)

    def as_json(self) -> dict[str, Any]:
        artifacts = [{"file": str(entry.file), "id": entry.id} | entry.outcome.as_json() for entry in self.entries]
        return {"budget_fps": self.fps, "best": str(self.best.file), "artifacts": artifacts}

    def as_text(self, columns: Collection[str] = COLUMNS) -> str:
        numbered = {f"artifact {number}": entry for number, entry in enumerate(self.entries, 1)}
        lines = [f"{name:20}{entry.id}  {entry.file}" for name, entry in numbered.items()]
        lines += ["", *score_table({name: entry.outcome.as_shipped for name, entry in numbered.items()}, columns)]
        if len(self.entries[0].outcome.trials) > 1:
            lines += ["", f"{'HOTA':24}" + "".join(f"{name:>12}" for name in numbered)]
            for trials in zip(*(entry.outcome.trials for entry in self.entries), strict=True):
                cells = "".join(f"{trial.score().hota:12.1f}" for trial in trials)
                lines.append(f"{trials[0].recording.name:24}{cells}")
        return "\n".join([*lines, "", *column_legend(columns)])
