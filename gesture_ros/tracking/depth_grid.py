"""The downsampled pixel grid on which depth images are searched."""

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics, Zone
from gesture_ros.core.landmarks import Z

# The grid's longer side. For a zone deeper than `_BASE_RANGE_METRES` it grows in proportion, so
# that a distant hand still covers several pixels.
_BASE_SIZE_PIXELS = 160
_BASE_RANGE_METRES = 1.5


class DepthGrid:
    """`camera` has the grid's intrinsics. `zone_mask` marks the pixels in the zone's rectangle."""

    def __init__(self, source_camera: Intrinsics, zone: Zone) -> None:
        target_size = _BASE_SIZE_PIXELS * max(1.0, zone.far / _BASE_RANGE_METRES)
        scale = min(target_size / max(source_camera.width, source_camera.height), 1.0)
        width = max(round(source_camera.width * scale), 1)
        height = max(round(source_camera.height * scale), 1)
        self.camera = source_camera.scale_to_size(width, height)
        rows, columns = np.indices((height, width), dtype=np.float32)
        rays = np.stack([*self.camera.unproject_pixels(columns, rows), np.ones_like(rows)], axis=-1)
        self._rays = rays.reshape(-1, 3)
        box = zone.to_pixel_box(width, height)
        self.zone_mask: Array = np.zeros((height, width), bool)
        self.zone_mask[box.top : box.top + box.height, box.left : box.left + box.width] = True

    def downsample_depth(self, depth: Array) -> Array:
        size = (self.camera.width, self.camera.height)
        return cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)

    def unproject_points(self, depth: Array, flat_indices: Array) -> Array:
        """Return the 3D points, in metres, of the pixels of `depth` at `flat_indices`."""
        return np.asarray(self._rays.take(flat_indices, axis=0) * depth.take(flat_indices)[:, None])

    def compute_pixel_areas(self, points: Array) -> Array:
        """Return the area, in square metres, that a pixel covers at each of `points`."""
        return np.asarray(points[:, Z] ** 2 / (self.camera.fx * self.camera.fy))
