"""One measured figure, and its target if it has one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        bounds = [
            f"{sign} {limit:g}" for sign, limit in (("≥", self.at_least), ("≤", self.at_most)) if limit is not None
        ]
        verdict = f"{' '.join(bounds)} {'MISSED' if self.missed else 'met'}" if bounds else ""
        return (
            f"{self.name:68}{self.value:9.{0 if abs(self.value) >= 100 else 2}f} {self.unit:5}{verdict:15}{self.detail}"
        )
