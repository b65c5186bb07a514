"""A constant-velocity Kalman filter for one box, in continuous time.

Centre x, centre y, width and height are filtered apart, so each covariance is three numbers and no matrix is
inverted. Noise is stated in a person's heights, which makes one setting fit near people and far ones.
It is plain Python because a NumPy call on so few numbers costs more than their arithmetic.
"""

import math
from dataclasses import dataclass

from sceneshift.values import Box

Centred = tuple[float, float, float, float]  # centre x, centre y, width, height

_SHIFT_NOISE = 0.15
_TAILS = 5  # degrees of freedom: a box cut short by an occluder is far off on one axis, yet the same person
_LEAST_SIDE = 2.0


@dataclass(frozen=True)
class Noise:
    """Standard deviations for centre x, centre y, width and height."""

    measurement: tuple[float, ...] = (0.04, 0.03, 0.07, 0.05)  # heights
    wander: tuple[float, ...] = (0.06, 0.05, 0.05, 0.05)  # heights, after a second
    acceleration: tuple[float, ...] = (0.2, 0.06, 0.01, 0.04)  # heights a second, after a second
    first_speed: tuple[float, ...] = (0.7, 0.2, 0.02, 0.08)  # heights a second


@dataclass(slots=True)
class _Axis:
    value: float
    variance: float
    rate_variance: float
    measurement: float  # this and the next two are `Noise`, squared
    wander: float
    acceleration: float
    rate: float = 0.0
    covariance: float = 0.0


class BoxFilter:
    def __init__(self, first: Centred, noise: Noise) -> None:
        height = first[3]
        self._axes = self._x, self._y, self._width, self._height = [
            _Axis(value, (measurement * height) ** 2, (speed * height) ** 2, measurement**2, wander**2, acceleration**2)
            for value, measurement, wander, acceleration, speed in zip(
                first, noise.measurement, noise.wander, noise.acceleration, noise.first_speed, strict=True
            )
        ]

    @property
    def centre(self) -> tuple[float, float]:
        return self._x.value, self._y.value

    @property
    def box(self) -> Box:
        width, height = self._width.value, self._height.value
        return self._x.value - width / 2, self._y.value - height / 2, width, height

    @property
    def velocity(self) -> tuple[float, float]:
        return self._x.rate, self._y.rate

    def shift(self, offset: tuple[float, float]) -> None:
        """The camera moved, and took every box with it; near ones further than far ones, hence the added variance."""
        for axis, distance in zip((self._x, self._y), offset, strict=True):
            axis.value += distance
            axis.variance += (_SHIFT_NOISE * distance) ** 2

    def slow(self, factor: float) -> None:
        for axis in self._axes:
            axis.rate *= factor

    def predict(self, seconds: float) -> None:
        scale = self._height.value**2 * seconds
        for axis in self._axes:
            push = axis.acceleration * scale
            axis.value += axis.rate * seconds
            spreading = 2 * axis.covariance + seconds * (axis.rate_variance + push / 3)
            axis.variance += seconds * spreading + axis.wander * scale
            axis.covariance += seconds * (axis.rate_variance + push / 2)
            axis.rate_variance += push
        self._width.value = max(self._width.value, _LEAST_SIDE)
        self._height.value = max(self._height.value, _LEAST_SIDE)

    def match_costs(self, boxes: list[Centred], uncertainty_weight: float, most: float) -> list[tuple[int, float]]:
        """The index and the cost of each box that costs less than `most`.

        The cost is a heavy-tailed squared distance, plus the filter's own uncertainty: the log of its spread.
        """
        scale, uncertainty, spreads = self._height.value**2, 1.0, []
        for axis in self._axes:
            noise = axis.measurement * scale
            uncertainty *= 1 + axis.variance / noise
            spreads.append(_TAILS * (axis.variance + noise))
        least = uncertainty_weight * math.log(uncertainty)
        if least >= most:
            return []
        limit = math.exp((most - least) / (_TAILS + 1))
        x, y, width, height = self._x.value, self._y.value, self._width.value, self._height.value
        across, down, wide, tall = spreads
        reach, found = math.sqrt((limit - 1) * across), []
        for index, box in enumerate(boxes):
            if -reach < (off := box[0] - x) < reach:
                product = (1 + off * off / across) * (1 + (box[1] - y) ** 2 / down)
                product *= (1 + (box[2] - width) ** 2 / wide) * (1 + (box[3] - height) ** 2 / tall)
                if product < limit:
                    found.append((index, least + (_TAILS + 1) * math.log(product)))
        return found

    def correct(self, box: Centred, noise_factor: float) -> None:
        """`noise_factor` multiplies the measurement's variance."""
        scale = self._height.value**2 * noise_factor
        for axis, measured in zip(self._axes, box, strict=True):
            spread = axis.variance + axis.measurement * scale
            gain, rate_gain = axis.variance / spread, axis.covariance / spread
            innovation = measured - axis.value
            axis.value += gain * innovation
            axis.rate += rate_gain * innovation
            axis.rate_variance -= rate_gain * axis.covariance
            axis.covariance *= 1 - gain
            axis.variance *= 1 - gain
