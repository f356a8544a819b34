"""Random instances of the gestures without net translation: poses, waves, circles and clicks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import MIDDLE_TIP, WRIST, X, Y
from gesture_ros.packs.labels import HELD_POSES
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import PoseColumn, compute_joints
from gesture_ros.synthesis.motion import FPS, Motion, animate_poses, apply_smoothstep
from gesture_ros.synthesis.pose_sampling import (
    HandShapes,
    sample_finger_pair_pose,
    sample_open_pose,
    sample_recorded_shape,
)
from gesture_ros.synthesis.scripts import FIST_POSE, ONE_FINGER_POSE, SPREAD_POSE, STATIC_POSES


def _sample_oscillation(seconds: float, period: float, rng: Generator) -> tuple[Array, Array]:
    """Return the phase and amplitude per frame, with random modulation and a fade at both ends."""
    times = np.arange(round(seconds * FPS) + 1) / FPS
    knot_times = np.linspace(0, seconds, 5)
    speed = np.interp(times, knot_times, np.exp(rng.normal(0, 0.13, 5)))
    amplitude = np.interp(times, knot_times, np.exp(rng.normal(0, 0.18, 5)))
    amplitude *= apply_smoothstep(
        np.minimum(np.minimum(times, seconds - times) / rng.uniform(0.02, 0.2), 1)
    )
    return rng.uniform(0, 7) + np.cumsum(speed) * 2 * np.pi / period / FPS, amplitude


def _sample_wave(shapes: HandShapes, rng: Generator) -> Motion:
    # Slow waves are rare, but are oversampled because they are hard to separate from swipes.
    period = rng.uniform(0.9, 1.9) if rng.random() < 0.55 else rng.uniform(0.24, 0.9)
    seconds = max(period * rng.uniform(1.3, 2.3), rng.uniform(1.1, 3.5))
    phase, amplitude = _sample_oscillation(seconds, period, rng)
    pose = sample_open_pose(rng).replace(spread=rng.uniform(0, 1), thumb=rng.uniform(0, 0.45))
    vectors = np.tile(pose.rotate(*rng.normal(0, [15, 10, 22])).to_vector(), (len(phase), 1))
    roll, distance = rng.uniform(0, 1, 2) ** (1.5, 1.1) * (35, 0.14) * min(period / 0.7, 1)
    roll = max(roll, 5 + 5 * period - 150 * distance)
    vectors[:, PoseColumn.ROLL] += roll * amplitude * np.sin(phase + rng.normal(0, 0.4))
    vectors[:, PoseColumn.YAW] += rng.normal(0, 16) * amplitude * np.sin(phase)
    vectors[:, PoseColumn.X] += distance * amplitude * np.sin(phase)
    vectors[:, PoseColumn.Y] += 0.2 * distance * np.sin(phase) ** 2
    return Motion.from_joints(compute_joints(vectors, sample_recorded_shape(shapes, "palm", rng)))


def _sample_circles(direction_sign: int, shapes: HandShapes, rng: Generator) -> Motion:
    period = rng.uniform(0.35, 1.2)
    is_pair = rng.random() < 0.5
    seconds = max(period * rng.uniform(1.4, 3), rng.uniform(1, 3))
    phase, amplitude = _sample_oscillation(seconds, period, rng)
    pose = sample_finger_pair_pose(rng) if is_pair else ONE_FINGER_POSE
    pose = pose.rotate(roll=rng.normal(0, 12), pitch=rng.uniform(5, 65))
    x = -amplitude * np.sin(direction_sign * phase)
    y = -amplitude * np.cos(direction_sign * phase)
    cone_angle = rng.uniform(0, 30)
    radius = max(rng.uniform(0, 0.09) * period, 0.025 - cone_angle / 900)
    vectors = np.tile(pose.to_vector(), (len(phase), 1))
    vectors[:, PoseColumn.ROLL] += cone_angle * x
    vectors[:, PoseColumn.PITCH] += cone_angle * y
    finger_count = 2 if is_pair else 1
    vectors[:, PoseColumn.CURLS][:, :finger_count] += rng.uniform(0, 0.2) * (1 + y[:, None])
    vectors[:, PoseColumn.X] += radius * x * rng.uniform(0.75, 1.25)
    vectors[:, PoseColumn.Y] += radius * y * rng.uniform(0.75, 1.25)
    shape = None
    if cone_angle < 20:
        shape = sample_recorded_shape(shapes, "pair" if is_pair else "one_finger", rng)
    return Motion.from_joints(compute_joints(vectors, shape))


def _sample_beckon(shapes: HandShapes, rng: Generator) -> Motion:
    period = rng.uniform(0.4, 0.8)
    phase, amplitude = _sample_oscillation(period * rng.uniform(2, 4), period, rng)
    pose = sample_open_pose(rng).replace(
        yaw=rng.normal(175, 15), pitch=rng.uniform(20, 85), roll=rng.normal(0, 20)
    )
    flexion = amplitude * (1 - np.cos(phase)) / 2
    vectors = np.tile(pose.to_vector(), (len(phase), 1))
    vectors[:, PoseColumn.CURLS] += rng.uniform(0.4, 0.8) * flexion[:, None]
    vectors[:, PoseColumn.PITCH] -= rng.uniform(0, 30) * flexion
    return Motion.from_joints(compute_joints(vectors))


def _sample_click(shapes: HandShapes, rng: Generator) -> Motion:
    released = ONE_FINGER_POSE.rotate(
        roll=rng.normal(0, 12), pitch=rng.uniform(0, 45), yaw=rng.normal(0, 15)
    )
    pressed = released.replace(curls=(rng.uniform(0.25, 0.65), 1, 1, 1))
    pressed = pressed.rotate(pitch=rng.uniform(0, 35))
    pressed = pressed.translate(y=rng.uniform(0, 0.02), z=-rng.uniform(0, 0.04))
    durations = rng.uniform([0.05, 0.1, 0.12], [0.3, 0.3, 0.3])
    keyframes = zip(durations, (released, pressed, released), strict=True)
    return animate_poses(released, [*keyframes, (0.1, released)])


def _sample_open_hand(shapes: HandShapes, rng: Generator) -> Motion:
    angles = rng.normal(0, 12, 3)
    fist = FIST_POSE.rotate(*angles)
    open_pose = SPREAD_POSE.rotate(*angles + rng.normal(0, 6, 3))
    keyframes = [(rng.uniform(0.25, 0.6), fist), (rng.uniform(0.1, 0.35), open_pose)]
    return animate_poses(fist, [*keyframes, (0.35, open_pose)])


def _sample_close_twice(shapes: HandShapes, rng: Generator) -> Motion:
    open_pose = sample_open_pose(rng).rotate(*rng.normal(0, 12, 3))
    seconds = rng.uniform(0.15, 0.35)
    fist = open_pose.replace(curls=(rng.uniform(0.65, 1),) * 4, thumb=rng.uniform(0.5, 1))
    keyframes = [(seconds, pose) for pose in (fist, open_pose, fist)]
    keyframes.append((seconds, open_pose) if rng.random() < 0.5 else (0.15, fist))
    return animate_poses(open_pose, keyframes)


def _sample_static_pose(label: str, shapes: HandShapes, rng: Generator) -> Motion:
    angles = rng.normal(0, [12, 12, 18])
    if label.startswith("thumb"):
        # Pitch rotates the fist about the thumb, which stays vertical, so it varies more.
        angles = rng.normal(0, [12, 40, 10])
    pose = STATIC_POSES[label].rotate(*angles)
    curls = pose.curls + rng.normal(0, 0.06, 4)
    curls[np.array(pose.curls) > 0.9] -= 0.1
    pose = pose.replace(curls=curls.clip(0, 1), spread=pose.spread * rng.uniform(0.4, 1.2))
    return animate_poses(pose, [(rng.uniform(1, 2.5), pose)])


_SAMPLERS: dict[str, Callable[[HandShapes, Generator], Motion]] = {
    "shake_hand": _sample_wave,
    "rotate_cw": partial(_sample_circles, 1),
    "rotate_ccw": partial(_sample_circles, -1),
    "beckon": _sample_beckon,
    "click": _sample_click,
    "open_hand": _sample_open_hand,
    "close_twice": _sample_close_twice,
    **{label: partial(_sample_static_pose, label) for label in HELD_POSES},
}


def is_stroke_label(label: str) -> bool:
    """Return whether `label` is a swipe or a push rather than a stationary gesture."""
    return label not in _SAMPLERS


def sample_stationary_gesture(label: str, shapes: HandShapes, rng: Generator) -> Motion:
    motion = _SAMPLERS[label](shapes, rng)
    start = _find_wave_start(motion) if label == "shake_hand" else 0
    return replace(motion.recenter(), spans=(Span(start, motion.duration, label),))


def _find_wave_start(wave: Motion) -> float:
    """Return the time 0.6 s before the second reversal, since one swing could be a swipe."""
    reversal_frames = np.flatnonzero(np.diff(np.sign(np.diff(wave.joints[:, MIDDLE_TIP, X]))))
    if not len(reversal_frames):
        return 0.0
    return float(max(reversal_frames[min(1, len(reversal_frames) - 1)] / FPS - 0.6, 0))


def sample_raised_palm(shapes: HandShapes, rng: Generator) -> Motion:
    """Sample an open hand that rises, holds and lowers: a negative sample for vertical strokes."""
    pose = sample_open_pose(rng).rotate(*rng.normal(0, 12, 3))
    start_pose, end_pose = (
        pose.translate(*rng.normal([0, 0.16, 0.04], [0.04, 0.04, 0.03])).rotate(
            pitch=rng.uniform(10, 70)
        )
        for _ in range(2)
    )
    rise_seconds, hold_seconds, fall_seconds = rng.uniform([0.25, 0.5, 0.25], [0.6, 2.2, 0.6])
    shifted_pose = pose.translate(*rng.normal(0, [0.007, 0.007, 0.03]))
    shift_fraction = rng.uniform(0.3, 0.8)
    keyframes = [
        (rise_seconds, pose),
        (hold_seconds * shift_fraction, pose),
        (0.4, shifted_pose),
        (hold_seconds * (1 - shift_fraction), shifted_pose),
        (fall_seconds, end_pose),
    ]
    motion = animate_poses(start_pose, keyframes, sample_recorded_shape(shapes, "palm", rng))
    wrist_y = motion.joints[:, WRIST, Y]
    tracked = wrist_y < rng.uniform(0.01, 0.7) * wrist_y[[0, -1]].min()
    return replace(motion, tracked=tracked).recenter()
