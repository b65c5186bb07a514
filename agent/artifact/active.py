"""Which artifact a command means: the one named, else the flashed one, else the bundled one."""

import logging
from pathlib import Path

from agent.artifact.file import Loaded, bundled_artifact, load_artifact
from agent.config import Config, state_directory
from agent.errors import BadInput
from agent.flashing.slots import Slots

log = logging.getLogger(__name__)


def active_artifact(config: Config) -> Loaded:
    return _active(config)[1]


def active_artifact_path(config: Config) -> Path:
    return _active(config)[0]


def _active(config: Config) -> tuple[Path, Loaded]:
    if config.artifact:
        return Path(config.artifact), load_artifact(Path(config.artifact))
    slots = Slots(state_directory(config))
    try:
        flashed = [slots.path(slot.id) for slot in slots.ledger().slots]
    except PermissionError:
        if config.state_dir:
            raise
        flashed = []  # a home that is not ours, as under some sandboxes
    for path in flashed:
        try:
            return path, load_artifact(path)
        except (BadInput, OSError) as error:
            log.warning("%s; using the artifact before it", error)
    return bundled_artifact(), load_artifact(bundled_artifact())
