"""Runs MediaPipe's palm detection and hand landmark networks on LiteRT.

MediaPipe's own graph accepts no predicted hand position, and runs palm detection after every miss.
"""

import io
import math
import os
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import (
    INDEX_MCP,
    INDEX_PIP,
    JOINT_COUNT,
    LITTLE_MCP,
    LITTLE_PIP,
    MIDDLE_MCP,
    MIDDLE_PIP,
    RING_MCP,
    RING_PIP,
    THUMB_CMC,
    THUMB_IP,
    THUMB_MCP,
    WRIST,
    XY,
    Y,
    Z,
)
from gesture_ros.core.observations import Side
from gesture_ros.errors import GestureError
from gesture_ros.imaging.warping import warp_image
from gesture_ros.tracking.hand_model import DETECTOR_FILENAME, LANDMARKER_FILENAME

DETECTOR_PIXELS, LANDMARKER_PIXELS = 192, 224
# The following constants are the conventions with which the networks were trained.
# Each anchor grid has a number of cells per side, and a number of anchors per cell.
_ANCHOR_GRIDS = ((24, 2), (12, 6))
_PALM_REGION_SCALE, _PALM_REGION_SHIFT = 2.6, 0.5
_HAND_REGION_SCALE, _HAND_REGION_SHIFT = 2.0, 0.1
_REGION_JOINTS = [
    WRIST,
    THUMB_CMC,
    THUMB_MCP,
    THUMB_IP,
    INDEX_MCP,
    INDEX_PIP,
    MIDDLE_MCP,
    MIDDLE_PIP,
    RING_MCP,
    RING_PIP,
    LITTLE_MCP,
    LITTLE_PIP,
]
_RELATIVE_DEPTH_SCALE = 2.5
# A palm detection has 9 pairs of values: the box's centre, its size, and 7 keypoints.
_DETECTION_PAIR_COUNT = 9
_BOX_CENTRE, _BOX_SIZE, _WRIST_KEYPOINT, _MIDDLE_MCP_KEYPOINT = 0, 1, 2, 4


class RotatedRegion(NamedTuple):
    """A square in image pixels, with side length `size`. `up` is the fingers' unit direction."""

    centre: Array
    size: float
    up: Array

    def compute_affine_transform(self, input_pixels: int) -> Array:
        """Return the 2x3 matrix from a network input of side `input_pixels` to the image."""
        axes = _make_rotation_matrix(self.up) * self.size / input_pixels
        return np.column_stack([axes, self.centre - axes.sum(axis=1) * input_pixels / 2])


class LandmarkPrediction(NamedTuple):
    pixels: Array
    presence: float
    side: Side


def compute_landmark_region(pixels: Array) -> RotatedRegion:
    """Return the landmark network's input region for a hand with its joints at `pixels`."""
    mcp_centre = (pixels[INDEX_MCP] + pixels[RING_MCP]) / 4 + pixels[MIDDLE_MCP] / 2
    up = _compute_direction(mcp_centre - pixels[WRIST])
    rotation = _make_rotation_matrix(up)
    upright_pixels = pixels[_REGION_JOINTS] @ rotation
    min_corner, max_corner = upright_pixels.min(axis=0), upright_pixels.max(axis=0)
    extent = max_corner - min_corner
    centre = rotation @ (min_corner + max_corner) / 2 + up * _HAND_REGION_SHIFT * extent[Y]
    return RotatedRegion(centre, _HAND_REGION_SCALE * float(extent.max()), up)


