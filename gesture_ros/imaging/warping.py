"""An affine warp whose output is identical in every OpenCV release."""

import cv2
import numpy as np

from gesture_ros.arrays import Array


def warp_image(image: Array, to_image: Array, size: tuple[int, int], border_mode: int) -> Array:
    """Sample `image` bilinearly, at positions rounded to 1/32 pixel.

    `to_image` is the 2x3 map from the output, of `size` (width, height), to `image`. Both have
    their origin at the top-left corner. `cv2.warpAffine` rounds positions in OpenCV 4 and not in
    OpenCV 5; `cv2.remap` with fixed-point maps uses the same integer arithmetic in both.
    """
    columns, rows = np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5
    x_map, y_map = (
        (x_gain * columns).astype(np.float32) + (y_gain * rows + offset - 0.5).astype(np.float32)
        for x_gain, y_gain, offset in to_image
    )
    pixels, fractions = cv2.convertMaps(x_map, y_map, cv2.CV_16SC2)
    return cv2.remap(image, pixels, fractions, cv2.INTER_LINEAR, borderMode=border_mode)
