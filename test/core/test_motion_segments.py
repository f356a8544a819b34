import numpy as np

from gesture_ros.core.motion_segments import find_motion_bounds


def test_bounds_exclude_the_stationary_steps_before_and_after_a_movement():
    step_lengths = np.array([0, 0, 0, 1, 2, 2, 1, 0, 0])
    assert find_motion_bounds(step_lengths, start_fraction=0.05, end_fraction=0.95) == (3, 6)
