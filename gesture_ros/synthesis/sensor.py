"""A noise model of depth cameras, and the projection of joints into their image."""

import cv2
import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import XY, compute_palm_centre, joints_to_landmarks
from gesture_ros.synthesis.motion import Motion
from gesture_ros.synthesis.renderer import EMPTY_DEPTH

DEFAULT_RANGE_METRES = 6.0
_CROSS_KERNEL = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_NOISE_MARGIN_PIXELS = 64
# In standard deviations. The noise never reaches it.
_DISABLED_THRESHOLD = 9


class DepthSensor:
    """A random sensor with depth noise, edge dropout, holes and a maximum range."""

    def __init__(
        self, camera: Intrinsics, rng: Generator, max_range: float = DEFAULT_RANGE_METRES
    ) -> None:
        self._rng = rng
        self._max_range = max_range
        # Sampling noise costs more than rendering, so each frame crops these precomputed fields.
        shape = (camera.height + _NOISE_MARGIN_PIXELS, camera.width + _NOISE_MARGIN_PIXELS)
        white_noise = rng.standard_normal(shape, np.float32)
        blurred_noise = cv2.GaussianBlur(white_noise, (0, 0), rng.uniform(0.8, 2.0))
        self._correlated_noise = blurred_noise / blurred_noise.std()
        white_std, correlated_std = rng.uniform(0.0002, 0.0015), rng.uniform(0.0003, 0.0025)
        self._depth_noise = white_noise * white_std + self._correlated_noise * correlated_std
        self._edge_threshold = float(rng.choice([_DISABLED_THRESHOLD, rng.uniform(-0.8, 1.5)]))
        self._hole_threshold = float(
            rng.choice([_DISABLED_THRESHOLD, _DISABLED_THRESHOLD, rng.uniform(1.8, 3)])
        )
        self._dilates_foreground = rng.random() < 0.2
        self._closes_gaps = rng.random() < 0.4
        self._applies_median_filter = rng.random() < 0.5

    def measure_depth(self, depth: Array) -> Array:
        """Convert a depth buffer in metres to a noisy image in 16-bit millimetres."""
        if self._dilates_foreground:
            depth = cv2.erode(depth, _CROSS_KERNEL)
        depth = np.minimum(depth, np.float32(self._max_range + 1))
        if self._closes_gaps:
            # This merges adjacent fingers.
            depth = cv2.morphologyEx(depth, cv2.MORPH_OPEN, _CROSS_KERNEL)
        if self._applies_median_filter:
            depth = cv2.medianBlur(depth, 3)
        is_edge = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, _CROSS_KERNEL) > 0.025
        dropout_noise = self._crop_noise(self._correlated_noise)
        is_valid = (depth < self._max_range) & (dropout_noise < self._hole_threshold)
        is_valid &= ~is_edge | (dropout_noise < self._edge_threshold)
        depth = depth + self._crop_noise(self._depth_noise) * (depth + np.float32(0.5))
        depth[~is_valid] = 0
        return np.asarray((depth * np.float32(1000)).astype(np.uint16))

    def _crop_noise(self, noise: Array) -> Array:
        top, left = self._rng.integers(_NOISE_MARGIN_PIXELS, size=2)
        return noise[top : top - _NOISE_MARGIN_PIXELS, left : left - _NOISE_MARGIN_PIXELS]


def make_empty_depth_buffer(camera: Intrinsics) -> Array:
    return np.full((camera.height, camera.width), EMPTY_DEPTH)


def project_visible_landmarks(
    motion: Motion, camera: Intrinsics, tracked: Array | bool = True
) -> Array:
    """Project `motion` to landmarks, with NaN where the hand is out of view or not `tracked`."""
    landmarks = joints_to_landmarks(motion.joints, camera)
    is_in_view = (np.abs(compute_palm_centre(landmarks)[:, XY] - 0.5) < 0.56).all(axis=1)
    return np.where((is_in_view & tracked)[:, None, None], landmarks, np.nan)
