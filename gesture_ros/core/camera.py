"""The pinhole camera model, pixel boxes and the interaction zone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gesture_ros.arrays import Array


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera. Pixel centres have integer coordinates, as in CameraInfo."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_field_of_view(cls, width: int, height: int, degrees: float) -> Intrinsics:
        """Return a centred camera with a horizontal field of view of `degrees`."""
        focal_length = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(width, height, focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)

    def crop_to_box(self, box: Box, width: int, height: int) -> Intrinsics:
        """Return the intrinsics of the region `box`, resized to `width` x `height` pixels."""
        x_scale, y_scale = width / box.width, height / box.height
        cx = (self.cx + 0.5 - box.left) * x_scale - 0.5
        cy = (self.cy + 0.5 - box.top) * y_scale - 0.5
        return Intrinsics(width, height, self.fx * x_scale, self.fy * y_scale, cx, cy)

    def scale_to_size(self, width: int, height: int) -> Intrinsics:
        return self.crop_to_box(Box(0, 0, self.width, self.height), width, height)

    def flip_horizontally(self) -> Intrinsics:
        cx = self.width - 1 - self.cx
        return Intrinsics(self.width, self.height, self.fx, self.fy, cx, self.cy)

    def rotate_clockwise(self) -> Intrinsics:
        cx = self.height - 1 - self.cy
        return Intrinsics(self.height, self.width, self.fy, self.fx, cx, self.cx)

    def unproject_pixels(self, columns: Array, rows: Array) -> tuple[Array, Array]:
        """Return x/z and y/z of the rays through these pixels."""
        return (columns - self.cx) / self.fx, (rows - self.cy) / self.fy

    def project_points(self, points: Array) -> tuple[Array, Array]:
        """Return the pixel columns and rows of `points`, which are in the optical frame."""
        x, y, z = points[..., 0], points[..., 1], points[..., 2]
        return self.fx * x / z + self.cx, self.fy * y / z + self.cy

    def project_square(self, point: Array, side_metres: float) -> Box:
        """Return the box of a fronto-parallel square that is centred on `point`."""
        _, _, z = map(float, point)
        column, row = self.project_points(point)
        width = max(round(self.fx * side_metres / z), 2)
        height = max(round(self.fy * side_metres / z), 2)
        left, top = float(column) + 0.5 - width / 2, float(row) + 0.5 - height / 2
        return Box(round(left), round(top), width, height)


@dataclass(frozen=True)
class Box:
    """A rectangle in integer pixels, which may extend beyond the image."""

    left: int
    top: int
    width: int
    height: int

    def crop_image(self, image: Array) -> Array:
        """Return a copy of this region of `image`, zero-padded outside the image."""
        patch = np.zeros((self.height, self.width, *image.shape[2:]), image.dtype)
        left, top = max(self.left, 0), max(self.top, 0)
        right, bottom = max(self.left + self.width, 0), max(self.top + self.height, 0)
        overlap = image[top:bottom, left:right]
        row, column = top - self.top, left - self.left
        patch[row : row + overlap.shape[0], column : column + overlap.shape[1]] = overlap
        return patch


@dataclass(frozen=True)
class Zone:
    """The interaction zone: edges as fractions of the image, `near` and `far` in metres."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0
    near: float = 0.15
    far: float = 1.2

    def to_pixel_box(self, width: int, height: int) -> Box:
        left, top = int(self.left * width), int(self.top * height)
        right, bottom = math.ceil(self.right * width), math.ceil(self.bottom * height)
        return Box(left, top, right - left, bottom - top)
