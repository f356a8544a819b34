"""Motion augmentations, which keep a network from memorizing recorded clips."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gesture_ros.core.landmarks import (
    JOINT_COUNT,
    WRIST,
    Z,
    compute_palm_centre,
    compute_palm_length,
)
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import make_rotation_matrix, randomize_proportions
from gesture_ros.synthesis.motion import FPS, Motion, sample_smooth_noise

# Hand shapes with a larger mean joint distance are different styles, and are blended less.
_MAX_BLEND_DISTANCE_METRES = 0.028
_MIN_CAMERA_DISTANCE_METRES = 0.16


def interpolate_motions(motion: Motion, reference: Motion, rng: Generator) -> Motion:
    """Interpolate toward `reference`, or extrapolate away from it, with the spans aligned."""
    knots, reference_knots = (
        (0, source.spans[0].start, source.spans[0].end, source.duration)
        for source in (motion, reference)
    )
    times = np.arange(len(motion.joints)) / FPS
    reference_joints = reference.sample_frames(
        np.interp(times, knots, reference_knots) * FPS
    ).joints
    centers = compute_palm_centre(motion.joints)[:, None]
    reference_centers = compute_palm_centre(reference_joints)[:, None]
    shapes = motion.joints - centers
    differences = (reference_joints - reference_centers) - shapes
    distances = np.linalg.norm(differences, axis=-1).mean(axis=1) + 1e-6
    weights = np.minimum(_MAX_BLEND_DISTANCE_METRES / distances, 1) ** 2
    shapes = shapes + differences * weights[:, None, None] * rng.uniform(-0.4, 0.7)
    shapes *= (compute_palm_length(motion.joints) / compute_palm_length(shapes))[:, None, None]
    path_differences = reference_centers - centers
    path_offsets = (path_differences - path_differences.mean(axis=0)) * rng.uniform(0, 0.3)
    return replace(motion, joints=centers + shapes + path_offsets)


def augment_motion(motion: Motion, rng: Generator) -> Motion:
    """Randomize the speed, amplitude, wrist orientation and viewing angle."""
    speed = float(np.exp(rng.uniform(-0.35, 0.3)))
    motion = motion.retime(speed, time_warp=rng.uniform(-0.35, 0.35))
    centers = compute_palm_centre(motion.joints)[:, None]
    shapes = motion.joints - centers
    mean_center, mean_shape = centers.mean(axis=0), shapes.mean(axis=0)
    shapes = mean_shape + (shapes - mean_shape) * np.exp(rng.normal(0, 0.1))
    shapes *= (compute_palm_length(motion.joints) / compute_palm_length(shapes))[:, None, None]
    angle_bias = rng.normal(0, [7, 8, 10])
    angle_noise = sample_smooth_noise(rng, len(shapes), (3,), interval=1.0) * rng.uniform(0, 7)
    shapes = shapes @ make_rotation_matrix(*(angle_bias + angle_noise).T).transpose(0, 2, 1)
    path = (centers - mean_center) * np.exp(rng.normal(0, [0.22, 0.22, 0.28]))
    motion = replace(motion, joints=mean_center + path + shapes + rng.normal(0, 0.02, 3))
    return motion.rotate(make_rotation_matrix(*rng.normal(0, [5, 7, 7])), pivot=mean_center[0])


def add_pose_jitter(motion: Motion, rng: Generator) -> Motion:
    """Add smooth rotation and translation noise, mostly along the optical axis."""
    strength = rng.random() ** 2
    interval = rng.uniform(0.4, 1)
    frame_count = len(motion.joints)
    angles = sample_smooth_noise(rng, frame_count, (3,), interval) * strength * 11
    wrists = motion.joints[:, WRIST, None]
    joints = (motion.joints - wrists) @ make_rotation_matrix(*angles.T).transpose(0, 2, 1) + wrists
    offsets = sample_smooth_noise(rng, frame_count, (1, 3), interval) * strength
    return replace(motion, joints=joints + offsets * np.array([0.016, 0.014, 0.042]))


def perturb_placement(motion: Motion, rng: Generator) -> Motion:
    """Apply a small random rotation about the mean palm position, and a small translation."""
    pivot = compute_palm_centre(motion.joints).mean(axis=0)
    motion = motion.rotate(make_rotation_matrix(*rng.normal(0, [6, 9, 9])), pivot)
    return motion.translate(rng.normal(0, 0.02, 3))


def randomize_subject_and_camera(motion: Motion, rng: Generator) -> Motion:
    """Apply random hand proportions, arm and joint noise, and a roughly frontal camera pose."""
    frame_count = len(motion.joints)
    arm_noise = sample_smooth_noise(rng, frame_count, (1, 3), interval=0.7)
    arm_noise *= rng.uniform(0.0002, 0.004)
    joint_noise = sample_smooth_noise(rng, frame_count, (JOINT_COUNT, 3), interval=0.5)
    joint_noise *= rng.uniform(0.0001, 0.0012)
    joint_bias = rng.normal(0, 0.0012, (JOINT_COUNT, 3))
    motion = replace(motion, joints=randomize_proportions(motion.joints, rng))
    motion = motion.translate(arm_noise + joint_noise + joint_bias)
    motion = motion.rotate(make_rotation_matrix(*rng.normal(0, [5, 9, 10])))
    motion = motion.translate(np.array([*rng.normal(0, 0.035, 2), rng.uniform(0, 0.75) ** 2]))
    z_offsets = np.maximum(_MIN_CAMERA_DISTANCE_METRES - motion.joints[..., Z].min(axis=1), 0)
    return motion.translate(z_offsets[:, None, None] * np.array([0, 0, 1]))


def extend_pose(motion: Motion, extra_seconds: float) -> Motion:
    """Repeat the middle frame of the span for `extra_seconds`."""
    span = motion.spans[0]
    middle_frame = int(FPS * (span.start + span.end) / 2)
    frames = np.arange(len(motion.joints), dtype=float)
    frames = np.insert(frames, middle_frame, np.full(round(extra_seconds * FPS), middle_frame))
    return replace(
        motion.sample_frames(frames), spans=(replace(span, end=span.end + extra_seconds),)
    )


def shorten_pose(motion: Motion, max_seconds: float) -> Motion:
    """Remove frames from the middle of the span, so that it lasts at most `max_seconds`."""
    span = motion.spans[0]
    excess_seconds = max(span.end - span.start - max_seconds, 0)
    start = round(FPS * (span.start + max_seconds / 2))
    stop = min(start + round(FPS * excess_seconds), len(motion.joints) - 1)
    if start >= stop:
        return motion
    # The frames after the cut are translated to keep the motion continuous.
    remaining_joints = motion.joints[stop:] + motion.joints[start] - motion.joints[stop]
    return Motion(
        joints=np.concatenate([motion.joints[:start], remaining_joints]),
        tracked=np.delete(motion.tracked, slice(start, stop)),
        spans=(Span(span.start, span.end - excess_seconds, span.label),),
    )
