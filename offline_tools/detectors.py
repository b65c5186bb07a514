"""What `--detectors` names."""

import hashlib
from pathlib import Path

from agent.detectors.family import Family
from agent.detectors.kinds import STRIDE_SIZES, bundled_families, default_families, modules_of
from agent.errors import BadInput
from agent.tracking import appearance
from offline_tools.sweep import cache

DETECTORS_HELP = "families by name, or Stride .tflite files, with commas between (default: the networks and hog)"


def choose_families(names: str | None) -> list[Family]:
    bundled = bundled_families()
    if names is None:
        return list(default_families().values())
    chosen: dict[str, Family] = {}
    for name in filter(None, map(str.strip, names.split(","))):
        if name.endswith(".tflite"):
            family = Family(name=Path(name).stem, kind="stride", sizes=STRIDE_SIZES, weights=Path(name).read_bytes())
        elif name in bundled:
            family = bundled[name]
        else:
            raise BadInput(f"no detector {name!r}; there are {', '.join(bundled)}, or name a .tflite file")
        if chosen.setdefault(family.name, family) != family:
            raise BadInput(f"two detectors are called {family.name}; rename one file")
    if not chosen:
        raise BadInput("--detectors names no detector")
    return [chosen[name] for name in sorted(chosen)]


def detector_key(family: Family, size: int) -> str:
    """Changes with anything that could change the combo's detections."""
    code = cache.code_digest(*modules_of(family), appearance)
    content = hashlib.sha256(family.weights + str(family.conventions or "").encode()).digest()
    return cache.key_of(family.name, family.kind, content, size, code)
