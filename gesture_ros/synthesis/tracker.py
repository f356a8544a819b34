"""A noise model of a hand landmark tracker on a colour camera."""

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import (
    INDEX_MCP,
    JOINT_COUNT,
    LITTLE_MCP,
    MIDDLE_MCP,
    RING_MCP,
    WRIST,
    Z,
    compute_palm_centre,
    compute_palm_length,
)
from gesture_ros.synthesis.motion import FPS, Motion, sample_smooth_noise
from gesture_ros.synthesis.sensor import project_visible_landmarks

_CAMERA_RATES = (10, 12, 15, 20, 24, 30)
_RATE_PROBABILITIES = (0.1, 0.12, 0.2, 0.1, 0.08, 0.4)


def sample_camera_frames(motion: Motion, rng: Generator) -> Array:
    """Return the fractional frame indices of `motion` at which a random webcam captures."""
    step = FPS / rng.choice(_CAMERA_RATES, p=_RATE_PROBABILITIES)
    last_frame = len(motion.joints) - 1
    frames = np.arange(0, last_frame, step)
    jitter = rng.uniform(-1, 1, len(frames)) * step * rng.choice([0, 0, 0.3])
    frames[1:] += jitter[1:]
    return np.asarray(frames.clip(0, last_frame))


def simulate_tracker(motion: Motion, frames: Array, camera: Intrinsics, rng: Generator) -> Array:
    """Return landmarks at `frames` with jitter, depth error, dropouts and outliers."""

    def sample_noise(shape: tuple[int, ...], interval: float) -> Array:
        noise = sample_smooth_noise(rng, len(motion.joints), shape, interval)
        return np.asarray(noise.take(frames.round().astype(int), axis=0))

    captured = motion.sample_frames(frames)
    # A tracker on depth can detect a hand that the recording's colour tracker lost.
    is_detected = captured.tracked | (sample_noise((), interval=1.0) > rng.uniform(0, 4))
    is_detected &= sample_noise((), interval=rng.uniform(0.07, 0.3)) < rng.uniform(1.1, 4)
    landmarks = project_visible_landmarks(captured, camera, is_detected)
    sizes = compute_palm_length(landmarks)[:, None, None]
    steps = np.linalg.norm(np.diff(captured.joints, axis=0, prepend=captured.joints[:1]), axis=-1)
    speeds = steps.mean(axis=1) * FPS / np.gradient(frames).clip(0.5)

    jitter_std = rng.uniform(0.02, 0.17) ** 2 * (1 + rng.uniform(0, 3) * speeds.clip(0, 1.5))
    is_outlier = rng.random(len(frames)) < rng.uniform(-0.03, 0.04)
    jitter_std[is_outlier] += 0.15
    jitter = rng.standard_normal(landmarks.shape) * jitter_std[:, None, None]
    landmarks += jitter * sizes * (1, 1, 1.5)
    landmarks += (
        sample_noise((JOINT_COUNT, 3), interval=0.3) * sizes * max(rng.uniform(-0.01, 0.035), 0)
    )
    landmarks[..., Z] *= rng.uniform(0.58, 1.15) * (1 + 0.07 * sample_noise((1,), interval=0.4))
    landmarks = _add_scale_error(landmarks, captured.joints, sample_noise((), interval=0.15), rng)
    if rng.random() < 0.25:
        _collapse_random_fingers(landmarks, rng)
    if rng.random() < 0.35:
        landmarks = _drop_blurred_frames(landmarks, speeds, rng)
    return landmarks


def _add_scale_error(landmarks: Array, joints: Array, noise: Array, rng: Generator) -> Array:
    """Shrink a hand that points at the camera, by a factor that varies with `noise`."""
    axes = joints[:, MIDDLE_MCP] - joints[:, WRIST]
    foreshortening = axes[:, Z] ** 2 / (axes * axes).sum(axis=1)
    scales = np.exp(foreshortening * rng.uniform(0, 1) ** 2 * (0.15 * noise - 0.25))
    centers = compute_palm_centre(landmarks)[:, None] * (1, 1, 0)
    return np.asarray(centers + (landmarks - centers) * scales[:, None, None])


def _collapse_random_fingers(landmarks: Array, rng: Generator) -> None:
    """Fold single fingers in `landmarks` in place, for one or two frames each."""
    for start in np.flatnonzero(rng.random(len(landmarks)) < rng.uniform(0, 0.02)):
        frames = slice(start, start + rng.integers(1, 3))
        knuckle = rng.choice([INDEX_MCP, INDEX_MCP, MIDDLE_MCP, RING_MCP, LITTLE_MCP])
        finger = slice(knuckle + 1, knuckle + 4)
        base = landmarks[frames, knuckle, None]
        scales = np.array([0.7, 0.25, rng.uniform(-0.2, 0.2)])[:, None]
        landmarks[frames, finger] = base + (landmarks[frames, finger] - base) * scales


def _drop_blurred_frames(landmarks: Array, speeds: Array, rng: Generator) -> Array:
    """Drop detections at high speed, and sometimes the frame after, as motion blur does."""
    is_lost = speeds > rng.uniform(0.35, 1.5) * np.exp(rng.normal(0, 0.35, len(speeds)))
    is_lost[1:] |= is_lost[:-1] & (rng.random(len(speeds) - 1) < 0.4)
    return np.where(is_lost[:, None, None], np.nan, landmarks)
