"""The cheapest board that meets every constraint, or the constraint that stands in the way."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from sceneshift_design.platforms.prediction import Prediction

_UNITS = {"fps": "fps", "min-hota": "HOTA", "max-cost": "in cost", "max-watts": "W", "cameras": "cameras"}


@dataclass(frozen=True)
class Constraints:
    fps: float
    min_hota: float | None = None
    max_cost: float | None = None
    max_watts: float | None = None
    cameras: int = 1


@dataclass(frozen=True)
class Violation:
    constraint: str  # the option's name
    limit: float
    by: float | None  # None where the profile does not say

    @property
    def severity(self) -> float:
        return math.inf if self.by is None else self.by / max(self.limit, 1e-9)

    def __str__(self) -> str:
        amount = "(its profile does not say)" if self.by is None else f"by {self.by:.3g} {_UNITS[self.constraint]}"
        return f"--{self.constraint} {self.limit:g} {amount}"


@dataclass(frozen=True)
class Choice:
    boards: list[Prediction]
    constraints: Constraints
    notes: list[str]

    @property
    def by_cost(self) -> list[Prediction]:
        """A board with no price comes last, and of two at one price the more accurate first."""
        return sorted(self.boards, key=lambda board: (_cost(board), -board.hota))

    @property
    def chosen(self) -> Prediction | None:
        return next((board for board in self.by_cost if not self.violations(board)), None)

    @property
    def nearest(self) -> Prediction:
        """The board that asks for the least to be given up."""
        return min(self.by_cost, key=lambda b: (len(found := self.violations(b)), sum(v.severity for v in found)))

    @property
    def verdict(self) -> str:
        if chosen := self.chosen:
            return f"Chosen: {chosen.profile.title}, the cheapest board that meets every constraint."
        misses = " and ".join(map(str, self.violations(self.nearest)))
        return f"No board meets every constraint. The nearest is {self.nearest.profile.title}, which misses {misses}."

    def violations(self, board: Prediction) -> list[Violation]:
        limits = self.constraints
        found = [Violation("fps", limits.fps, board.fps_short)]
        if limits.min_hota is not None:
            found.append(Violation("min-hota", limits.min_hota, limits.min_hota - board.hota))
        if limits.cameras > 1 and board.carries is not None:
            found.append(Violation("cameras", limits.cameras, limits.cameras - board.carries))
        for name, limit, value in (
            ("max-cost", limits.max_cost, board.profile.cost),
            ("max-watts", limits.max_watts, board.watts),
        ):
            if limit is not None:
                found.append(Violation(name, limit, None if value is None else value - limit))
        return [violation for violation in found if violation.by is None or violation.by > 0]

    def on_front(self, board: Prediction) -> bool:
        """No other board is as cheap and as accurate, and better in one of the two."""
        own = (_cost(board), -board.hota)
        others = [(_cost(other), -other.hota) for other in self.boards]
        return not any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in others)

    def as_json(self) -> dict[str, Any]:
        binding = [asdict(v) | {"platform": self.nearest.profile.name} for v in self.violations(self.nearest)]
        return {
            "chosen": self.chosen.profile.name if self.chosen else None,
            "binding": binding,
            "constraints": asdict(self.constraints),
            "platforms": [
                {
                    "name": board.profile.name,
                    "estimated": board.profile.estimated,
                    "backend": board.profile.backend,
                    "threads": board.profile.threads,
                    "hota": board.hota,
                    "fps": board.fps,
                    "cpu_share": board.cpu_share,
                    "watts": board.watts,
                    "cost": board.profile.cost,
                    "combo": board.combo,
                    "cameras": board.carries,
                    "pareto": self.on_front(board),
                    "violations": [asdict(violation) for violation in self.violations(board)],
                }
                for board in self.by_cost
            ],
            "notes": self.notes,
        }

    def as_rows(self) -> list[list[str]]:
        """A heading, then a row for each board."""
        asked = all(board.carries is not None for board in self.boards)
        heading = ["board", "cost", "HOTA", "fps", "CPU", "watts", *["cameras"] * asked, "Pareto", "mostly runs"]
        return [[*heading, "falls short of"]] + [
            [
                board.profile.title,
                "?" if board.profile.cost is None else f"{board.profile.cost:g}",
                f"{board.hota:.1f}",
                f"{board.fps:.1f}",
                f"{board.cpu_share:.0%}",
                "?" if board.watts is None else f"{board.watts:.1f}",
                *[str(board.carries)] * asked,
                "yes" if self.on_front(board) else "",
                f"{board.combo}, {board.profile.backend} × {board.profile.threads}",
                "; ".join(map(str, self.violations(board))),
            ]
            for board in self.by_cost
        ]

    def as_text(self) -> str:
        rows = self.as_rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = "<" + ">" * (len(widths) - 4) + "<<<"
        lines = [
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True))
            for row in rows
        ]
        return "\n".join([*map(str.rstrip, lines), "", *(f"note: {note}" for note in self.notes)])


def _cost(board: Prediction) -> float:
    return math.inf if board.profile.cost is None else board.profile.cost
