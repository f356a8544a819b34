"""Whole-arm motion of a standing person: gestures and negative actions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import X, Y, Z
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import compute_joints
from gesture_ros.synthesis.motion import FPS, Motion, sample_smooth_noise
from gesture_ros.synthesis.scripts import FIST_POSE, OPEN_POSE, RELAXED_POSE, SETTLING_SECONDS

# The seconds that it takes to reach a wrist position, given in metres from the right shoulder.
_Waypoint = tuple[float, tuple[float, float, float]]

_HALF_SHOULDER_WIDTH = 0.19
_BONE_LENGTH = 0.285
_REST_POSITION = (-0.06, 0.55, -0.05)


@dataclass(frozen=True)
class ArmMotion:
    """The right hand and arm per frame. Where `is_two_handed`, the left arm mirrors them."""

    hand: Motion
    elbows: Array
    shoulders: Array
    is_two_handed: Array


@dataclass(frozen=True)
class _Action:
    waypoints: list[_Waypoint]
    label: str = ""
    # The indices of the waypoints at which the gesture starts and ends.
    span_indices: tuple[int, int] = (0, -1)
    is_two_handed: bool = False


def _sample_swipe(x_sign: int, rng: Generator) -> _Action:
    height, seconds = rng.uniform(-0.12, 0.2), rng.uniform(0.3, 0.8)
    outer = (rng.uniform(-0.5, -0.08), height + rng.uniform(-0.05, 0.3), rng.uniform(-0.35, -0.12))
    inner = (rng.uniform(0.25, 0.48), height + rng.normal(0.03, 0.05), rng.uniform(-0.35, -0.2))
    middle = ((outer[X] + inner[X]) / 2, height - rng.uniform(0, 0.12), rng.uniform(-0.5, -0.33))
    start, end = (outer, inner) if x_sign > 0 else (inner, outer)
    waypoints = [(rng.uniform(0.3, 0.7), start)]
    # Most people do not pause between raising the arm and swiping.
    pause_seconds = rng.uniform(0.05, 0.3)
    if rng.random() < 0.3:
        waypoints.append((pause_seconds, start))
    waypoints += [(seconds / 2, middle), (seconds / 2, end), (rng.uniform(0.02, 0.3), end)]
    return _Action(waypoints, "swipe_left" if x_sign > 0 else "swipe_right", span_indices=(-4, -2))


def _sample_wave(rng: Generator) -> _Action:
    x, y, z = rng.uniform([-0.25, -0.28, -0.4], [0.2, 0.1, -0.18])
    amplitude = rng.uniform(0.04, 0.15) * rng.choice([-1, 1])
    seconds = rng.uniform(0.13, 0.4)
    endpoints = ((x + amplitude, y, z), (x - amplitude, y, z))
    swings = [(seconds, endpoints[index % 2]) for index in range(rng.integers(4, 8))]
    return _Action([(rng.uniform(0.3, 0.6), endpoints[1]), *swings], "shake_hand")


def _sample_oscillation(rng: Generator) -> _Action:
    offsets = {
        "clap": (-0.2, 0, 0),
        "box": (0.05, 0, -0.33),
        "knock": (0, 0, -0.12),
        "dribble": (0, 0.2, -0.05),
    }
    activity = list(offsets)[rng.integers(len(offsets))]
    height, seconds = rng.uniform(-0.12, 0.2), rng.uniform(0.12, 0.35)
    start = (
        (0.16, height, -0.33) if activity == "clap" else (rng.uniform(-0.05, 0.18), height, -0.2)
    )
    x, y, z = np.add(start, np.multiply(offsets[activity], rng.uniform(0.4, 1.2)))
    swings = [
        (seconds, (x, y, z) if index % 2 else start) for index in range(1, rng.integers(3, 9))
    ]
    waypoints = [(rng.uniform(0.35, 0.7), start), *swings]
    return _Action(waypoints, is_two_handed=activity in ("clap", "box"))


def _sample_reach(rng: Generator) -> _Action:
    """Sample a reach to one position, as in lifting, catching or touching the face."""
    x, y, z = rng.uniform([-0.45, -0.5, -0.5], [0.38, 0.4, -0.1])
    waypoints = [(rng.uniform(0.3, 0.9), (x, y, z)), (rng.uniform(0.05, 1.2), (x, y, z))]
    return _Action(waypoints, is_two_handed=rng.random() < 0.4)


def _sample_throw(rng: Generator) -> _Action:
    """Sample an overhand throw or a low racket swing."""
    is_overhand = rng.random() < 0.6
    start = rng.normal((-0.12, -0.3, -0.05) if is_overhand else (-0.42, 0.35, 0.05), 0.06)
    middle = rng.normal((0, -0.2, -0.45) if is_overhand else (-0.1, 0.3, -0.45), 0.06)
    end = rng.normal((0.1, 0.2, -0.45) if is_overhand else (0.3, -0.05, -0.25), 0.1)
    durations = rng.uniform([0.4, 0.12, 0.12], [0.8, 0.35, 0.35])
    waypoints = [
        (float(seconds), (x, y, z))
        for seconds, (x, y, z) in zip(durations, (start, middle, end), strict=True)
    ]
    return _Action(waypoints, is_two_handed=is_overhand and rng.random() < 0.3)


def _sample_walk(rng: Generator) -> _Action:
    amplitude = rng.uniform(0.08, 0.28)
    forward = (-0.03, 0.5 - amplitude, -1.3 * amplitude)
    backward = (-0.03, 0.5, 0.3 * amplitude)
    return _Action([(0.5, forward), (0.5, backward)] * 2)


_GESTURE_SAMPLERS: tuple[Callable[[Generator], _Action], ...] = (
    partial(_sample_swipe, 1),
    partial(_sample_swipe, -1),
    _sample_wave,
)
_NEGATIVE_SAMPLERS = (
    *[_sample_oscillation] * 2,
    *[_sample_reach] * 2,
    *[_sample_throw] * 2,
    _sample_walk,
)


def sample_arm_motion(
    min_seconds: float, distance: float, gesture_probability: float, rng: Generator
) -> ArmMotion:
    """Sample the actions of a person `distance` metres away, with shoulders at camera height."""
    waypoints: list[_Waypoint] = [(0, _REST_POSITION), (rng.uniform(0.2, 1), _REST_POSITION)]
    spans = []
    two_handed_intervals = []
    while (elapsed := sum(seconds for seconds, _ in waypoints)) < min_seconds:
        samplers = _GESTURE_SAMPLERS if rng.random() < gesture_probability else _NEGATIVE_SAMPLERS
        action = samplers[rng.integers(len(samplers))](rng)
        arrival_times = elapsed + np.cumsum([seconds for seconds, _ in action.waypoints])
        if action.label:
            start, end = arrival_times[list(action.span_indices)].tolist()
            if action.label.startswith("swipe"):
                end += SETTLING_SECONDS
            spans.append(Span(start, end, action.label))
        return_seconds, rest_seconds = rng.uniform(0.4, 0.8), rng.uniform(0.2, 1.2)
        waypoints += [
            *action.waypoints,
            (return_seconds, _REST_POSITION),
            (rest_seconds, _REST_POSITION),
        ]
        if action.is_two_handed:
            two_handed_intervals.append((elapsed, arrival_times[-1] + return_seconds))

    durations, positions = zip(*waypoints, strict=True)
    knot_times = np.cumsum(durations)
    times = np.arange(0, knot_times[-1], 1 / FPS)
    wrists = PchipInterpolator(knot_times, positions)(times) * rng.uniform(0.9, 1.08)
    # The elbow bends while the arm rises, so the hand passes in front of the body.
    wrists[:, Z] -= 0.12 * np.exp(-(((wrists[:, Y] - 0.3) / 0.12) ** 2))
    wrists += sample_smooth_noise(rng, len(times), (3,), interval=0.4) * 0.008
    elbows = _solve_elbows(wrists, rng)
    shoulders = np.array([-_HALF_SHOULDER_WIDTH, 0, distance]) + 0.08 * wrists * (1, 0.3, 1)
    shoulders += sample_smooth_noise(rng, len(times), (3,), interval=1.5) * rng.uniform(0.002, 0.02)
    joints = _orient_hands(wrists - elbows, rng) + (shoulders + wrists)[:, None]
    is_two_handed = np.array(
        [any(start <= time <= end for start, end in two_handed_intervals) for time in times]
    )
    hand = Motion(joints, tracked=wrists[:, Y] < rng.uniform(0.2, 0.6), spans=tuple(spans))
    return ArmMotion(hand, shoulders + elbows, shoulders, is_two_handed)


def _solve_elbows(wrists: Array, rng: Generator) -> Array:
    """Solve two-bone inverse kinematics, with the elbow pointing down and outward."""
    distances = np.linalg.norm(wrists, axis=1, keepdims=True)
    pole = np.array([-rng.uniform(0.2, 0.8), 1, 0.3])
    normals = pole - wrists * (wrists @ pole)[:, None] / distances**2
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 0.05
    offsets = np.sqrt(np.maximum(_BONE_LENGTH**2 - distances**2 / 4, 0))
    return np.asarray(wrists / 2 + normals * offsets)


def _orient_hands(forearms: Array, rng: Generator) -> Array:
    """Return the joints of a hand aligned with each forearm vector, tilted slightly upward."""
    pose = (OPEN_POSE, OPEN_POSE, OPEN_POSE, RELAXED_POSE, FIST_POSE)[rng.integers(5)]
    pose = pose.replace(pitch=0, yaw=rng.uniform(-80, 10), spread=rng.uniform(0, 0.6))
    directions = forearms / np.linalg.norm(forearms, axis=1, keepdims=True)
    directions = directions + (0, -rng.uniform(-0.1, 0.4), -0.1)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    axes = np.cross((0, -1, 0), directions)
    scales = np.arccos(-directions[:, Y, None]) / (
        np.linalg.norm(axes, axis=1, keepdims=True) + 1e-6
    )
    rotations = Rotation.from_rotvec(axes * scales).as_matrix()
    return np.asarray(compute_joints(pose.to_vector()[None]) @ rotations.transpose(0, 2, 1))
