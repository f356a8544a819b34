"""Adds the hand's entry into the image from below, and its exit, to a motion segment."""

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import WRIST
from gesture_ros.synthesis.hand import compute_joints, make_rotation_matrix
from gesture_ros.synthesis.idle import sample_idle_pose
from gesture_ros.synthesis.motion import FPS, Motion, concatenate_motions

_MAX_OVERLAP_SECONDS = 0.3
_VERTICAL_LABELS = [
    f"{prefix}_{direction}"
    for prefix in ("swipe", "two_fingers", "push")
    for direction in ("up", "down")
]


def add_entry_and_exit(segment: Motion, rng: Generator) -> Motion:
    """Raise the hand before `segment` and lower it after. Both may overlap `segment`."""
    entry_seconds, exit_seconds = rng.uniform(0.3, 0.75, 2)
    # An overlap would mask a vertical stroke, which moves along the same axis.
    is_vertical = any(span.label in _VERTICAL_LABELS for span in segment.spans)
    overlaps = rng.uniform(-0.35, 0 if is_vertical else _MAX_OVERLAP_SECONDS, 2)
    lead_in, lead_out = (entry_seconds, exit_seconds) - np.minimum(overlaps, segment.duration / 5)
    motion = concatenate_motions(
        [segment.hold_frame(0, lead_in), segment, segment.hold_frame(-1, lead_out)]
    )
    times = np.arange(len(motion.joints)) / FPS
    entry_ramp = (1 - times / entry_seconds).clip(0)
    exit_ramp = (1 - (times[-1] - times) / exit_seconds).clip(0)
    for ramp in (entry_ramp, exit_ramp):
        motion = _lower_hand(motion, ramp ** rng.uniform(1.5, 3), rng)
    return motion


def _lower_hand(motion: Motion, fractions: Array, rng: Generator) -> Motion:
    """Lower, tilt and relax the hand by `fractions`. It is untracked beyond a random fraction."""
    wrists = motion.joints[:, WRIST, None]
    weights = fractions[:, None, None]
    shapes = motion.joints - wrists
    relaxed_pose = sample_idle_pose(rng).replace(roll=rng.normal(0, 25), yaw=rng.normal(0, 30))
    relaxed_shape = compute_joints(relaxed_pose.to_vector()[None])
    shapes = shapes + (relaxed_shape - shapes) * weights * rng.choice([0, rng.random()])
    rotations = make_rotation_matrix(
        *(fractions * angle for angle in rng.normal([0, 35, 0], [20, 25, 15]))
    )
    offset = rng.normal([0, 0.22, 0.05], [0.06, 0.05, 0.05])
    joints = shapes @ rotations.transpose(0, 2, 1) + wrists + weights * offset
    return Motion(joints, motion.tracked & (fractions < rng.uniform(0.1, 0.95)), motion.spans)
