"""Associates the hands of a landmark table across frames, so that each keeps its slot."""

from itertools import combinations

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import XY, X

# The assignment cost of an unused slot, as a fraction of the image size.
_NEW_HAND_DISTANCE = 0.3
# A penalty for stale slots: a fast hand may be nearer to one than to its own last position.
_STALE_DISTANCE, _STALE_FRAMES = 0.15, 5
# Two detections are duplicates if their mean joint distance is below this ratio of the extent.
_DUPLICATE_DISTANCE_RATIO = 0.15


def assign_slots_by_position(hands: Array, frame_numbers: Array | None = None) -> Array:
    """Reorder `hands` to the slots with the nearest last positions. Trackers may swap hands.

    `frame_numbers` is needed where `hands` omits frames.
    """
    if hands.shape[1] == 1:
        return hands
    from scipy.optimize import linear_sum_assignment

    hands, tracks = _remove_duplicate_hands(hands), np.full_like(hands, np.nan)
    last_positions, last_frame_numbers = (
        np.full((hands.shape[1], 2), np.nan),
        np.zeros(hands.shape[1]),
    )
    for frame_index, centres in enumerate(hands[..., XY].mean(axis=2)):
        if (detected := np.flatnonzero(~np.isnan(centres[:, X]))).size:
            distances = np.linalg.norm(centres[detected, None] - last_positions, axis=-1)
            staleness = np.minimum(
                (last_frame_numbers.max() - last_frame_numbers) / _STALE_FRAMES, 1
            )
            costs = np.nan_to_num(distances + _STALE_DISTANCE * staleness, nan=_NEW_HAND_DISTANCE)
            rows, slots = linear_sum_assignment(costs)
            tracks[frame_index, slots], last_positions[slots] = (
                hands[frame_index, detected[rows]],
                centres[detected[rows]],
            )
            last_frame_numbers[slots] = (
                frame_index if frame_numbers is None else frame_numbers[frame_index]
            )
    return tracks


def _remove_duplicate_hands(hands: Array) -> Array:
    """Remove the second detection of a hand that is reported as both left and right."""
    hands, points = hands.copy(), hands[..., XY]
    for first, second in combinations(range(hands.shape[1]), 2):
        distances = np.linalg.norm(points[:, first] - points[:, second], axis=-1).mean(axis=1)
        extents = np.ptp(points[:, first], axis=1).max(axis=1)
        hands[distances < _DUPLICATE_DISTANCE_RATIO * extents, second] = np.nan
    return hands
