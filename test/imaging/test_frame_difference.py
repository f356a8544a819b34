import numpy as np

from gesture_ros.imaging.frame_difference import compute_change_mask


def test_mask_is_symmetric_for_unsigned_pixels_and_blur_removes_isolated_changes():
    previous_image = np.full((9, 9), 100, np.uint8)
    image = previous_image.copy()
    image[2, 2], image[2, 6], image[6, 6] = 150, 99, 50
    assert np.argwhere(compute_change_mask(image, previous_image, 20)).tolist() == [[2, 2], [6, 6]]
    assert not compute_change_mask(image, previous_image, 20, blur_size=3).any()
