"""Associates two detections of a hand across frames in which motion blur prevented detection."""

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box
from gesture_ros.core.landmarks import XY, compute_palm_centre, compute_palm_length
from gesture_ros.imaging.frame_difference import compute_change_mask

_INTENSITY_THRESHOLD = 10
_MAX_DIRECT_DISTANCE_PALMS = 2.2
_MIN_CHANGED_FRACTION = 0.3


class MotionHistory:
    """Accumulates the pixels that have changed since the last detection.

    In each tick, call `add_frame` before `record_detection`.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._previous_grey: Array = np.zeros((0, 0), np.uint8)
        self._change_mask: Array = np.zeros((0, 0), bool)
        self._last_landmarks: Array | None = None

    def add_frame(self, grey: Array) -> None:
        if grey.shape != self._previous_grey.shape:
            self._previous_grey = grey
            self._change_mask = np.zeros(grey.shape, bool)
        self._change_mask |= compute_change_mask(
            grey, self._previous_grey, _INTENSITY_THRESHOLD, blur_size=3
        )
        self._previous_grey = grey

    @property
    def has_detection(self) -> bool:
        return self._last_landmarks is not None

    def record_detection(self, landmarks: Array) -> None:
        self._last_landmarks = landmarks
        self._change_mask = np.zeros_like(self._change_mask)

    def is_connected_to(self, landmarks: Array) -> bool:
        """Return whether `landmarks` are near the last detection, or their midpoint has changed."""
        if self._last_landmarks is None or not self._change_mask.size:
            return True
        height, width = self._change_mask.shape
        pixels = np.stack([self._last_landmarks, landmarks]) * (width, height, width)
        palm_length = float(compute_palm_length(pixels).mean())
        start, end = compute_palm_centre(pixels)[:, XY]
        if np.linalg.norm(end - start) < _MAX_DIRECT_DISTANCE_PALMS * palm_length:
            return True
        box_size = int(np.clip(palm_length, 2, 2 * width))
        left, top = (round(coordinate - box_size / 2) for coordinate in (start + end) / 2)
        midpoint_mask = Box(left, top, box_size, box_size).crop_image(self._change_mask)
        return bool(midpoint_mask.mean() > _MIN_CHANGED_FRACTION)
