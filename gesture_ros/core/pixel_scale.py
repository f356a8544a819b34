"""Estimates the bit depth and the depth unit, which image encodings do not declare."""

from dataclasses import dataclass

import numpy as np

from gesture_ros.arrays import Array

_BIT_DEPTHS = (10, 12, 14, 16)
# The maximum value of a 10-bit sensor whose samples are left-aligned in 16 bits.
_SATURATION_LEVEL = 0xFFC0
# Floating-point depth with a greater median is not in metres: this value is above the range of a
# depth camera in metres, and below its range in millimetres.
_MAX_METRIC_MEDIAN = 60.0
# A depth image with a lower fraction of valid pixels does not determine the stream's unit.
_MIN_VALID_FRACTION = 0.01


@dataclass
class PixelScale:
    """The estimates for one stream in one encoding, shared by all of its captures.

    `is_metric` is whether floating-point depth is in metres, or None until that is determined.
    """

    bit_depth: int = _BIT_DEPTHS[0]
    is_metric: bool | None = None

    def convert_to_uint8(self, image: Array) -> Array:
        """Scale a 16-bit `image` to 8 bits, first increasing `bit_depth` if its values require it.

        Specular highlights and saturated pixels are excluded from the estimate.
        """
        if image.dtype == np.uint8:
            return image
        sample = image[::4, ::4]
        unsaturated = sample[sample < _SATURATION_LEVEL]
        peak_level = np.percentile(unsaturated, 99.8) if unsaturated.size else 0
        required_bits = next(bit_count for bit_count in _BIT_DEPTHS if peak_level < 1 << bit_count)
        self.bit_depth = max(self.bit_depth, required_bits)
        return np.asarray(np.minimum(image >> (self.bit_depth - 8), 255), np.uint8)

    def convert_to_metres(self, image: Array, depth_scale: float) -> Array:
        """Return float32 metres, with 0 for each invalid pixel.

        `depth_scale` applies to integer depth, and to floating-point depth that is not in metres.
        """
        if image.dtype.kind != "f":
            return np.asarray(np.multiply(image, np.float32(depth_scale), dtype=np.float32))
        depth = np.where(np.isfinite(image) & (image > 0), image, 0).astype(np.float32, copy=False)
        return depth if self._estimate_is_metric(depth) else depth * np.float32(depth_scale)

    def _estimate_is_metric(self, depth: Array) -> bool:
        if self.is_metric is not None:
            return self.is_metric
        sample = depth[::4, ::4]
        valid_values = sample[sample > 0]
        is_metric = valid_values.size == 0 or bool(np.median(valid_values) <= _MAX_METRIC_MEDIAN)
        if valid_values.size >= _MIN_VALID_FRACTION * sample.size:
            self.is_metric = is_metric
        return is_metric
