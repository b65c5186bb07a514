"""Tries an artifact in a process of its own, where a detector that crashes or hangs harms nobody."""

import os
import platform
import statistics
import sys
import time
from dataclasses import dataclass

import msgspec

from agent.child import call_in_child
from agent.config import Config
from agent.errors import BadInput
from agent.profile import Profile
from agent.values import Size

_PATIENCE_SECONDS = 180
_OTHER_PLATFORM = 3.0  # this many times faster or slower than its profile


class Findings(msgspec.Struct, frozen=True, kw_only=True):
    fps: float
    profile: Profile
    seconds: dict[str, float]  # by combo, for one frame here

    @property
    def platform_warning(self) -> str | None:
        profile = self.profile
        slowdown = statistics.median(seconds / profile.latencies[name] for name, seconds in self.seconds.items())
        if profile.machine and profile.machine != platform.machine():
            difference = f"it is for {profile.machine} and this is {platform.machine()}"
        elif max(slowdown, 1 / slowdown) > _OTHER_PLATFORM:
            difference = f"its detectors take {slowdown:.2f} times as long here"
        else:
            return None
        return f"designed for another platform, {profile.name}: {difference}"


def probe(content: bytes, config: Config) -> Findings:
    found = call_in_child(answer, msgspec.msgpack.encode((content, config)), _PATIENCE_SECONDS, "its detectors")
    return msgspec.json.decode(found, type=Findings)


def answer(request: bytes) -> bytes:
    os.nice(5)  # an agent may be tracking on the same cores
    content, config = msgspec.msgpack.decode(request, type=tuple[bytes, Config])
    try:
        return msgspec.json.encode(_try_everything(content, config))
    except BadInput as error:
        sys.exit(" ".join(str(error).split()))
    except Exception as error:  # noqa: BLE001  finding out what goes wrong is the purpose
        sys.exit(f"it fails on a test picture: {type(error).__name__}: {' '.join(str(error).split())}")


@dataclass(frozen=True)
class _TestCard:
    live: bool = False
    fps: float = 30.0
    size: Size = (640, 480)


def _try_everything(content: bytes, config: Config) -> Findings:
    import cv2
    import numpy as np

    from agent.artifact.file import unpack
    from agent.assembly import build_pipeline
    from agent.detectors.backend import Backend
    from agent.perception import LivePerception
    from agent.values import Frame

    artifact, card, backend = unpack(content).artifact, _TestCard(), Backend(config)
    noise = np.random.default_rng(0).integers(60, 220, (48, 64, 3), np.uint8)
    frame = Frame(1, 0.0, 0.0, card.size, np.asarray(cv2.resize(noise, card.size), np.uint8))
    seconds = {}
    for combo in artifact.combos:
        perception = LivePerception(artifact.families, config, backend)
        perception.prepare(combo, card.size)
        began, cpu_before = time.monotonic(), time.process_time()
        found = perception.detect(combo, frame)
        wall, cpu = time.monotonic() - began, time.process_time() - cpu_before
        # CPU time leaves out the wait for a busy core.
        seconds[combo.name] = max(min(wall, cpu) if backend.name == "litert" else wall, 1e-6)
        if not (np.isfinite(found.boxes).all() and np.isfinite(found.scores).all()):
            raise BadInput(f"{combo.name} gives boxes that are not numbers")
    pipeline = build_pipeline(artifact, config, card, backend=backend)
    pipeline.step(frame)
    pipeline.reflect(frame)
    return Findings(fps=artifact.fps, profile=artifact.profile, seconds=seconds)
