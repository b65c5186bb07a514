"""How far a sequence's labels can be trusted, judged without any true labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from sceneshift_design.datasets.labels import Labels
from sceneshift_design.labelling.views import Setting

_HIGH, _MEDIUM = 0.75, 0.45


@dataclass(frozen=True)
class Trust:
    sure: int  # boxes
    doubtful: int
    checked: bool  # against a background, which shows whom the teacher missed

    @staticmethod
    def of(labels: Labels, settings: Sequence[Setting]) -> "Trust":
        sure = int(labels.scored.sum())
        return Trust(sure, len(labels.scored) - sure, all(setting.background for setting in settings))

    @property
    def level(self) -> str:
        share = self.sure / max(self.sure + self.doubtful, 1)
        if share >= _HIGH and self.checked:
            return "high"
        return "medium" if share >= _MEDIUM or (self.checked and not self.doubtful) else "low"

    def __str__(self) -> str:
        boxes = self.sure + self.doubtful
        share = f"{self.sure / boxes:.0%} of the boxes are sure" if boxes else "nobody was seen"
        return f"{self.level} ({share}{'' if self.checked else '; the view changes, so misses go unnoticed'})"
