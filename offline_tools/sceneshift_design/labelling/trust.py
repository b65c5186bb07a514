"""How far a sequence's labels can be trusted, judged without any true labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneshift.values.boxes import areas, intersections
from sceneshift_design.datasets.labels import Labels

_HIGH, _MEDIUM = 0.75, 0.55


@dataclass(frozen=True)
class Trust:
    # Both are sums of boxes' sizes, so that a flickering sliver at the picture's edge counts for less than a person.
    sure: float
    doubtful: float
    checked: bool  # against a background, which shows whom the teacher missed

    @staticmethod
    def of(labels: Labels, scenery: Sequence[bool], checked: bool) -> "Trust":
        """`scenery` is by id, from 1. It raises no doubt, and nor does a second box on somebody who is labelled."""
        doubts = (~labels.scored & ~np.array(scenery, bool)[labels.ids - 1]).astype(float)
        for rows in map(labels.rows_of, np.unique(labels.frames[labels.scored]).tolist()):
            boxes = labels.boxes[rows]
            covered = intersections(boxes, boxes[labels.scored[rows]]).max(1) / np.maximum(areas(boxes), 1e-9)
            doubts[rows] *= covered < 0.5
        sizes = np.sqrt(areas(labels.boxes))
        return Trust(float(sizes @ labels.scored), float(sizes @ doubts), checked)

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
