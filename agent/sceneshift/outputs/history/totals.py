"""What earlier runs leave to this one."""

from dataclasses import dataclass, field
from pathlib import Path

from sceneshift.counting.places import Place
from sceneshift.outputs.history.figures import BucketReader, Figures

FILE_NAME = "counts.sqlite"
_CAMERAS = "cameras"


@dataclass(frozen=True)
class History:
    totals: Figures = field(default_factory=dict)
    since: dict[Place, float | None] = field(default_factory=dict)  # when each total began, where that is known
    removed: list[Place] = field(default_factory=list)  # counted once, and no longer in the config
    buckets: BucketReader | None = None  # for any thread, with this run's too; None where none are kept


def folder_of(state_dir: Path, camera: str | None) -> Path:
    """Each camera has a file of its own, so damage to one costs no other its counts."""
    return state_dir if camera is None else state_dir / _CAMERAS / camera


def stored_cameras(state_dir: Path) -> list[str | None]:
    """Every camera that has left something here. None stands for a single `source`."""
    single = [None] if (state_dir / FILE_NAME).exists() else []
    return [*single, *sorted(folder.name for folder in state_dir.glob(f"{_CAMERAS}/*") if folder.is_dir())]
