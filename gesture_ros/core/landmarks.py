"""Indices and geometry of joint arrays of shape (..., 21, 3), in MediaPipe's landmark order."""

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics

X, Y, Z = range(3)
XY = slice(X, Z)

JOINT_COUNT = 21
WRIST = 0
THUMB_CMC, THUMB_MCP, THUMB_IP, THUMB_TIP = range(1, 5)
INDEX_MCP, INDEX_PIP, INDEX_DIP, INDEX_TIP = range(5, 9)
MIDDLE_MCP, MIDDLE_PIP, MIDDLE_DIP, MIDDLE_TIP = range(9, 13)
RING_MCP, RING_PIP, RING_DIP, RING_TIP = range(13, 17)
LITTLE_MCP, LITTLE_PIP, LITTLE_DIP, LITTLE_TIP = range(17, 21)

# FINGER_MCPS and FINGER_TIPS exclude the thumb.
FINGER_MCPS = [INDEX_MCP, MIDDLE_MCP, RING_MCP, LITTLE_MCP]
FINGER_TIPS = [INDEX_TIP, MIDDLE_TIP, RING_TIP, LITTLE_TIP]
ALL_TIPS = [THUMB_TIP, *FINGER_TIPS]
# The fingertips whose mean position defines the path of a stroke.
LEADING_TIPS = [INDEX_TIP, MIDDLE_TIP]
PALM_JOINTS = [WRIST, *FINGER_MCPS]
PARENT_JOINTS = [0, 0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19]
BONES = [(parent, joint) for joint, parent in enumerate(PARENT_JOINTS) if joint != WRIST]

# An adult's mean distance from the wrist to the MCP joints. Motion is measured in this unit.
PALM_LENGTH_METRES = 0.085
# The joint pairs from which the palm length is estimated. The palm's width has double weight.
_SIZE_SEGMENTS = np.array(
    [*BONES, *[(INDEX_MCP, LITTLE_MCP)] * 2, (THUMB_CMC, INDEX_MCP), (THUMB_CMC, LITTLE_MCP)]
)
_SIZE_SEGMENTS_TOTAL_PALMS = 13.0


def compute_palm_centre(joints: Array) -> Array:
    return np.asarray(joints[..., PALM_JOINTS, :].mean(axis=-2))


def compute_palm_length(joints: Array) -> Array:
    """Estimate it from all bones, since a tracker foreshortens a palm that points at the camera."""
    start_joints, end_joints = _SIZE_SEGMENTS.T
    segments = joints[..., start_joints, :] - joints[..., end_joints, :]
    total_length = np.sqrt((segments * segments).sum(axis=-1)).sum(axis=-1)
    return np.asarray(total_length / _SIZE_SEGMENTS_TOTAL_PALMS)


def compute_palm_normal(joints: Array) -> Array:
    """Return the unnormalised normal on the palmar side of a right hand (dorsal for a left one)."""
    wrist = joints[..., WRIST, :]
    return np.cross(joints[..., INDEX_MCP, :] - wrist, joints[..., LITTLE_MCP, :] - wrist)


def landmarks_to_rays(landmarks: Array, camera: Intrinsics) -> Array:
    """Return x/z, y/z and the relative depth, all in units of the hand's distance."""
    columns, rows = landmarks[..., X] * camera.width - 0.5, landmarks[..., Y] * camera.height - 0.5
    relative_depth = landmarks[..., Z] * camera.width / camera.fx
    return np.stack([*camera.unproject_pixels(columns, rows), relative_depth], axis=-1)


def joints_to_landmarks(joints: Array, camera: Intrinsics) -> Array:
    """Project `joints`, in metres, to the normalised landmarks of an ideal tracker."""
    columns, rows = camera.project_points(joints)
    distance = compute_palm_centre(joints)[..., Z, None]
    depth_from_wrist = joints[..., Z] - joints[..., WRIST, Z, None]
    relative_depth = depth_from_wrist / distance * camera.fx / camera.width
    return np.stack(
        [(columns + 0.5) / camera.width, (rows + 0.5) / camera.height, relative_depth], axis=-1
    )


def estimate_metric_joints(landmarks: Array, camera: Intrinsics) -> Array:
    """Return the joints in metres, assuming a palm length of `PALM_LENGTH_METRES`."""
    rays = landmarks_to_rays(landmarks, camera)
    return unproject_joints(rays, PALM_LENGTH_METRES / max(float(compute_palm_length(rays)), 1e-4))


def unproject_joints(rays: Array, distance: float) -> Array:
    """Return the joints in metres, for a palm centre at a depth of `distance` metres."""
    z = distance * np.maximum(1 + rays[:, Z] - compute_palm_centre(rays)[Z], 0.1)
    return np.stack([rays[:, X] * z, rays[:, Y] * z, z], axis=-1)
