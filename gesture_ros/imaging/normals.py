"""Surface normals from depth: x right, y down, z forward; (0, 0, 0) where there is no surface."""

from collections.abc import Callable

import cv2
import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics

# A difference between adjacent pixels of at least this fraction of the depth is a discontinuity.
_DISCONTINUITY_FRACTION = np.float32(0.04)
# Images are processed in horizontal strips of this size, which fit in the CPU cache.
_STRIP_PIXELS = 32768

# Maps a strip's first row index, depth, -dZ/dx and -dZ/dy to unnormalised normal components.
_NormalFunction = Callable[[int, Array, Array, Array], tuple[Array, Array, Array]]


def compute_gradient_normals(depth: Array, units_per_metre: float = 1000.0) -> Array:
    """Apply Eq. 10-12 of D'Eusanio et al.: (-dZ/dx, -dZ/dy, 1), with per-pixel forward steps."""
    metres_per_unit = np.array(1 / units_per_metre, np.float32)
    return _compute_normals(
        depth, lambda top, z, x_slope, y_slope: (x_slope, y_slope, metres_per_unit)
    )


def compute_metric_normals(depth: Array, camera: Intrinsics) -> Array:
    """Return geometric normals, which are invariant to distance and camera resolution."""
    columns = np.arange(depth.shape[1], dtype=np.float32) - np.float32(camera.cx)
    rows = np.arange(depth.shape[0], dtype=np.float32)[:, None] - np.float32(camera.cy)

    def compute_components(
        top: int, z: Array, x_slope: Array, y_slope: Array
    ) -> tuple[Array, Array, Array]:
        normal_z = z - x_slope * columns
        normal_z -= y_slope * rows[top : top + len(z)]
        x_slope *= np.float32(camera.fx)
        y_slope *= np.float32(camera.fy)
        return x_slope, y_slope, normal_z

    return _compute_normals(depth, compute_components)


def compute_published_code_normals(depth: Array, units_per_metre: float) -> Array:
    """Return the published checkpoints' input: halved central differences, in y, x, z order."""
    y_slope, x_slope = np.gradient(depth * np.float32(-units_per_metre / 2))
    normals = np.empty((*depth.shape, 3), np.float32)
    _write_unit_vectors(y_slope, x_slope, np.ones_like(depth), depth > 0, normals)
    return normals


def _compute_normals(depth: Array, compute_components: _NormalFunction) -> Array:
    """Treat pixels outside the image as holes, so the last row and column have no normal."""
    height, width = depth.shape
    normals = np.empty((height, width, 3), np.float32)
    strip_height = max(_STRIP_PIXELS // width, 1)
    for top in range(0, height, strip_height):
        bottom = top + strip_height
        z, next_row_z = depth[top:bottom], depth[top + 1 : bottom + 1]
        # Negated forward differences.
        x_slope, y_slope = z.copy(), z.copy()
        x_slope.ravel()[:-1] -= z.ravel()[1:]
        x_slope[:, -1] = z[:, -1]
        y_slope[: len(next_row_z)] -= next_row_z
        max_slope = z * _DISCONTINUITY_FRACTION
        valid_mask = (np.abs(x_slope) < max_slope) & (np.abs(y_slope) < max_slope)
        _write_unit_vectors(
            *compute_components(top, z, x_slope, y_slope), valid_mask, normals[top:bottom]
        )
    return normals


def _write_unit_vectors(x: Array, y: Array, z: Array, valid_mask: Array, normals: Array) -> None:
    """Normalise (`x`, `y`, `z`) into `normals`, zero outside `valid_mask`. Modifies `x` and `y`."""
    scale: Array = x * x
    scale += y * y
    scale += z * z + np.float32(1e-20)
    np.divide(valid_mask, np.sqrt(scale, out=scale), out=scale)
    x *= scale
    y *= scale
    scale *= z
    cv2.merge([x, y, scale], normals)
