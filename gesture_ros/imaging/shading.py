"""Renders depth and infrared as pseudo-colour images for MediaPipe's RGB networks."""

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.imaging.conversion import resize_depth

_SKIN_RGB = np.array([232, 178, 150], np.float32)
_BACKGROUND_RGB = np.array([45, 60, 75], np.float32)


def shade_depth(depth: Array, camera: Intrinsics, scale: int = 1) -> Array:
    """Return a skin-coloured RGB rendering, lit from the camera and upsampled by `scale`."""
    depth = resize_depth(depth, depth.shape[1] * scale, depth.shape[0] * scale)
    mask = (depth > 0).astype(np.float32)
    if not mask.any():
        return np.full((*depth.shape, 3), _BACKGROUND_RGB, np.uint8)
    mask_weight = cv2.GaussianBlur(mask, (0, 0), 0.8 * scale)
    smoothed_depth = cv2.GaussianBlur(depth, (0, 0), 0.8 * scale) / np.maximum(mask_weight, 1e-3)
    mean_depth = float(depth.sum() / mask.sum())
    slope_scale = camera.fx * scale / mean_depth / 8
    x_slope = cv2.Sobel(smoothed_depth, cv2.CV_32F, 1, 0, scale=slope_scale)
    y_slope = cv2.Sobel(smoothed_depth, cv2.CV_32F, 0, 1, scale=slope_scale)
    diffuse = (1 + 0.3 * y_slope) / np.sqrt(1.09 * (1 + x_slope * x_slope + y_slope * y_slope))
    # Attenuation with depth and at the contour separates the fingers from the palm.
    intensity = np.clip(
        (0.35 + 0.65 * diffuse) * (1 + 2.5 * (mean_depth - smoothed_depth)), 0.15, 1.08
    )
    intensity *= (0.45 + 0.55 * mask_weight) * mask
    channels = [
        intensity * skin + (1 - mask) * background
        for skin, background in zip(_SKIN_RGB, _BACKGROUND_RGB, strict=True)
    ]
    return np.asarray(cv2.convertScaleAbs(cv2.merge(channels)))


def tint_infrared(grey: Array) -> Array:
    """Return a skin-coloured RGB image. A median filter removes the projector's dot pattern."""
    filtered = cv2.normalize(cv2.medianBlur(grey, 5), np.empty(0), 0, 255, cv2.NORM_MINMAX)
    return cv2.merge(
        [cv2.convertScaleAbs(filtered, alpha=float(level / _SKIN_RGB[0])) for level in _SKIN_RGB]
    )
