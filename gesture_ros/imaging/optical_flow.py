"""Dense optical flow."""

import cv2
import numpy as np

from gesture_ros.arrays import Array


def compute_optical_flow(previous: Array, current: Array) -> Array:
    """Return the Farnebäck flow (dx, dy) between two RGB images, in percent of their width."""
    previous_grey, current_grey = (
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (previous, current)
    )
    flow = cv2.calcOpticalFlowFarneback(
        prev=previous_grey,
        next=current_grey,
        flow=np.empty(0),
        pyr_scale=0.5,
        levels=3,
        winsize=15,
        iterations=3,
        poly_n=5,
        poly_sigma=1.2,
        flags=0,
    )
    return np.asarray(flow * np.float32(100 / current.shape[1]))
