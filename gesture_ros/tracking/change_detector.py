"""Skips landmark inference on frames that have not changed."""

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Box, Zone
from gesture_ros.core.landmarks import XY
from gesture_ros.core.observations import Frame, Patch
from gesture_ros.imaging.conversion import resize_image
from gesture_ros.imaging.frame_difference import compute_change_mask
from gesture_ros.tracking.background_model import apply_morphological_opening

# The landmarks converge over this many inferences after the hand has stopped.
_CONVERGENCE_TICKS = 3

_DEPTH_THRESHOLD_METRES = 0.015
_MIN_CENTRE_SHIFT_METRES = 0.006
_MIN_CHANGED_DEPTH_PIXELS = 30
# Scales the two minimums above for a crop without a detected hand, such as an arm on a steering
# wheel, and for a stationary hand.
_LOW_SENSITIVITY_FACTOR = 5

_THUMBNAIL_SIZE = (160, 120)
_INTENSITY_THRESHOLD = 10
_MIN_CHANGED_PIXELS = 6
# Edge noise changes as many pixels as a distant hand does. Without a detected hand, a change of at
# most `_MAX_NOISE_PIXELS` therefore triggers inference only once per `_NOISE_INTERVAL_TICKS`.
_MAX_NOISE_PIXELS = 200
_NOISE_INTERVAL_TICKS = 3
# A stationary hand skips every second inference, unless this fraction of its box changes.
_MIN_CHANGED_FRACTION = 0.05


class ChangeDetector:
    """Compares each frame with the last one that changed, so that slow changes accumulate."""

    def __init__(self, zone: Zone) -> None:
        self._zone_box = zone.to_pixel_box(*_THUMBNAIL_SIZE)
        self.reset()

    def reset(self) -> None:
        self._reference_patch: Patch | None = None
        self._reference_thumbnail: Array | None = None
        self._reference_age_ticks = 0

    def should_run_inference(
        self,
        patch: Patch | None,
        frame: Frame | None,
        has_hand: bool,
        landmarks: Array | None = None,
        is_stationary: bool = False,
    ) -> bool:
        """Compare `patch` with the reference, or `frame` if `patch` is None.

        `frame` is compared around `landmarks`, or in the whole zone if `landmarks` is None.
        """
        thumbnail = _make_blurred_thumbnail(frame) if patch is None and frame is not None else None
        may_skip = is_stationary and self._reference_age_ticks == 1
        if patch is not None and self._reference_patch is not None:
            factor = 1 if has_hand and not may_skip else _LOW_SENSITIVITY_FACTOR
            has_changed = _has_depth_changed(patch, self._reference_patch, factor)
        elif thumbnail is not None and self._reference_thumbnail is not None:
            box = self._zone_box if landmarks is None else _compute_hand_box(landmarks)
            mask = compute_change_mask(thumbnail, self._reference_thumbnail, _INTENSITY_THRESHOLD)
            has_changed = self._is_significant_change(box.crop_image(mask), has_hand, may_skip)
        else:
            has_changed = True
        if has_changed:
            self._reference_patch = patch
            self._reference_thumbnail = thumbnail
            self._reference_age_ticks = 0
        self._reference_age_ticks += 1
        max_age_ticks = _CONVERGENCE_TICKS if has_hand and not is_stationary else 1
        return self._reference_age_ticks <= max_age_ticks

    def _is_significant_change(self, change_mask: Array, has_hand: bool, may_skip: bool) -> bool:
        pixel_count = int(np.count_nonzero(change_mask))
        if may_skip and pixel_count < _MIN_CHANGED_FRACTION * change_mask.size:
            return False
        if has_hand or self._reference_age_ticks >= _NOISE_INTERVAL_TICKS:
            return pixel_count > _MIN_CHANGED_PIXELS
        return pixel_count > _MAX_NOISE_PIXELS


def _has_depth_changed(patch: Patch, reference: Patch, threshold_factor: int) -> bool:
    change_mask = apply_morphological_opening(
        compute_change_mask(patch.image, reference.image, _DEPTH_THRESHOLD_METRES)
    )
    centre_shift = np.linalg.norm(patch.centre - reference.centre)
    return bool(
        centre_shift > threshold_factor * _MIN_CENTRE_SHIFT_METRES
        or np.count_nonzero(change_mask) > threshold_factor * _MIN_CHANGED_DEPTH_PIXELS
    )


def _make_blurred_thumbnail(frame: Frame) -> Array:
    thumbnail = resize_image(frame.image, *_THUMBNAIL_SIZE)
    if thumbnail.ndim == 3:
        thumbnail = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
    return cv2.blur(thumbnail, (3, 3))


def _compute_hand_box(landmarks: Array) -> Box:
    """Return the bounding box of `landmarks` in the thumbnail, with a margin."""
    pixels = np.clip(landmarks[:, XY], 0, 1) * _THUMBNAIL_SIZE
    extent = np.ptp(pixels, axis=0)
    margin = extent.max() / 3 + 2
    left, top = pixels.min(axis=0) - margin
    width, height = extent + 2 * margin
    return Box(int(left), int(top), int(width), int(height))
