"""What the agent needs of anything that gives frames."""

from dataclasses import dataclass
from typing import Protocol

from sceneshift.values import Demand, Frame, Size


class Framing(Protocol):
    """What a pipeline must know before its first frame."""

    @property
    def live(self) -> bool:
        """Frames come at their own pace, and those that the agent is too slow for are dropped."""

    @property
    def fps(self) -> float: ...

    @property
    def size(self) -> Size:
        """The size to expect, for warming up. Each frame states its own."""


@dataclass(frozen=True)
class FixedFraming:
    """For frames that come from no source of the agent's."""

    size: Size
    fps: float
    live: bool = False


class Source(Framing, Protocol):
    @property
    def state(self) -> str:
        """What `status` reports as `camera`: ok, waiting, lost or frozen."""

    @property
    def problem(self) -> str | None: ...

    @property
    def finished(self) -> bool: ...

    def start(self) -> None: ...

    def read(self, timeout: float) -> Frame | None:
        """The newest frame not yet read, or None if there was none in time."""

    def expect(self, demand: Demand) -> None:
        """Holds until the next call. A source may still give frames that are not wanted."""

    def close(self) -> None: ...
