"""A simulated slower or busier device."""

from collections.abc import Callable
from dataclasses import dataclass

from sceneshift.errors import BadInput


@dataclass(frozen=True)
class Slowdown:
    """Factors on every latency. Each holds for an equal part of a recording, in order."""

    factors: tuple[float, ...] = (1.0,)

    @staticmethod
    def parse(text: str) -> "Slowdown":
        try:
            factors = tuple(map(float, text.split(",")))
        except ValueError:
            factors = ()
        if not factors or not all(0.01 <= factor <= 1000 for factor in factors):
            raise BadInput(f"--slowdown takes a number from 0.01 to 1000, or several such as 1,4,10,1; not {text!r}")
        return Slowdown(factors)

    @property
    def worst(self) -> float:
        return max(self.factors)

    def over(self, seconds: float) -> Callable[[float], float]:
        return lambda now: self.factors[min(int(now / seconds * len(self.factors)), len(self.factors) - 1)]

    def __str__(self) -> str:
        return " → ".join(f"{factor:g}" for factor in self.factors)
