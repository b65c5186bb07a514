"""What earlier runs leave to this one."""

from dataclasses import dataclass, field

from sceneshift.counting.places import Place
from sceneshift.outputs.history.figures import Figures

FILE_NAME = "counts.sqlite"


@dataclass(frozen=True)
class History:
    totals: Figures = field(default_factory=dict)
    since: dict[Place, float | None] = field(default_factory=dict)  # when each total began, where that is known
    removed: list[Place] = field(default_factory=list)  # counted once, and no longer in the config
