"""What earlier runs leave to this one."""

from dataclasses import dataclass, field

from agent.outputs.counting.figures import Figures
from agent.outputs.counting.places import Place

FILE_NAME = "counts.sqlite"


@dataclass(frozen=True)
class History:
    totals: Figures = field(default_factory=dict)
    since: dict[Place, float | None] = field(default_factory=dict)  # when each total began, where that is known
    removed: list[Place] = field(default_factory=list)  # counted once, and no longer in the config