class HandNetworks:
    def __init__(self, task: bytes) -> None:
        try:
            with zipfile.ZipFile(io.BytesIO(task)) as archive:
                self._detector = _Network(archive.read(DETECTOR_FILENAME))
                self._landmarker = _Network(archive.read(LANDMARKER_FILENAME))
        except (KeyError, RuntimeError, ValueError, zipfile.BadZipFile) as error:
            raise GestureError(
                f"hand_model is not a valid hand_landmarker.task file: {error}"
            ) from None
        self._anchors = np.concatenate([_make_anchors(*grid) for grid in _ANCHOR_GRIDS])

    def detect_palms(self, rgb: Array, min_confidence: float) -> Iterator[RotatedRegion]:
        """Yield the landmark network's input region for each palm, by descending score."""
        image_size = np.array(rgb.shape[1::-1])
        image_region = RotatedRegion(image_size / 2, float(image_size.max()), np.array([0, -1]))
        to_image = image_region.compute_affine_transform(DETECTOR_PIXELS)
        regressions, logits = self._detector.run(rgb, to_image, cv2.BORDER_CONSTANT)
        scores = expit(logits[:, 0])
        is_palm = scores > min_confidence
        scores = scores[is_palm]
        detections = regressions[is_palm].reshape(-1, _DETECTION_PAIR_COUNT, 2)
        sizes = detections[:, _BOX_SIZE].max(axis=1)
        points = detections + self._anchors[is_palm, None]
        centres = points[:, _BOX_CENTRE]
        # Weighted non-maximum suppression.
        while scores.any():
            best_index = scores.argmax()
            offsets = np.abs(centres - centres[best_index]).max(axis=1)
            is_overlapping = offsets <= abs(sizes[best_index]) / 2
            weights = np.where(is_overlapping, scores, 0)
            scores = np.where(is_overlapping, 0, scores)
            mean_points = np.average(points, axis=0, weights=weights)
            size = np.average(sizes, weights=weights)
            up = _compute_direction(
                mean_points[_MIDDLE_MCP_KEYPOINT] - mean_points[_WRIST_KEYPOINT]
            )
            centre = mean_points[_BOX_CENTRE] + up * _PALM_REGION_SHIFT * size
            yield RotatedRegion(
                centre=to_image @ np.append(centre, 1),
                size=float(_PALM_REGION_SCALE * size * to_image[0, 0]),
                up=up,
            )

    def regress_landmarks(self, rgb: Array, region: RotatedRegion) -> LandmarkPrediction:
        to_image = region.compute_affine_transform(LANDMARKER_PIXELS)
        joints, presence, handedness, *_ = self._landmarker.run(rgb, to_image, cv2.BORDER_REPLICATE)
        joints = joints.reshape(JOINT_COUNT, 3)
        linear_part, translation = to_image[:, :2], to_image[:, 2]
        relative_depth = joints[:, Z] * _RELATIVE_DEPTH_SCALE * region.size / LANDMARKER_PIXELS
        return LandmarkPrediction(
            pixels=np.column_stack([joints[:, XY] @ linear_part.T + translation, relative_depth]),
            presence=float(presence[0]),
            side=Side.RIGHT if handedness[0] > 0.5 else Side.LEFT,
        )


class _Network:
    def __init__(self, model_content: bytes) -> None:
        with _suppress_native_stderr():
            # The import is deferred because it is slow. On Python 3.10 it prints a warning.
            from ai_edge_litert.interpreter import Interpreter

            self._interpreter = Interpreter(model_content=model_content, num_threads=1)
            self._interpreter.allocate_tensors()
        (input_details,) = self._interpreter.get_input_details()
        self._input_index = input_details["index"]
        self._input_size = tuple(input_details["shape"][1:3])
        self._output_indices = [
            details["index"] for details in self._interpreter.get_output_details()
        ]

    def run(self, rgb: Array, to_image: Array, border_mode: int) -> list[Array]:
        """Run inference on the region of `rgb` to which `to_image` maps the network's input."""
        crop = warp_image(rgb, to_image, self._input_size, border_mode)
        input_tensor = np.divide(crop[None], 255, dtype=np.float32)
        self._interpreter.set_tensor(self._input_index, input_tensor)
        self._interpreter.invoke()
        # NumPy 1 and 2 promote float32 scalars differently, which would shift the next region.
        return [
            self._interpreter.get_tensor(index)[0].astype(float) for index in self._output_indices
        ]


def _make_anchors(cell_count: int, anchors_per_cell: int) -> Array:
    cell_centres = (np.arange(cell_count) + 0.5) * DETECTOR_PIXELS / cell_count
    grid = np.stack(np.meshgrid(cell_centres, cell_centres), axis=-1)
    return np.asarray(grid.reshape(-1, 2).repeat(anchors_per_cell, axis=0))


def _make_rotation_matrix(up: Array) -> Array:
    """Return the matrix whose columns are a region's x (right) and y (down) axes."""
    x, y = up
    return np.array([[-y, -x], [x, -y]])


def _compute_direction(vector: Array) -> Array:
    """Return the unit vector along `vector`. It is also defined for a zero `vector`."""
    x, y = vector
    angle = math.atan2(y, x)
    return np.array([math.cos(angle), math.sin(angle)])


@contextmanager
def _suppress_native_stderr() -> Iterator[None]:
    """Redirect file descriptor 2, since LiteRT has no option to disable its start-up message."""
    sys.stderr.flush()
    saved_descriptor = os.dup(2)
    with Path(os.devnull).open("w") as null_file:
        os.dup2(null_file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved_descriptor, 2)
            os.close(saved_descriptor)
