"""The 1€ filter (Casiez et al., CHI 2012): a low-pass filter whose cutoff rises with speed."""

import math

import numpy as np

from gesture_ros.arrays import Array

_MIN_CUTOFF_HERTZ = 0.5
_VELOCITY_CUTOFF_HERTZ = 2.0
# The filter resets if the interval between two values reaches this limit.
_RESET_TIMEOUT_SECONDS = 0.3


class OneEuroFilter:
    def __init__(self) -> None:
        self._last_seconds = -math.inf
        self._value = self._velocity = np.zeros(0)

    def filter_value(self, seconds: float, value: Array, beta: float) -> Array:
        """Return `value`, filtered. `beta` is the cutoff's increase in hertz per unit of speed."""
        interval = seconds - self._last_seconds
        self._last_seconds = seconds
        if not 0 < interval < _RESET_TIMEOUT_SECONDS:
            self._value, self._velocity = value, np.zeros_like(value)
            return value
        change = value - self._value
        velocity_alpha = _compute_smoothing_factor(_VELOCITY_CUTOFF_HERTZ, interval)
        self._velocity += velocity_alpha * (change / interval - self._velocity)
        cutoff = _MIN_CUTOFF_HERTZ + np.linalg.norm(self._velocity * beta, axis=-1, keepdims=True)
        self._value = self._value + _compute_smoothing_factor(cutoff, interval) * change
        return np.asarray(self._value)


def _compute_smoothing_factor(cutoff_hertz: float | Array, interval: float) -> float | Array:
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hertz * interval))
