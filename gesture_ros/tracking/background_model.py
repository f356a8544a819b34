"""Foreground segmentation of depth images with a per-pixel background model."""

import cv2
import numpy as np

from gesture_ros.arrays import Array

KERNEL_3X3 = np.ones((3, 3), np.uint8)

# The depth that replaces an invalid pixel, so that it compares as farther than any surface.
_INVALID_DEPTH_METRES = np.float32(100.0)
# A pixel updates the background once it has been behind it for this long. Invalid pixels flicker
# on static objects, so they require more time.
_VALID_UPDATE_SECONDS = 0.13
_INVALID_UPDATE_SECONDS = 0.35
_STATIC_ABSORPTION_SECONDS = 2.0


class BackgroundModel:
    """Stores the farthest depth observed at each pixel, and absorbs static foreground."""

    def __init__(self, depth: Array, rate: float) -> None:
        self._rate = rate
        self._previous_depth = _fill_invalid_depth(depth)
        self._background = self._previous_depth.copy()
        self._behind_ticks = np.zeros(depth.shape, np.uint8)
        self._static_ticks = np.zeros(depth.shape, np.uint16)

    def segment_foreground(self, depth: Array) -> tuple[Array, Array]:
        """Return the foreground mask, and its subset whose depth decreased since the last frame."""
        filled_depth = _fill_invalid_depth(depth)
        margin = compute_noise_margin(depth)
        background_offset = filled_depth - self._background
        _count_consecutive_ticks(self._behind_ticks, background_offset > margin)
        update_mask = self._behind_ticks >= round(_INVALID_UPDATE_SECONDS * self._rate)
        update_mask |= (depth > 0) & (
            self._behind_ticks >= round(_VALID_UPDATE_SECONDS * self._rate)
        )
        np.copyto(self._background, filled_depth, where=update_mask)

        depth_change = filled_depth - self._previous_depth
        _count_consecutive_ticks(self._static_ticks, np.abs(depth_change) < margin)
        self._previous_depth = filled_depth
        foreground_mask = background_offset < -margin
        return foreground_mask, foreground_mask & (depth_change < -margin)

    def absorb_static_pixels(self, excluded_mask: Array | None) -> None:
        """Copy the static pixels into the background, except those in `excluded_mask`."""
        static_mask = self._static_ticks > _STATIC_ABSORPTION_SECONDS * self._rate
        if excluded_mask is not None:
            static_mask &= ~excluded_mask
        np.copyto(self._background, self._previous_depth, where=static_mask)


def compute_noise_margin(depth: Array) -> Array:
    """Return the noise bound in metres. Stereo noise grows with the square of `depth`."""
    return np.asarray(depth * depth * np.float32(0.015) + np.float32(0.02))


def apply_morphological_opening(mask: Array) -> Array:
    """Remove thin regions from `mask`, such as the noise along the edges of static objects."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, KERNEL_3X3).view(bool)


def _count_consecutive_ticks(counters: Array, condition: Array) -> None:
    """Increment `counters` in place where `condition` is true, and reset them elsewhere."""
    counters += 1
    np.putmask(counters, ~condition, 0)


def _fill_invalid_depth(depth: Array) -> Array:
    return np.where(depth > 0, depth, _INVALID_DEPTH_METRES)
