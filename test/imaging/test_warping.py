"""The networks' input must not depend on the version of OpenCV or NumPy."""

import cv2
import numpy as np
import pytest

from gesture_ros.imaging.warping import warp_image
from gesture_ros.tracking.hand_model import load_task
from gesture_ros.tracking.hand_networks import HandNetworks

IMAGE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("border_mode", "pad_mode"), [(cv2.BORDER_CONSTANT, "constant"), (cv2.BORDER_REPLICATE, "edge")]
)
def test_the_warp_equals_integer_bilinear_interpolation(border_mode, pad_mode):
    # Multiples of 1/1024 are exact in float32, and mostly fall between the steps of 1/32 pixel.
    to_image = np.array([[1331, 421, -9000], [-421, 1331, 7000]]) / 1024
    rows, columns = np.indices((48, 64)) + 0.5
    positions = np.tensordot(to_image, [columns, rows, np.ones_like(rows)], 1) - 0.5
    (x, y), (dx, dy) = np.divmod(np.rint(positions * 32).astype(int), 32)
    padded = np.pad(IMAGE.astype(int), ((99, 99), (99, 99), (0, 0)), pad_mode)
    weighted_sum = sum(
        (x_weight * y_weight)[..., None] * padded[y + 99 + row, x + 99 + column]
        for column, x_weight in enumerate((32 - dx, dx))
        for row, y_weight in enumerate((32 - dy, dy))
    )
    expected = (weighted_sum + 512) >> 10
    np.testing.assert_array_equal(warp_image(IMAGE, to_image, (64, 48), border_mode), expected)


def test_network_outputs_have_double_precision():
    networks = HandNetworks(load_task())
    outputs = networks._detector.run(IMAGE, np.eye(2, 3), cv2.BORDER_CONSTANT)
    assert [output.dtype for output in outputs] == [np.float64, np.float64]
