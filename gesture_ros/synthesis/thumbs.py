"""Simulates a tracker error: a raised thumb reported as the index finger of an edge-on hand."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gesture_ros.core.landmarks import MIDDLE_MCP, Y
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import compute_joints, make_rotation_matrix
from gesture_ros.synthesis.motion import FPS, Motion
from gesture_ros.synthesis.scripts import ONE_FINGER_POSE
from gesture_ros.synthesis.shape_index import HandShapeIndex

# The relative downward offset of each joint of the middle, ring and little fingers.
_JOINT_Y_OFFSETS = np.array([[0, 0, -0.2, -0.3], [0.3, 0.8, 0.6, 0.2], [0.6, 1.2, 1, 0.6]]).ravel()


def sample_mistracked_thumb_up(shape_index: HandShapeIndex, rng: Generator) -> Motion:
    """Sample a recorded raised index finger, with the other fingers stacked below it."""
    curls = (rng.uniform(0, 0.15), *rng.uniform(0.75, 1.05) + rng.normal(0, 0.04, 3))
    pose = ONE_FINGER_POSE.replace(curls=curls, thumb=rng.uniform(0.55, 0.9), pitch=0)
    orientation = make_rotation_matrix(*rng.normal([15, 6, -70], [8, 9, 13]))
    shape = compute_joints(pose.to_vector()[None]) @ orientation.T
    joints = shape_index.project_motion(Motion.from_joints(shape.repeat(2, axis=0)), rng).joints
    joints[:, MIDDLE_MCP:, Y] += _JOINT_Y_OFFSETS * rng.uniform(0.014, 0.032)
    motion = (
        Motion.from_joints(joints)
        .recenter()
        .sample_frames(np.zeros(round(rng.uniform(1, 2.5) * FPS)))
    )
    return replace(motion, spans=(Span(0, motion.duration, "thumb_up"),))
