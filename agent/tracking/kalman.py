"""Constant-velocity Kalman filters for many boxes at once, in continuous time.

Centre x, centre y, width and height are filtered apart, so each covariance is three numbers and no matrix is
inverted. Noise is stated in a person's heights, which makes one setting fit near people and far ones.
"""

from dataclasses import dataclass

import numpy as np

from agent.values import Flags, Floats, Ints

_SHIFT_DOUBT = 0.15
_TAILS = 5  # degrees of freedom: a box cut short by an occluder is far off on one axis, yet the same person


@dataclass(frozen=True)
class Noise:
    """Standard deviations for centre x, centre y, width and height."""

    measurement: tuple[float, ...] = (0.04, 0.03, 0.07, 0.05)  # heights
    wander: tuple[float, ...] = (0.06, 0.05, 0.05, 0.05)  # heights, after a second
    acceleration: tuple[float, ...] = (0.2, 0.06, 0.01, 0.04)  # heights a second, after a second
    first_speed: tuple[float, ...] = (0.7, 0.2, 0.02, 0.08)  # heights a second


class BoxFilters:
    def __init__(self, noise: Noise) -> None:
        self._measurement, self._wander, self._acceleration, self._first_speed = np.square(
            [noise.measurement, noise.wander, noise.acceleration, noise.first_speed]
        )
        # Value, rate, their variances and their covariance, each (boxes, 4).
        self._state = np.empty((5, 0, 4))

    @property
    def boxes(self) -> Floats:
        boxes = self._state[0].copy()
        boxes[:, :2] -= boxes[:, 2:] / 2
        return np.asarray(boxes)

    @property
    def velocities(self) -> Floats:
        return self._state[1, :, :2]

    def add(self, boxes: Floats) -> None:
        state = np.zeros((5, len(boxes), 4))
        scale = boxes[:, 3:] ** 2
        state[0], state[2], state[3] = _measured(boxes), self._measurement * scale, self._first_speed * scale
        self._state = np.concatenate([self._state, state], axis=1)

    def keep(self, kept: Flags) -> None:
        self._state = self._state[:, kept]

    def shift(self, offset: Floats) -> None:
        """The camera moved, and took every box with it; near ones further than far ones, hence the doubt."""
        self._state[0, :, :2] += offset
        self._state[2, :, :2] += (_SHIFT_DOUBT * offset) ** 2

    def slow(self, which: list[bool], factor: float) -> None:
        self._state[1, which] *= factor

    def predict(self, seconds: float) -> None:
        value, rate, variance, rate_variance, covariance = self._state
        scale = value[:, 3:] ** 2 * seconds
        push = self._acceleration * scale
        value += rate * seconds
        np.maximum(value[:, 2:], 2, out=value[:, 2:])
        variance += seconds * (2 * covariance + seconds * (rate_variance + push / 3)) + self._wander * scale
        covariance += seconds * (rate_variance + push / 2)
        rate_variance += push

    def surprise(self, boxes: Floats) -> tuple[Floats, Floats]:
        """Heavy-tailed squared distances (filters, boxes), and each filter's vagueness: the log of its spread."""
        value, variance = self._state[0], self._state[2]
        noise = self._measurement * value[:, 3:] ** 2
        spread = variance + noise
        squares = (_measured(boxes) - value[:, None]) ** 2 / (_TAILS * spread[:, None])
        distances = (_TAILS + 1) * np.log1p(squares).sum(2)
        return distances, np.log((spread / noise).prod(1))

    def correct(self, which: Ints, boxes: Floats, doubt: Floats) -> None:
        """`doubt` multiplies each box's measurement variance."""
        state = self._state[:, which]
        value, rate, variance, rate_variance, covariance = state
        spread = variance + self._measurement * (value[:, 3] ** 2 * doubt)[:, None]
        gain, rate_gain = variance / spread, covariance / spread
        innovation = _measured(boxes) - value
        value += gain * innovation
        rate += rate_gain * innovation
        rate_variance -= rate_gain * covariance
        covariance *= 1 - gain
        variance *= 1 - gain
        self._state[:, which] = state


def _measured(boxes: Floats) -> Floats:
    values = boxes.copy()
    values[:, :2] += boxes[:, 2:] / 2
    return values
