"""Random paths of swipes and pushes, driven from the shoulder, the elbow or the wrist."""

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import Y, Z, compute_palm_centre, compute_palm_length
from gesture_ros.synthesis.hand import Pose, PoseColumn, compute_joints
from gesture_ros.synthesis.pose_sampling import (
    HandShapes,
    sample_finger_pair_pose,
    sample_open_pose,
    sample_recorded_shape,
)
from gesture_ros.synthesis.scripts import DIRECTIONS
from gesture_ros.synthesis.strokes import Stroke

_MIN_DISTANCE_METRES = 0.055
_RIGID_WRIST_PROBABILITY = 0.45

# The start pose and the end pose.
_Endpoints = tuple[Pose, Pose]


def sample_stroke(label: str, shapes: HandShapes, rng: Generator) -> Stroke:
    gesture_type, _, direction = label.rpartition("_")
    is_pair = gesture_type == "two_fingers"
    pose = sample_finger_pair_pose(rng) if is_pair else sample_open_pose(rng)
    shape = sample_recorded_shape(shapes, "pair" if is_pair else "palm", rng)
    if direction in ("forward", "in"):
        start, end = _sample_axial_push(pose, label, rng)
    else:
        x_sign, y_sign = DIRECTIONS[direction]
        if gesture_type == "push":
            start, end = _sample_vertical_push(pose, y_sign, rng)
        elif x_sign:
            start, end = _sample_horizontal_swipe(pose, x_sign, is_pair, rng)
        else:
            start, end = _sample_vertical_swipe(pose, y_sign, is_pair, rng)

    # The arm rotates about a joint, so the hand's path is an arc.
    displacement = np.subtract(end.position, start.position)
    arc_offset = np.linalg.norm(displacement) * rng.normal([0, -0.05, -0.07], 0.07)
    arc_offset[np.abs(displacement).argmax()] = 0
    scoop_shapes = None
    is_scoop = end.yaw > 120 and direction == "up" and gesture_type != "push"
    if is_scoop:
        arc_offset[[Y, Z]] = displacement[Y] * rng.uniform([0.05, 0.15], [0.42, 0.8])
        shape = None
        if not is_pair:
            scoop_shapes = sample_recorded_shape(shapes, "scoop", rng)
    rotation_exponent = float(np.exp(rng.normal(0, 0.25)))
    start_vector = start.to_vector()
    delta = end.to_vector() - start_vector

    def get_joints(progress: Array) -> Array:
        vectors = start_vector + progress[:, None] * delta
        rotation_progress = np.sign(progress) * np.abs(progress) ** rotation_exponent
        angle_offsets = np.outer(rotation_progress, delta[PoseColumn.ANGLES])
        vectors[:, PoseColumn.ANGLES] = start_vector[PoseColumn.ANGLES] + angle_offsets
        vectors[:, PoseColumn.POSITION] += np.outer(4 * progress * (1 - progress), arc_offset)
        joints = compute_joints(vectors, shape)
        if scoop_shapes is None:
            return joints
        return _morph_shapes(joints, scoop_shapes, rotation_progress)

    return Stroke(label, get_joints)


def _morph_shapes(joints: Array, shape_pair: Array, progress: Array) -> Array:
    """Keep the palm path of `joints`, and interpolate the hand shape between `shape_pair`."""
    start_shape, end_shape = shape_pair
    shapes = start_shape + (1.5 * progress).clip(0, 1)[:, None, None] * (end_shape - start_shape)
    shapes *= (compute_palm_length(joints) / compute_palm_length(shapes))[:, None, None]
    return np.asarray(compute_palm_centre(joints)[:, None] + shapes)


def _sample_distance(max_metres: float, rng: Generator) -> float:
    """Favour short strokes: a user seated at a screen often moves by one hand width or less."""
    return float(rng.uniform(_MIN_DISTANCE_METRES**0.5, max_metres**0.5) ** 2)


