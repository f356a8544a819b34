"""Locates the start and the end of a movement."""

import numpy as np

from gesture_ros.arrays import Array


def find_motion_bounds(
    step_lengths: Array, *, start_fraction: float, end_fraction: float
) -> tuple[int, int]:
    """Return the indices of the steps at which the path reaches these fractions of its length.

    `step_lengths` must be non-empty and non-negative, with the jitter already subtracted.
    """
    path_lengths = np.cumsum(step_lengths)
    bounds = path_lengths[-1] * np.array([start_fraction, end_fraction])
    start_index, end_index = np.searchsorted(path_lengths, bounds)
    return int(start_index), int(end_index)
