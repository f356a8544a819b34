"""Converts decoded images to each stream's standard format, orientation and size."""

from dataclasses import replace

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.observations import Frame, Stream
from gesture_ros.core.pixel_scale import PixelScale
from gesture_ros.errors import BadImageError
from gesture_ros.imaging.decoding import validate_image_size

MILLIMETRE = 0.001
THUMBNAIL_PIXELS = 160
# An image is dark if less than this fraction of its values exceeds this level.
_MIN_BRIGHT_FRACTION, _DARK_LEVEL = 0.002, 16
# Depth statistics outside these limits indicate an incorrect `depth_scale`.
_MIN_MEDIAN_METRES, _MAX_MEDIAN_METRES = 0.1, 10.0
_MAX_NEAREST_METRES = 6.0


def validate_image(stream: Stream, image: Array) -> None:
    valid_channel_shapes = [(), (1,)] if stream == "depth" else [(), (1,), (3,)]
    if image.ndim < 2 or image.shape[2:] not in valid_channel_shapes:
        raise BadImageError(f"an array of shape {image.shape} is not a {stream} image")
    validate_image_size(image.shape[1], image.shape[0])
    if stream == "depth" and (image.dtype.itemsize < 2 or image.dtype.kind not in "uif"):
        raise BadImageError("8-bit depth has no unit; use the camera's 16UC1 or 32FC1 topic")
    if stream != "depth" and image.dtype not in (np.uint8, np.uint16):
        raise BadImageError(f"{stream} needs 8- or 16-bit pixels, not {image.dtype}")


def standardize_image(
    stream: Stream,
    image: Array,
    depth_scale: float = MILLIMETRE,
    pixel_scale: PixelScale | None = None,
) -> Array:
    """Return uint8 RGB for colour, uint8 grey for infrared, or float32 metres for depth."""
    validate_image(stream, image)
    if image.shape[2:] == (1,):
        image = image[..., 0]
    pixel_scale = pixel_scale or PixelScale()
    if stream == "depth":
        return pixel_scale.convert_to_metres(image, depth_scale)
    image = pixel_scale.convert_to_uint8(image)
    if stream == "color":
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def compute_median_depth(depth: Array) -> float:
    """Return the median of a subsample of the valid pixels, or 0 if there are none."""
    values = _sample_valid_depth(depth)
    return float(np.median(values)) if values.size else 0.0


def compute_nearest_depth(depth: Array) -> float:
    """Return the minimum depth without outliers (the 0.5th percentile), or 0 if none is valid."""
    values = _sample_valid_depth(depth)
    return float(np.percentile(values, 0.5)) if values.size else 0.0


def estimate_depth_scale_error(depth: Array) -> float:
    """Return the estimated correction factor for `depth_scale`; 1 if `depth` is plausible."""
    median = compute_median_depth(depth)
    if median > _MAX_MEDIAN_METRES or compute_nearest_depth(depth) > _MAX_NEAREST_METRES:
        return 0.1
    return 10 if 0 < median < _MIN_MEDIAN_METRES else 1


def is_dark(image: Array) -> bool:
    height, width = image.shape[:2]
    size = (max(width // 8, 1), max(height // 8, 1))
    sample = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)
    return bool(np.count_nonzero(sample > _DARK_LEVEL) < _MIN_BRIGHT_FRACTION * sample.size)


def convert_depth_to_grayscale(depth: Array, max_depth: float) -> Array:
    """Return a uint8 image in which brightness decreases with depth, and holes are black."""
    brightness = np.where(depth > 0, (1.15 - depth / max_depth).clip(0.1), 0)
    return np.asarray(cv2.convertScaleAbs(brightness, alpha=255))


def orient_image(
    image: Array, camera: Intrinsics, rotation: int, mirror: bool
) -> tuple[Array, Intrinsics]:
    """Rotate clockwise by `rotation` degrees, then flip horizontally if `mirror` is set."""
    for _ in range(rotation // 90):
        image, camera = cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE), camera.rotate_clockwise()
    return (cv2.flip(image, 1), camera.flip_horizontally()) if mirror else (image, camera)


def transform_to_published_frame(points: Array, rotation: int, mirror: bool) -> Array:
    """Invert `orient_image` for `points`, returning them in the camera's optical frame."""
    points = points * (-1 if mirror else 1, 1, 1)
    for _ in range(rotation // 90):
        points = points[..., [1, 0, 2]] * (1, -1, 1)
    return np.asarray(points)


def resize_image(image: Array, width: int, height: int) -> Array:
    """Resize with anti-aliasing by repeated halving, for which OpenCV has a fast path."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half_size = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half_size, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def make_thumbnail(frame: Frame) -> Frame:
    """Return a greyscale copy whose longer side is `THUMBNAIL_PIXELS`, for motion detection."""
    scale = THUMBNAIL_PIXELS / max(frame.image.shape[:2])
    width, height = (max(round(side * scale), 1) for side in frame.image.shape[1::-1])
    resized = resize_image(frame.image, width, height)
    grey = cv2.cvtColor(resized, cv2.COLOR_RGB2GRAY) if resized.ndim == 3 else resized
    return replace(frame, image=grey, camera=frame.camera.scale_to_size(width, height))


def resize_depth(depth: Array, width: int, height: int) -> Array:
    """Resize `depth`, preserving holes and excluding them from the interpolation."""
    valid_fraction = resize_image((depth > 0).astype(np.float32), width, height)
    valid_mask = valid_fraction >= 0.5
    mean_depth = resize_image(depth, width, height) / np.maximum(valid_fraction, 0.5)
    return np.asarray(mean_depth * valid_mask)


def _sample_valid_depth(depth: Array) -> Array:
    sample = depth[::4, ::4]
    return np.asarray(sample[sample > 0])
