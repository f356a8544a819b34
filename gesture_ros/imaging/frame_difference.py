"""Frame differencing."""

import cv2

from gesture_ros.arrays import Array


def compute_change_mask(
    image: Array, previous_image: Array, threshold: float | Array, *, blur_size: int = 1
) -> Array:
    """Return a boolean mask of the pixels whose absolute difference exceeds `threshold`.

    If `blur_size` is over 1, a box filter of that width first smooths the difference.
    """
    difference: Array = cv2.absdiff(image, previous_image)
    if blur_size > 1:
        difference = cv2.blur(difference, (blur_size, blur_size))
    return difference > threshold
