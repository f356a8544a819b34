"""Scripted negative samples: rest poses and motion that contains no gesture."""

import numpy as np
from numpy.random import Generator

from gesture_ros.core.landmarks import MIDDLE_MCP
from gesture_ros.synthesis.hand import Pose
from gesture_ros.synthesis.motion import DEFAULT_HAND_POSITION, FPS, Keyframe, Motion, animate_poses
from gesture_ros.synthesis.scripts import FIST_POSE, ONE_FINGER_POSE, OPEN_POSE, RELAXED_POSE

# The start pose and the keyframes.
_Animation = tuple[Pose, list[Keyframe]]


def sample_idle_pose(rng: Generator) -> Pose:
    """Sample an open, relaxed or closed hand at a plausible angle, never a gesture pose."""
    curl = float(rng.choice([rng.uniform(0, 0.15), rng.uniform(0.15, 0.8), 1], p=[0.25, 0.5, 0.25]))
    curls = curl + rng.normal(0, 0.04, 4) + np.linspace(-0.1, 0.1, 4) * min(curl, 0.5)
    thumb = rng.uniform(0.55, 1) if curl > 0.5 else rng.uniform(0.05, 0.7)
    spread = rng.uniform(0, 0.8)
    roll = rng.normal(0, 35)
    pitch = rng.uniform(-10, 85) if rng.random() < 0.6 else rng.uniform(0, 25)
    yaw = rng.normal(-20, 45)
    if rng.random() < 0.08:
        yaw += 180
    return Pose(
        tuple(curls.clip(0, 1)), thumb=thumb, spread=spread, roll=roll, pitch=pitch, yaw=yaw
    )


def make_static_motion(pose: Pose, seconds: float) -> Motion:
    return animate_poses(pose, [(seconds, pose)]).recenter()


def sample_wheel_grip(rng: Generator) -> Motion:
    """Sample a static grip on the steering wheel, to the driver's left of the gesture area."""
    curl = rng.uniform(0.35, 0.85)
    grip = RELAXED_POSE.replace(
        curls=(curl,) * 4,
        roll=rng.uniform(20, 75),
        pitch=rng.uniform(5, 55),
        yaw=rng.uniform(-90, 0),
    )
    offset = rng.uniform([0.13, -0.1, -0.08], [0.42, 0.14, 0.12])
    return make_static_motion(grip, 1 / FPS).translate(offset)


def sample_lap_rest(rng: Generator) -> Motion:
    offset = rng.uniform([-0.15, 0.3, -0.02], [0.2, 0.55, 0.22])
    return make_static_motion(
        sample_idle_pose(rng).replace(pitch=rng.uniform(40, 90)), 1 / FPS
    ).translate(offset)


def sample_idle_motion(rng: Generator) -> Motion:
    samplers = (
        _sample_hold,
        *[_sample_fidget] * 2,
        *[_sample_reach] * 2,
        _sample_drift,
        _sample_fist_raise,
        *[_sample_finger_drumming] * 3,
        _sample_unlabelled_pose,
        _sample_clap,
    )
    sample_animation = samplers[rng.integers(len(samplers))]
    motion = animate_poses(*sample_animation(sample_idle_pose(rng), rng))
    return motion.translate(
        DEFAULT_HAND_POSITION - motion.joints[0, MIDDLE_MCP] + rng.normal(0, 0.04, 3)
    )


def _sample_hold(pose: Pose, rng: Generator) -> _Animation:
    return pose, [(rng.uniform(0.2, 3), pose)]


def _sample_fidget(pose: Pose, rng: Generator) -> _Animation:
    keyframes = []
    for _ in range(rng.integers(2, 7)):
        curls = np.clip(rng.normal(pose.curls, 0.06) + rng.normal(0, 0.1), 0, 1)
        shifted_pose = pose.translate(*rng.normal(0, 0.012, 3)).rotate(*rng.normal(0, 9, 3))
        thumb = float(np.clip(pose.thumb + rng.normal(0, 0.1), 0, 1))
        keyframes.append((rng.uniform(0.25, 0.9), shifted_pose.replace(curls=curls, thumb=thumb)))
    return pose, keyframes


