"""Distinguishes a camera that repeats one image from a static scene."""

from collections import deque
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.errors import BadImageError

# Not zero, since some drivers duplicate frames to maintain their frame rate.
_NOISY_TIMEOUT_SECONDS = 0.3
# Long enough for a rendered pose to be recognised.
_NOISELESS_TIMEOUT_SECONDS = 1.5
# Sensor noise changes a larger fraction of the pixels than a moving hand does.
_MIN_NOISE_FRACTION = 0.2
_NOISE_SAMPLE_COUNT = 3


class FrozenFrameDetector:
    """Detects a frozen stream from identical consecutive frames.

    A noisy sensor never repeats a frame. A noiseless stream counts as frozen only while
    `is_hand_detected` returns True, since a real hand is never perfectly static.
    """

    def __init__(self, is_hand_detected: Callable[[], bool]) -> None:
        self._is_hand_detected = is_hand_detected
        self._last_data: Array | None = None
        self._last_change_time = 0.0
        # The decoders of the most recent distinct frames.
        self._decoders: deque[Callable[[], Array]] = deque(maxlen=_NOISE_SAMPLE_COUNT)
        self._is_noisy: bool | None = None
        self.is_frozen = False

    def add_frame(self, data: Array, decode: Callable[[], Array], now: float) -> None:
        """Update `is_frozen` from a frame's encoded `data`. `decode` is called only on repeats."""
        if self._last_data is None or not np.array_equal(data, self._last_data):
            self._last_data, self._last_change_time = data, now
            self._is_noisy, self.is_frozen = None, False
            self._decoders.append(decode)
            return
        unchanged_seconds = now - self._last_change_time
        if self.is_frozen or unchanged_seconds <= _NOISY_TIMEOUT_SECONDS:
            return
        if self._is_noisy is None:
            self._is_noisy = self._detect_noise()
        self.is_frozen = self._is_noisy or (
            unchanged_seconds > _NOISELESS_TIMEOUT_SECONDS and self._is_hand_detected()
        )

    def _detect_noise(self) -> bool:
        try:
            images = [decode() for decode in self._decoders]
        except BadImageError:
            return False
        # The stages report an all-zero image as BLIND, with a more specific diagnostic.
        if len(images) < _NOISE_SAMPLE_COUNT or not images[-1].any():
            return False
        return all(
            first.shape == second.shape
            and _compute_changed_fraction(first, second) > _MIN_NOISE_FRACTION
            for first, second in pairwise(images)
        )


def _compute_changed_fraction(first: Array, second: Array) -> float:
    return float(np.mean(np.nan_to_num(first) != np.nan_to_num(second)))