def _sample_horizontal_swipe(pose: Pose, x_sign: int, is_pair: bool, rng: Generator) -> _Endpoints:
    style = rng.choice(
        ["palm", "edge", "yaw_swing", "flick", "roll_swing"], p=[0.33, 0.17, 0.2, 0.17, 0.13]
    )
    slope = rng.normal(0, 0.15)
    distance = _sample_distance(0.3 if is_pair else 0.45, rng)
    if style in ("palm", "edge"):
        # The hand is upright, with its palm or its edge toward the camera.
        yaw = rng.normal(0, 18) if style == "palm" else rng.uniform(-100, -50)
        start = pose.replace(roll=-x_sign * rng.uniform(-5, 40), pitch=rng.uniform(-5, 35), yaw=yaw)
        yaw_change = rng.uniform(-70, 30) * x_sign
        if rng.random() >= 0.5:
            yaw_change = 0
        end = start.replace(roll=x_sign * rng.uniform(-5, 45))
        end = end.rotate(pitch=rng.normal(5, 12), yaw=yaw_change)
        if rng.random() < _RIGID_WRIST_PROBABILITY:
            start = start.replace(roll=rng.normal(0, 14))
            end = start.rotate(*rng.normal([6 * x_sign, 0, 0], 6))
    elif style == "yaw_swing":
        # The fingers point to one side, then at the camera, then to the other side.
        roll = rng.uniform(-100, -55)
        start_angle, end_angle = rng.uniform(35, 85, 2)
        start = pose.replace(roll=roll, pitch=90 - x_sign * start_angle)
        end = start.replace(pitch=90 + x_sign * end_angle)
        distance *= rng.uniform(0.3, 1.6)
    elif style == "flick":
        # The fingers start pointing at the camera, and the wrist rotates.
        start = pose.replace(roll=rng.uniform(-100, -60), pitch=rng.uniform(70, 105))
        end = start.rotate(pitch=x_sign * rng.uniform(35, 85))
        distance = rng.uniform(0, 0.08)
    else:
        # The hand rotates in the image plane.
        start = pose.replace(roll=-x_sign * rng.uniform(15, 60), pitch=rng.uniform(0, 50))
        end = start.replace(roll=x_sign * rng.uniform(35, 80))
        distance = rng.uniform(0.03, 0.2)
    return start, end.translate(x_sign * distance, slope * distance, rng.normal(0, 0.15) * distance)


def _sample_vertical_swipe(pose: Pose, y_sign: int, is_pair: bool, rng: Generator) -> _Endpoints:
    style = rng.choice(["upright", "pitch_swing", "flick"], p=[0.5, 0.26, 0.24])
    distance = _sample_distance(0.36, rng)
    top = pose.replace(roll=rng.normal(0, 12), pitch=rng.uniform(-10, 20), yaw=rng.normal(0, 15))
    pitch_change = rng.uniform(0, 40)
    bottom = top.rotate(pitch=pitch_change) if rng.random() > _RIGID_WRIST_PROBABILITY else top
    if y_sign < 0 and rng.random() < (0.3 if is_pair else 0.68):
        return _sample_scoop(top, rng)
    if style == "pitch_swing":
        bottom = top.replace(pitch=rng.uniform(80, 160))
        distance *= rng.uniform(0.2, 1)
    elif style == "flick":
        # The fingers start pointing at the camera, and the wrist rotates.
        level_pose = top.replace(pitch=rng.uniform(70, 100))
        angle = rng.uniform(50, 85)
        if y_sign > 0:
            top, bottom = level_pose, level_pose.rotate(pitch=angle)
        else:
            bottom = level_pose
        distance *= rng.uniform(0, 0.35)
    bottom = bottom.translate(
        x=rng.normal(0, 0.12) * distance,
        y=distance * (0.85 if is_pair else 1),
        z=rng.normal(0, 0.2) * distance,
    )
    return (top, bottom) if y_sign > 0 else (bottom, top)


def _sample_scoop(upright_pose: Pose, rng: Generator) -> _Endpoints:
    """Sample an upward swing about the elbow that ends with the palm away from the camera."""
    top = upright_pose.rotate(yaw=180).replace(roll=rng.normal(10, 20), pitch=rng.uniform(-10, 25))
    curls = np.add(top.curls, rng.uniform(0, 0.35))
    bottom = top.replace(pitch=rng.uniform(50, 120), curls=curls, thumb=top.thumb * rng.random())
    height = rng.uniform(0.1, 0.4)
    return bottom.translate(*rng.normal([0, 1, -0.4], [0.12, 0, 0.3]) * height), top


def _sample_vertical_push(pose: Pose, y_sign: int, rng: Generator) -> _Endpoints:
    yaw = 180 if y_sign < 0 else 0
    start = pose.replace(pitch=rng.uniform(60, 90), roll=rng.normal(0, 12), yaw=yaw)
    return start, start.translate(y=y_sign * rng.uniform(0.1, 0.25)).rotate(pitch=rng.normal(0, 8))


def _sample_axial_push(pose: Pose, label: str, rng: Generator) -> _Endpoints:
    """Sample a push or a pull along the optical axis."""
    distance = rng.uniform(0.11, 0.28)
    x, y = rng.normal([0, -0.015], [0.02, 0.035])
    start = pose.rotate(roll=rng.normal(0, 12), pitch=rng.normal(0, 10), yaw=rng.normal(0, 12))
    if label == "pull_in":
        start = start.rotate(yaw=175, pitch=rng.uniform(0, 35))
        return start, start.translate(x, y, distance).rotate(pitch=-rng.uniform(0, 35))
    end = start.translate(x, y, -distance)
    pitch = rng.uniform(0, 45)
    if label == "two_fingers_forward":
        return start.rotate(pitch=pitch), end.rotate(pitch=pitch * 1.5)
    return start, end
