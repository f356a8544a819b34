"""Hand motion in metres, with functions to resample, transform and concatenate it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import (
    PALM_LENGTH_METRES,
    WRIST,
    X,
    Y,
    Z,
    compute_palm_centre,
    compute_palm_length,
    landmarks_to_rays,
)
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import Pose, compute_joints

FPS = 30
# The position of a driver's gesturing hand, for a camera at the center of the dashboard.
DEFAULT_HAND_POSITION = np.array([0.0, 0.02, 0.45])

# The seconds that it takes to reach a pose, and that pose.
Keyframe = tuple[float, Pose]


@dataclass(frozen=True)
class Motion:
    """Joints at `FPS`. `tracked` marks the frames in which a tracker would detect the hand."""

    joints: Array
    tracked: Array
    spans: tuple[Span, ...] = ()

    @classmethod
    def from_joints(cls, joints: Array, tracked: bool = True) -> Motion:
        return cls(joints, np.full(len(joints), tracked))

    @property
    def duration(self) -> float:
        """The duration in seconds."""
        return len(self.joints) / FPS

    def sample_frames(self, frames: Array) -> Motion:
        """Interpolate linearly at the fractional indices `frames`. The spans are dropped."""
        lower = np.clip(frames.astype(int), 0, len(self.joints) - 1)
        upper = np.minimum(lower + 1, len(self.joints) - 1)
        weights = (frames - lower)[:, None, None]
        joints = self.joints[lower] * (1 - weights) + self.joints[upper] * weights
        return Motion(joints, self.tracked[np.where(frames - lower < 0.5, lower, upper)])

    def hold_frame(self, frame: int, seconds: float) -> Motion:
        return self.sample_frames(
            np.full(round(seconds * FPS) + 1, float(frame % len(self.joints)))
        )

    def slice_frames(self, start: int, frame_count: int) -> Motion:
        frames = slice(start, start + frame_count)
        return Motion(self.joints[frames], self.tracked[frames])

    def retime(self, speed: float, time_warp: float = 0.0) -> Motion:
        """Resample at `speed`. `time_warp` speeds up the first half and slows down the second."""
        last_frame = len(self.joints) - 1
        progress = np.linspace(0, 1, max(round(last_frame / speed), 1) + 1)
        frames = (progress + time_warp * np.sin(np.pi * progress) / np.pi) * last_frame

        def map_time(seconds: float) -> float:
            return float(np.interp(seconds * FPS, frames, np.arange(len(frames)))) / FPS

        spans = tuple(
            Span(map_time(span.start), map_time(span.end), span.label) for span in self.spans
        )
        return replace(self.sample_frames(frames), spans=spans)

    def rotate(self, matrix: Array, pivot: Array = DEFAULT_HAND_POSITION) -> Motion:
        return replace(self, joints=(self.joints - pivot) @ matrix.T + pivot)

    def translate(self, offset: Array) -> Motion:
        return replace(self, joints=self.joints + offset)

    def scale_relative_depth(self, factor: float) -> Motion:
        """Scale each joint's depth relative to the palm by `factor`, keeping its projection."""
        z = self.joints[..., Z, None]
        palm_z = compute_palm_centre(self.joints)[:, None, Z, None]
        return replace(self, joints=self.joints * (palm_z + (z - palm_z) * factor) / z)

    def zoom_to_default_position(self) -> Motion:
        """Move to the default hand position so that the image only pans and zooms.

        A translation would turn the noise of the estimated distance into lateral motion.
        """
        centers = compute_palm_centre(self.joints)
        x, y, z = np.median(centers[self.tracked], axis=0)
        distances = centers[:, [Z]]
        new_centers = np.hstack(
            [
                centers[:, :Z] - distances * (x / z, y / z) + DEFAULT_HAND_POSITION[:Z],
                distances * DEFAULT_HAND_POSITION[Z] / z,
            ]
        )
        return self.translate((new_centers - centers)[:, None])

    def recenter(self) -> Motion:
        """Translate the median palm position to the default hand position."""
        return self.translate(
            DEFAULT_HAND_POSITION - np.median(compute_palm_centre(self.joints), axis=0)
        )


def apply_smoothstep(fraction: Array) -> Array:
    return np.asarray(fraction * fraction * (3 - 2 * fraction))


