"""What each stage costs on one platform, and the JSON file that says so."""

import json
import statistics
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from sceneshift.errors import BadInput

Seconds = Annotated[float, msgspec.Meta(gt=0, le=600)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Count = Annotated[int, msgspec.Meta(ge=1)]
Stage = Literal["tracking", "thumbnail", "features", "matching"]

FORMAT = 1
_THROTTLED = 1.1


class Timing(msgspec.Struct, frozen=True, kw_only=True):
    """One combo's latency for a frame, on this many threads."""

    combo: str
    threads: Count
    median: Seconds
    p90: Seconds | None = None
    worst: Seconds | None = None
    memory_mb: Amount | None = None  # of the whole process, with this combo loaded


class Soak(msgspec.Struct, frozen=True, kw_only=True):
    """One combo run without rest, in equal periods."""

    combo: str
    seconds: Amount
    latencies: Annotated[tuple[Seconds, ...], msgspec.Meta(min_length=1)]
    celsius: tuple[float | None, ...] = ()

    @property
    def slowdown(self) -> float:
        """The last third against the first; 1 if that is within the noise."""
        third = max(len(self.latencies) // 3, 1)
        ratio = statistics.median(self.latencies[-third:]) / statistics.median(self.latencies[:third])
        return round(ratio, 2) if ratio >= _THROTTLED else 1.0


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    machine: str = ""  # the processor's architecture, such as aarch64
    backend: str = "litert"  # what ran the networks
    threads: Count = 1  # the detector's, for `latencies`
    cost: Amount | None = None
    watts: Amount | None = None  # with every core busy
    idle_watts: Amount | None = None
    cores: Count | None = None
    memory_mb: Amount | None = None
    estimated: bool = False  # worked out from published figures, not measured
    sources: tuple[str, ...] = ()  # of those figures
    latencies: dict[str, Seconds]  # by combo, for one frame
    tracking: Seconds  # the tracker, for one frame
    thumbnail: Seconds = msgspec.field(name="glance")  # for one frame
    features: Seconds  # for one sampled frame
    matching: Seconds  # PCA, subspace, GFK and policy, for one window
    decoding: Seconds | None = None  # for a million pixels
    timings: tuple[Timing, ...] = ()
    soak: Soak | None = None
    inferred: tuple[str, ...] = ()  # combos whose latency was scaled from a timing on another machine

    @property
    def title(self) -> str:
        return f"{self.name} (estimated)" if self.estimated else self.name

    def frame_seconds(self, combo: str) -> float:
        """From taking a frame to having its tracks."""
        return self.latencies[combo] + self.tracking

    def on_threads(self, threads: int) -> "Profile":
        """A combo with no timing for that many keeps its latency: only networks use more than one."""
        if threads == self.threads:
            return self
        medians = {timing.combo: timing.median for timing in self.timings if timing.threads == threads}
        if not medians:
            counts = ", ".join(map(str, sorted({self.threads, *(timing.threads for timing in self.timings)})))
            raise BadInput(f"the profile of {self.name} has no timings for {threads} threads, only for {counts}")
        return msgspec.structs.replace(self, threads=threads, latencies=self.latencies | medians)


class _Versioned(msgspec.Struct):
    format: int = FORMAT


def read_profile(path: Path) -> Profile:
    """Prices are edited by hand, so a number may come in quotes."""
    try:
        content = json.loads(path.read_text("utf-8-sig"))
        if (found := msgspec.convert(content, _Versioned, strict=False).format) > FORMAT:
            raise BadInput(f"{path}: profile format {found} is newer than this release reads; upgrade Sceneshift")
        return msgspec.convert(content, Profile, strict=False)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}:{error.lineno}: not a profile: {error.msg}") from error
    except (UnicodeDecodeError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(f"{path}: not a profile: {error}") from error


def profile_json(profile: Profile) -> bytes:
    return msgspec.json.format(msgspec.json.encode(profile)) + b"\n"
