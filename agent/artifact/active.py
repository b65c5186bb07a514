"""Which artifact a command means."""

from pathlib import Path

from agent.artifact.file import Loaded, bundled_artifact, load_artifact
from agent.config import Config


def active_artifact(config: Config) -> Loaded:
    return load_artifact(Path(config.artifact) if config.artifact else bundled_artifact())
