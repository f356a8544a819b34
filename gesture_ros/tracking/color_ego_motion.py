"""Detects camera motion from sparse optical flow, for inputs without depth."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import X, compute_palm_length
from gesture_ros.imaging.conversion import resize_image

_WIDTH, _HEIGHT = 160, 120
_HISTORY_TICKS = 8
_MIN_CONTRAST = 1.5
_MIN_FEATURE_COUNT, _MAX_FEATURE_COUNT = 12, 60
_FEATURE_SPACING_PIXELS = 10
# A gesturing person moves some of the features; camera motion moves nearly all of them.
_MIN_MOVING_FRACTION = 0.8
_ARM_MARGIN_PALMS = 1.5
# Vehicle vibration stays within this displacement, clipped to a range of image widths.
_VIBRATION_PALMS = 0.4
_VIBRATION_RANGE_WIDTHS = (0.02, 0.04)


class _Sample(NamedTuple):
    grey: Array
    hands: list[Array]


class ColorEgoMotionDetector:
    def __init__(self) -> None:
        self._history: deque[_Sample] = deque(maxlen=_HISTORY_TICKS)

    def detect_motion(self, image: Array, *landmarks: Array | None) -> bool:
        """Return whether the background moved enough to be misclassified as a gesture.

        `landmarks` has one array per hand. Without a hand, the result is False.
        """
        grey = resize_image(image, _WIDTH, _HEIGHT)
        if grey.ndim == 3:
            grey = cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY)
        sample = _Sample(grey, [hand for hand in landmarks if hand is not None])
        has_moved = bool(self._history and sample.hands) and _has_background_moved(
            self._history[0], sample
        )
        if has_moved:
            self._history.clear()
        self._history.append(sample)
        return has_moved


def _has_background_moved(previous: _Sample, current: _Sample) -> bool:
    previous_image, previous_contrast = _normalize_contrast(previous.grey)
    current_image, current_contrast = _normalize_contrast(current.grey)
    # Texture in only one image may be an arm in front of a plain wall, or an exposure artefact.
    feature_mask = np.minimum(previous_contrast, current_contrast) > _MIN_CONTRAST
    for landmarks in current.hands + previous.hands:
        feature_mask &= ~_make_arm_mask(landmarks)
    features = cv2.goodFeaturesToTrack(
        previous_image,
        maxCorners=_MAX_FEATURE_COUNT,
        qualityLevel=0.01,
        minDistance=_FEATURE_SPACING_PIXELS,
        mask=feature_mask.astype(np.uint8),
    )
    if features is None or len(features) < _MIN_FEATURE_COUNT:
        return False
    tracked_features, status, _ = cv2.calcOpticalFlowPyrLK(
        previous_image, current_image, features, features.copy(), winSize=(11, 11), maxLevel=2
    )
    palm_length = min(float(compute_palm_length(landmarks)) for landmarks in current.hands)
    tolerance_pixels = np.clip(_VIBRATION_PALMS * palm_length, *_VIBRATION_RANGE_WIDTHS) * _WIDTH
    displacements = np.linalg.norm(tracked_features - features, axis=-1)
    is_static = (displacements < tolerance_pixels) & (status > 0)
    return bool(1 - is_static.mean() > _MIN_MOVING_FRACTION)


def _normalize_contrast(grey: Array) -> tuple[Array, Array]:
    """Return an exposure-invariant version of `grey`, and the local contrast of `grey`."""
    band_pass = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0) - cv2.blur(grey, (15, 15))
    contrast = cv2.blur(np.abs(band_pass), (15, 15))
    normalized = np.clip(128 + 40 * band_pass / (contrast + _MIN_CONTRAST), 0, 255)
    return normalized.astype(np.uint8), contrast


def _make_arm_mask(landmarks: Array) -> Array:
    """Return a mask of the hand's bounding box, extended to the bottom of the image."""
    rows = np.arange(_HEIGHT)[:, None] / _HEIGHT
    columns = np.arange(_WIDTH) / _WIDTH
    margin = _ARM_MARGIN_PALMS * float(compute_palm_length(landmarks))
    left, top, _ = landmarks.min(axis=0)
    right = landmarks[:, X].max()
    return np.asarray(
        (columns > left - margin) & (columns < right + margin) & (rows > top - margin)
    )
