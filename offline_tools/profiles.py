"""The profile to design or evaluate for."""

import logging
import platform
from collections.abc import Sequence
from pathlib import Path

from agent.detectors.family import Family
from agent.errors import BadInput
from agent.profile import Profile, read_profile
from agent.profiling import measure_profile

log = logging.getLogger(__name__)


def choose_profile(name: str | None, families: Sequence[Family]) -> Profile:
    """`name` is what `--profile` was given."""
    if name is None:
        log.info("no --profile given: timing this machine")
        return measure_profile(families, f"{platform.machine()} workstation", threads=1)
    profile = read_profile(Path(name))
    if missing := [c for f in families for c in map(f.combo_name, f.sizes) if c not in profile.latencies]:
        raise BadInput(f"{name} has no latency for {', '.join(missing)}; run `sceneshift profile` again")
    return profile
