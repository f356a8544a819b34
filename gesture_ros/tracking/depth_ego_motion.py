"""Detects camera motion, and objects inside the sensor's minimum range, from depth."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import Z
from gesture_ros.imaging.frame_difference import compute_change_mask
from gesture_ros.tracking.background_model import apply_morphological_opening, compute_noise_margin
from gesture_ros.tracking.depth_grid import DepthGrid

_COMPARISON_INTERVAL_SECONDS = 0.2
_MOTION_HOLD_SECONDS = 0.4
_HAND_EXCLUSION_RADIUS_METRES = 0.3
# More than the rest of an arm changes, and less than a body changes when the camera rotates.
_MIN_CHANGED_SQUARE_METRES = 0.08
_MIN_CHANGED_FRACTION = 0.4
# An invalid pixel counts as occluded if it was valid within this time.
_VALIDITY_TIMEOUT_SECONDS = 4.0
_MIN_OCCLUDED_FRACTION = 0.02
_OCCLUSION_KERNEL = np.ones((5, 5), np.uint8)


class DepthEgoMotionDetector:
    """All depth images must be downsampled to `grid`."""

    def __init__(self, grid: DepthGrid, max_range: float, rate: float) -> None:
        self._grid = grid
        self._max_range = max_range
        self._rate = rate
        history_length = max(round(_COMPARISON_INTERVAL_SECONDS * rate), 1)
        self._history: deque[Array] = deque(maxlen=history_length)
        self._remaining_hold_ticks = 0
        self._remaining_valid_ticks = np.zeros(grid.zone_mask.shape, np.uint8)

    def detect_motion(self, depth: Array, hand_centres: Sequence[Array]) -> bool:
        """Return whether the camera or a whole body moved within `_MOTION_HOLD_SECONDS`."""
        previous_depth = self._history[0] if self._history else depth
        self._history.append(depth)
        self._remaining_hold_ticks -= 1
        min_depth = cv2.min(depth, previous_depth)
        change_mask = compute_change_mask(depth, previous_depth, compute_noise_margin(min_depth))
        change_mask = apply_morphological_opening(change_mask & (min_depth > 0))
        zone_mask = self._grid.zone_mask
        points = self._grid.unproject_points(min_depth, np.flatnonzero(change_mask & zone_mask))
        for centre in hand_centres:
            points = points[np.linalg.norm(points - centre, axis=1) > _HAND_EXCLUSION_RADIUS_METRES]
        changed_area = self._grid.compute_pixel_areas(points[points[:, Z] < self._max_range]).sum()
        min_pixel_count = _MIN_CHANGED_FRACTION * np.count_nonzero(zone_mask)
        if changed_area > _MIN_CHANGED_SQUARE_METRES or len(points) > min_pixel_count:
            self._remaining_hold_ticks = round(_MOTION_HOLD_SECONDS * self._rate)
        return self._remaining_hold_ticks > 0

    def is_too_close(self, depth: Array, hand_pixel_count: int) -> bool:
        """Return whether a large region of a mostly valid scene has become invalid."""
        valid_mask = depth > 0
        timeout_ticks = min(round(_VALIDITY_TIMEOUT_SECONDS * self._rate), 255)
        self._remaining_valid_ticks -= self._remaining_valid_ticks > 0
        np.putmask(self._remaining_valid_ticks, valid_mask, timeout_ticks)
        if np.count_nonzero(self._remaining_valid_ticks) < valid_mask.size / 2:
            return False
        occluded_mask = (self._remaining_valid_ticks > 0) & ~valid_mask & self._grid.zone_mask
        occluded_count = cv2.countNonZero(
            cv2.morphologyEx(occluded_mask.view(np.uint8), cv2.MORPH_OPEN, _OCCLUSION_KERNEL)
        )
        # The stereo shadow beside a hand is also invalid, but no larger than the hand.
        return occluded_count > max(_MIN_OCCLUDED_FRACTION * valid_mask.size, 2 * hand_pixel_count)
