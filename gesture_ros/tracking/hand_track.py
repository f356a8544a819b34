"""The state of one hand in the landmark tracker."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Zone
from gesture_ros.core.landmarks import PALM_LENGTH_METRES, Z
from gesture_ros.core.observations import Patch
from gesture_ros.tracking.change_detector import ChangeDetector
from gesture_ros.tracking.landmark_detector import Detection
from gesture_ros.tracking.motion_history import MotionHistory
from gesture_ros.tracking.search_regions import SearchRegion

# Thresholds of the palm's displacement between consecutive detections.
_FAST_DISPLACEMENT_METRES = 0.1 * PALM_LENGTH_METRES
_VERY_FAST_DISPLACEMENT_METRES = 0.25 * PALM_LENGTH_METRES
# A hand is stationary if every joint's displacement is below this value.
_STATIONARY_DISPLACEMENT_METRES = 0.08 * PALM_LENGTH_METRES
# Hands reverse abruptly, so a constant-velocity prediction would overshoot.
_VELOCITY_DAMPING = 0.6
# A track is tentative until it has this many detections.
_CONFIRMATION_DETECTION_COUNT = 4


class HandTrack:
    """`detection` is None while the hand is lost; `last_detection` is retained."""

    def __init__(self, track_id: int, zone: Zone) -> None:
        self.id = track_id
        self.detection: Detection | None = None
        self.last_detection: Detection | None = None
        self.change_detector = ChangeDetector(zone)
        self.motion_history = MotionHistory()
        self.is_fast = self.is_very_fast = self.is_stationary = False
        self.is_too_far = False
        self.stationary_ticks = self.missed_ticks = self.detection_count = 0
        self._ray_velocity: Array = np.zeros(3)
        self._last_patch: Patch | None = None
        self._remaining_region_count = self._search_count = 0

    @property
    def has_camera_detection(self) -> bool:
        """Whether the hand is currently detected in a colour or infrared image."""
        return self.detection is not None and not self.detection.is_from_depth

    @property
    def has_depth_detection(self) -> bool:
        """Whether the hand is currently detected in shaded depth."""
        return self.detection is not None and self.detection.is_from_depth

    @property
    def is_tentative(self) -> bool:
        return self.detection_count < _CONFIRMATION_DETECTION_COUNT

    def predict_joints(self, last_detection: Detection, patch: Patch | None) -> Array:
        """Shift the last joints by the displacement of `patch`, or else by the damped velocity."""
        if patch and self._last_patch:
            ray_shift = _compute_ray(patch.centre) - _compute_ray(self._last_patch.centre)
        else:
            ray_shift = _VELOCITY_DAMPING * self._ray_velocity
        return np.asarray(last_detection.joints + ray_shift * last_detection.joints[:, Z, None])

    def record_detection(self, detection: Detection, patch: Patch | None) -> None:
        previous = self.detection
        if previous is None:
            self._ray_velocity = np.zeros(3)
            self.is_fast = self.is_very_fast = self.is_stationary = False
        else:
            self._ray_velocity = _compute_ray(detection.centre) - _compute_ray(previous.centre)
            displacement = previous.compute_lateral_distance(detection.centre)
            self.is_fast = displacement > _FAST_DISPLACEMENT_METRES
            self.is_very_fast = displacement > _VERY_FAST_DISPLACEMENT_METRES
            max_joint_displacement = previous.compute_joint_distances(detection).max()
            self.is_stationary = bool(max_joint_displacement < _STATIONARY_DISPLACEMENT_METRES)
        if previous is None or self.is_fast:
            self.stationary_ticks = 0
        self.detection = self.last_detection = detection
        self._last_patch = patch
        self.missed_ticks = 0
        self.detection_count += 1
        self._remaining_region_count = self._search_count = 0
        self.motion_history.record_detection(detection.landmarks)

    def select_search_regions(
        self, regions: Sequence[SearchRegion], has_changed: bool
    ) -> list[SearchRegion]:
        """Return one of `regions` per call, round-robin, for one cycle after each change."""
        if has_changed:
            self._remaining_region_count = len(regions)
        if not self._remaining_region_count:
            return []
        region = regions[self._search_count % len(regions)]
        self._remaining_region_count -= 1
        self._search_count += 1
        return [region]

    def record_miss(self) -> None:
        self.detection = None
        self.is_fast = self.is_very_fast = self.is_stationary = False


def _compute_ray(point: Array) -> Array:
    return np.asarray(point / point[Z])
