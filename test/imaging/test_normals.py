import cv2
import numpy as np
import pytest

from gesture_ros.core.camera import Intrinsics
from gesture_ros.imaging.normals import compute_gradient_normals, compute_metric_normals
from gesture_ros.imaging.optical_flow import compute_optical_flow

ROWS, COLUMNS = np.indices((60, 80), dtype=np.float32)
CAMERA = Intrinsics.from_field_of_view(80, 60, 50)


def test_gradient_normals_match_equations_10_to_12():
    normals = compute_gradient_normals(1 + 0.002 * COLUMNS - 0.001 * ROWS)
    np.testing.assert_allclose(normals[20, 30], np.array([-2, 1, 1]) / np.sqrt(6), atol=1e-3)


@pytest.mark.parametrize("distance", [0.4, 3.0])
def test_metric_normals_equal_the_plane_normal_at_any_distance(distance):
    plane_normal = np.array([0.48, -0.36, 0.8])
    x, y = CAMERA.unproject_pixels(COLUMNS, ROWS)
    depth = (distance / (plane_normal[0] * x + plane_normal[1] * y + plane_normal[2])).astype(
        np.float32
    )
    assert np.abs(compute_metric_normals(depth, CAMERA)[:-1, :-1] - plane_normal).max() < 0.02


@pytest.mark.parametrize(
    "compute_normals",
    [compute_gradient_normals, lambda depth: compute_metric_normals(depth, CAMERA)],
)
def test_normals_are_zero_at_holes_and_discontinuities(compute_normals):
    depth = np.where(COLUMNS < 40, 0.5, 0.9).astype(np.float32)
    depth[10:20, 10:20] = 0
    normals = compute_normals(depth)
    assert np.array_equal(np.unique(normals.reshape(-1, 3), axis=0), [[0, 0, 0], [0, 0, 1]])
    assert not normals[10:20, 10:20].any()
    assert not normals[:, 39].any()
    assert normals[30:50, :39].any(axis=2).all()


def test_optical_flow_equals_the_image_translation():
    image = cv2.GaussianBlur(
        np.random.default_rng(0).integers(0, 255, (100, 100, 3), np.uint8), (0, 0), 2
    )
    flow = compute_optical_flow(image, np.roll(image, 3, axis=1))
    np.testing.assert_allclose(np.median(flow, axis=(0, 1)), [3, 0], atol=0.3)
