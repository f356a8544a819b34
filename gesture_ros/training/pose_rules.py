"""Geometric rules that assign pose labels to unannotated frames with an unambiguous skeleton."""

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import (
    FINGER_MCPS,
    FINGER_TIPS,
    INDEX_DIP,
    INDEX_MCP,
    INDEX_PIP,
    INDEX_TIP,
    LITTLE_MCP,
    MIDDLE_DIP,
    MIDDLE_MCP,
    MIDDLE_PIP,
    MIDDLE_TIP,
    RING_PIP,
    THUMB_IP,
    THUMB_MCP,
    THUMB_TIP,
    WRIST,
    Y,
    Z,
    compute_palm_normal,
)
from gesture_ros.packs.labels import POSES

UNKNOWN_POSE = -1

# The lower bound of a condition that can make a pose ambiguous, but cannot exclude it.
_AMBIGUOUS_SCORE = 0.5


def classify_unambiguous_poses(joints: Array) -> Array:
    """Return an index into `POSES`, or `UNKNOWN_POSE`, for each frame of joints in palm lengths."""
    conditions = _score_pose_conditions(np.nan_to_num(joints.astype(np.float32)))
    pose_scores = np.stack(
        [np.min(conditions[pose], axis=0) for pose in POSES if pose != NONE_LABEL]
    )
    best_scores = pose_scores.max(axis=0)
    poses = np.where(best_scores >= 1, pose_scores.argmax(axis=0), UNKNOWN_POSE)
    poses[best_scores <= 0] = POSES.index(NONE_LABEL)
    poses[np.isnan(joints[:, WRIST]).any(axis=1)] = UNKNOWN_POSE
    return np.asarray(poses)


def _score_pose_conditions(joints: Array) -> dict[str, list[Array]]:
    """Score each condition of each pose: at least 1 if it holds, and at most 0 if it fails."""

    def measure_distance(first_joint: int, second_joint: int) -> Array:
        return _compute_norms(joints[:, first_joint] - joints[:, second_joint])

    def measure_elevation(base: int, tip: int) -> Array:
        """Return the sine of the angle above the horizontal. The y axis points down."""
        return np.asarray((joints[:, base, Y] - joints[:, tip, Y]) / measure_distance(base, tip))

    def measure_thumb_distance(*other_joints: int) -> Array:
        return np.asarray(
            np.min([measure_distance(THUMB_TIP, joint) for joint in other_joints], axis=0)
        )

    extension_ratios = [
        measure_distance(WRIST, tip) / measure_distance(WRIST, knuckle)
        for tip, knuckle in zip(FINGER_TIPS, FINGER_MCPS, strict=True)
    ]
    # One score per finger, from the index finger to the little finger.
    extended = [
        _rescale_values(ratio, fail_value=1.3, pass_value=1.6) for ratio in extension_ratios
    ]
    curled = [
        _rescale_values(ratio, fail_value=1.45, pass_value=1.15) for ratio in extension_ratios
    ]

    thumb_distance = measure_thumb_distance(INDEX_PIP, INDEX_DIP, MIDDLE_PIP, MIDDLE_DIP)
    thumb_extended = _rescale_values(thumb_distance, fail_value=0.4, pass_value=0.65)
    # A finger count is ambiguous if the thumb is extended too.
    thumb_tucked = np.maximum(
        _rescale_values(
            measure_thumb_distance(RING_PIP, MIDDLE_PIP), fail_value=0.9, pass_value=0.6
        ),
        _AMBIGUOUS_SCORE,
    )
    # If the knuckle line is vertical, the tracker can mistake the thumb for the index finger.
    knuckle_dy = joints[:, LITTLE_MCP, Y] - joints[:, INDEX_MCP, Y]
    knuckles_level = np.maximum(
        _rescale_values(knuckle_dy, fail_value=0.55, pass_value=0.4), _AMBIGUOUS_SCORE
    )

    thumb_elevation = measure_elevation(THUMB_MCP, THUMB_TIP)
    index_elevation = measure_elevation(INDEX_MCP, INDEX_TIP)
    hand_elevation = measure_elevation(WRIST, MIDDLE_TIP)
    index_upright = _rescale_values(index_elevation, fail_value=0.55, pass_value=0.82)
    only_index_extended = [extended[0], *curled[1:]]
    only_thumb_extended = [*curled, thumb_extended]
    return {
        "palm": [
            *extended,
            *_score_palm_facing_camera(joints),
            _rescale_values(hand_elevation, fail_value=0.55, pass_value=0.85),
        ],
        "fist": [*curled, _rescale_values(thumb_distance, fail_value=0.6, pass_value=0.35)],
        "thumb_up": [
            *only_thumb_extended,
            _rescale_values(thumb_elevation, fail_value=0.45, pass_value=0.8),
        ],
        "thumb_down": [
            *only_thumb_extended,
            _rescale_values(thumb_elevation, fail_value=-0.35, pass_value=-0.75),
        ],
        "ok": [
            *extended[1:],
            _rescale_values(measure_thumb_distance(INDEX_TIP), fail_value=0.6, pass_value=0.3),
            _rescale_values(hand_elevation, fail_value=0.2, pass_value=0.7),
        ],
        "one_finger": [*only_index_extended, index_upright, thumb_tucked, knuckles_level],
        "point": [
            *only_index_extended,
            _rescale_values(index_elevation, fail_value=0.78, pass_value=0.5),
        ],
        "two_fingers": [*extended[:2], *curled[2:], index_upright, thumb_tucked],
        "three_fingers": [*extended[:3], curled[3], index_upright],
    }


def _score_palm_facing_camera(joints: Array) -> list[Array]:
    """Score that the palm is parallel to the image plane, and that it faces the camera."""
    normal = compute_palm_normal(joints)
    # Normalise it, and orient it toward the camera.
    normal *= -np.sign(normal[:, Z, None]) / _compute_norms(normal)[:, None]
    # The thumb and the fingertips lie on the palmar side of the hand.
    palmar_point = joints[:, [THUMB_MCP, THUMB_IP, THUMB_TIP, *FINGER_TIPS]].mean(axis=1)
    palmar_offset = ((palmar_point - joints[:, MIDDLE_MCP]) * normal).sum(axis=1)
    return [
        _rescale_values(-normal[:, Z], fail_value=0.45, pass_value=0.78),
        _rescale_values(palmar_offset, fail_value=-0.06, pass_value=0.08),
    ]


def _rescale_values(values: Array, *, fail_value: float, pass_value: float) -> Array:
    """Map `values` linearly, so that `fail_value` becomes 0 and `pass_value` becomes 1."""
    return np.asarray((values - fail_value) / (pass_value - fail_value))


def _compute_norms(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-6)
