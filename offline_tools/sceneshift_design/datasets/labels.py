"""Who is where, by frame."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sceneshift.values import Flags, Floats, Ints


@dataclass(frozen=True)
class Labels:
    """One row for each box, sorted by frame first."""

    frames: Ints  # from 1
    ids: Ints
    boxes: Floats  # (n, 4), in the agent's convention
    scored: Flags  # False for a distractor: finding it is no mistake, and missing it is none either
    # (m, 5) frame and box of whatever else is labelled, such as bicycles. Finding one is a mistake.
    things: Floats = field(default_factory=lambda: np.empty((0, 5)))

    @staticmethod
    def of(rows: Floats) -> "Labels":
        """From (n, 7) frame, id, box and whether it is scored, in any order."""
        rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
        return Labels(rows[:, 0].astype(np.int64), rows[:, 1].astype(np.int64), rows[:, 2:6], rows[:, 6] > 0)

    @cached_property
    def digest(self) -> str:
        rows = np.column_stack([self.frames, self.ids, self.boxes, self.scored])
        return hashlib.sha256(rows.tobytes() + self.things.tobytes()).hexdigest()

    def rows_of(self, frame: int) -> slice:
        return slice(*self.frames.searchsorted((frame, frame + 1)))

    def things_on(self, frame: int) -> Floats:
        return self.things[slice(*self.things[:, 0].searchsorted((frame, frame + 1))), 1:]

    def part(self, start: int, stop: int) -> "Labels":
        """Frames start + 1 to stop, counted from 1 again."""
        rows = slice(*self.frames.searchsorted((start + 1, stop + 1)))
        things = self.things[slice(*self.things[:, 0].searchsorted((start + 1, stop + 1)))] - (start, 0, 0, 0, 0)
        return Labels(self.frames[rows] - start, self.ids[rows], self.boxes[rows], self.scored[rows], things)