def animate_poses(
    start_pose: Pose, keyframes: Sequence[Keyframe], shape: Array | None = None
) -> Motion:
    """Interpolate from `start_pose` through `keyframes`. `shape` overrides the hand shape."""
    vectors = [start_pose.to_vector()[None]]
    for seconds, pose in keyframes:
        weights = apply_smoothstep(np.linspace(0, 1, max(round(seconds * FPS), 1) + 1)[1:, None])
        vectors.append(vectors[-1][-1] * (1 - weights) + pose.to_vector() * weights)
    return Motion.from_joints(compute_joints(np.concatenate(vectors), shape))


def concatenate_motions(motions: Sequence[Motion]) -> Motion:
    start_times = np.cumsum([0, *(motion.duration for motion in motions)])
    spans = tuple(
        Span(span.start + float(start_time), span.end + float(start_time), span.label)
        for motion, start_time in zip(motions, start_times, strict=False)
        for span in motion.spans
    )
    joints = np.concatenate([motion.joints for motion in motions])
    return Motion(joints, np.concatenate([motion.tracked for motion in motions]), spans)


def make_transition(
    before: Motion, after: Motion, speed: float, tracked_fraction: float = 1.0
) -> Motion:
    """Interpolate from the end of `before` to the start of `after`, at about `speed` m/s.

    If only one end is tracked, so is the `tracked_fraction` of the transition next to that end.
    """
    start, end = before.joints[-1], after.joints[0]
    max_distance = float(np.linalg.norm(end - start, axis=-1).max())
    frame_count = round(FPS * min(0.08 + max_distance / speed, 1.2))
    progress = np.linspace(0, 1, frame_count + 2)[1:-1]
    weights = apply_smoothstep(progress)[:, None, None]
    joints = start * (1 - weights) + end * weights
    # Linear interpolation between two orientations shrinks the hand, so its size is restored.
    centers = compute_palm_centre(joints)[:, None]
    target_sizes = compute_palm_length(start) * (1 - weights) + compute_palm_length(end) * weights
    scales = np.minimum(target_sizes / compute_palm_length(joints)[:, None, None], 1.6)
    joints = centers + (joints - centers) * scales
    is_start_tracked, is_end_tracked = before.tracked[-1], after.tracked[0]
    tracked = is_start_tracked & (progress < tracked_fraction)
    tracked |= is_end_tracked & (1 - progress < tracked_fraction)
    return Motion(joints, tracked | (is_start_tracked & is_end_tracked))


def sample_smooth_noise(
    rng: Generator, frame_count: int, shape: tuple[int, ...], interval: float
) -> Array:
    """Interpolate standard normal samples that are `interval` seconds apart."""
    positions = np.arange(frame_count) / (interval * FPS)
    knots = rng.standard_normal((int(positions[-1]) + 2, *shape))
    lower = positions.astype(int)
    weights = apply_smoothstep(positions - lower).reshape(-1, *[1] * len(shape))
    return np.asarray(knots[lower] * (1 - weights) + knots[lower + 1] * weights)


def get_detection_mask(landmarks: Array) -> Array:
    """Return True for each frame of `landmarks` that contains a hand."""
    return np.asarray(~np.isnan(landmarks[:, WRIST, X]))


def lift_landmarks(landmarks: Array, camera: Intrinsics) -> Motion:
    """Convert landmarks to metric joints, with depth from apparent size. Gaps are interpolated."""
    tracked = get_detection_mask(landmarks)
    detected_frames = np.flatnonzero(tracked)
    rays = landmarks_to_rays(landmarks[detected_frames], camera)
    rays[..., Z] -= compute_palm_centre(rays)[:, Z, None]
    # The noise in apparent size far exceeds real motion in depth, so the distance is filtered.
    distances = np.pad(PALM_LENGTH_METRES / compute_palm_length(rays), 4, mode="edge")
    distances = np.median(np.lib.stride_tricks.sliding_window_view(distances, 5), axis=1)
    distances = np.convolve(distances, np.array([1, 2, 3, 2, 1]) / 9, mode="valid")
    z = distances[:, None] * (1 + rays[..., Z])
    detections = Motion.from_joints(np.stack([rays[..., X] * z, rays[..., Y] * z, z], axis=-1))
    indices = np.interp(np.arange(len(landmarks)), detected_frames, np.arange(len(detected_frames)))
    return Motion(detections.sample_frames(indices).joints, tracked)
