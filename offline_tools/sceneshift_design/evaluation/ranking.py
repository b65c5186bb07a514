"""Several artifacts' outcomes on the same footage, platform and budget, side by side."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sceneshift_design.evaluation.outcome import Outcome, column_legend, score_table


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
            summary = entry.outcome.summaries["default"]
            return summary["holds_budget"], summary["hota"]

        return max(self.entries, key=merit)

    def as_json(self) -> dict[str, Any]:
        artifacts = [{"file": str(entry.file), "id": entry.id} | entry.outcome.as_json() for entry in self.entries]
        return {"budget_fps": self.fps, "best": str(self.best.file), "artifacts": artifacts}

    def as_text(self) -> str:
        first = self.entries[0].outcome
        numbered = {f"artifact {number}": entry for number, entry in enumerate(self.entries, 1)}
        lines = [f"{name:20}{entry.id}  {entry.file}" for name, entry in numbered.items()]
        lines += ["", *score_table({name: entry.outcome.summaries["default"] for name, entry in numbered.items()})]
        lines += ["", f"{'HOTA':24}" + "".join(f"{name:>12}" for name in numbered)]
        for index, trial in enumerate(first.trials):
            cells = "".join(f"{entry.outcome.scores[index]['default'].hota:12.1f}" for entry in self.entries)
            lines.append(f"{trial.recording.name:24}{cells}")
        return "\n".join([*lines, "", *column_legend()])