def _sample_reach(pose: Pose, rng: Generator) -> _Animation:
    """Sample a relaxed reach to a control, a cup or the face, with an optional return."""
    pose = pose.replace(curls=np.clip(pose.curls, 0.25, 0.7))
    offset = rng.normal(0, 1, 3) * (0.14, 0.11, 0.08)
    target = pose.translate(*offset).rotate(*rng.normal(0, 20, 3))
    grasp = target.replace(curls=np.clip(np.add(target.curls, rng.uniform(-0.1, 0.35)), 0, 1))
    keyframes = [(rng.uniform(0.5, 1.2), target), (rng.uniform(0.2, 1.2), grasp)]
    return_seconds = rng.uniform(0.5, 1.2)
    if rng.random() < 0.6:
        keyframes.append((return_seconds, pose))
    return pose, keyframes


def _sample_drift(pose: Pose, rng: Generator) -> _Animation:
    if rng.random() < 0.5:
        pose = OPEN_POSE.replace(roll=pose.roll / 2)
    seconds = rng.uniform(1.2, 3)
    return pose, [(seconds, pose.translate(*rng.normal(0, 0.018 * seconds, 3)))]


def _sample_finger_drumming(pose: Pose, rng: Generator) -> _Animation:
    """Curl the fingers in sequence, with the palm oscillation that a tracker reports for it."""
    phase_step = rng.uniform(0.6, 1.8)
    amplitude = rng.uniform(0.1, 0.35)
    phase_lag = rng.uniform(0.3, 1.8)
    if rng.random() < 0.65:
        roll, yaw = rng.normal(0, 70), rng.normal(0, 45)
        pose = pose.replace(roll=roll, pitch=rng.uniform(35, 95), yaw=yaw, thumb=0.2, spread=0.7)
    phases = np.arange(rng.integers(12, 45))[:, None] * phase_step + np.arange(4) * phase_lag
    palm_angles = rng.normal(0, 8, 3)
    palm_offset = rng.normal(0, [0.005, 0.008, 0.04])
    keyframe_poses = []
    for finger_values in np.sin(phases):
        _, middle_value, _, _ = finger_values
        curled_pose = pose.replace(curls=0.1 + amplitude * (1 + finger_values))
        keyframe_poses.append(
            curled_pose.rotate(*palm_angles * middle_value).translate(*palm_offset * middle_value)
        )
    return keyframe_poses[0], [(0.07, keyframe_pose) for keyframe_pose in keyframe_poses]


def _sample_unlabelled_pose(pose: Pose, rng: Generator) -> _Animation:
    """Sample pointing sideways or at the camera, horns, the little finger, or an open palm."""
    curls = [ONE_FINGER_POSE.curls, (0, 1, 1, 0), (1, 1, 1, 0), (0, 0, 0, 0)][rng.integers(4)]
    pose = OPEN_POSE.replace(curls=curls, thumb=rng.uniform(0, 1 if any(curls) else 0.5))
    pose = pose.rotate(*rng.normal(0, 12, 3))
    if curls == ONE_FINGER_POSE.curls:
        roll = rng.choice([-1, 1]) * rng.uniform(60, 110)
        pose = (
            pose.rotate(roll, rng.uniform(0, 90)) if rng.random() < 0.6 else pose.replace(pitch=85)
        )
    return pose, [(rng.uniform(0.6, 2.5), pose)]


def _sample_clap(pose: Pose, rng: Generator) -> _Animation:
    """Sample one hand of a clap: edge-on and slanted, it stops abruptly at the other hand."""
    together = OPEN_POSE.replace(
        curls=(rng.uniform(0.05, 0.35),) * 4,
        spread=rng.uniform(0, 0.3),
        roll=rng.uniform(-15, 45),
        pitch=rng.uniform(15, 80),
        yaw=rng.normal(-90, 18),
    )
    period, distance = rng.uniform(0.22, 0.6), rng.uniform(0.03, 0.2)
    keyframes = []
    for _ in range(rng.integers(3, 9)):
        offset = distance * rng.normal([-1, -0.2, 0], 0.15)
        apart = together.translate(*offset).rotate(roll=-rng.uniform(0, 25))
        keyframes += [(0.5 * period, apart), (0.3 * period, together), (0.2 * period, together)]
    return (together if rng.random() < 0.5 else keyframes[0][1]), keyframes


def _sample_fist_raise(pose: Pose, rng: Generator) -> _Animation:
    fist = FIST_POSE.rotate(*rng.normal(0, 20, 3)).replace(thumb=rng.uniform(0.6, 1))
    raised_fist = fist.translate(x=rng.normal(0, 0.06), y=-rng.uniform(0.05, 0.2))
    return fist, [(rng.uniform(0.25, 0.8), raised_fist), (rng.uniform(0.1, 1.2), raised_fist)]
