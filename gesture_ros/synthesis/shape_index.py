"""Projects scripted hand shapes onto recorded ones, to give them a real tracker's artifacts.

Without this, a network separates scripted gestures from recorded negatives by appearance alone.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import JOINT_COUNT, compute_palm_centre, compute_palm_length
from gesture_ros.synthesis.motion import Motion

_FRAME_STRIDE = 9
_SEARCH_WINDOW_SIZE = 30_000
_KEYFRAME_STEP_PALMS = 0.22
_MAX_KEYFRAME_INTERVALS = 24
_MAX_MATCH_DISTANCE_PALMS = 0.24
# Tracked depth is less reliable than x and y. The wrist and fingertips are most informative.
_FEATURE_WEIGHTS = np.where(np.arange(JOINT_COUNT) % 4 == 0, 1.4, 0.8)[:, None] * (1, 1, 0.5)


class HandShapeIndex:
    """A nearest-neighbour index of recorded hand shapes and their mirrors, in palm lengths."""

    def __init__(self, motions: Iterable[Motion]) -> None:
        joints = [motion.joints[motion.tracked][::_FRAME_STRIDE] for motion in motions]
        shapes = _normalize_shapes(np.concatenate(joints))
        shapes = np.concatenate([shapes, shapes * (-1, 1, 1)])
        self._shapes = np.random.default_rng(0).permutation(shapes).astype(np.float32)
        self._features = _compute_features(self._shapes)
        self._half_squared_norms = (self._features * self._features).sum(axis=1) / 2

    def project_motion(self, motion: Motion, rng: Generator) -> Motion:
        """Move keyframes to their nearest recorded shapes. Distant matches get less weight."""
        shapes = _normalize_shapes(motion.joints)
        features = _compute_features(shapes)
        progress = np.cumsum(_compute_rms(np.diff(features, axis=0, prepend=features[:1])) + 1e-6)
        interval_count = min(int(progress[-1] / _KEYFRAME_STEP_PALMS) + 1, _MAX_KEYFRAME_INTERVALS)
        keyframes = np.unique(
            np.searchsorted(progress, np.linspace(progress[0], progress[-1], interval_count + 1))
        )

        start = int(rng.integers(max(len(self._features) - _SEARCH_WINDOW_SIZE, 1)))
        window = slice(start, start + _SEARCH_WINDOW_SIZE)
        scores = features[keyframes] @ self._features[window].T - self._half_squared_norms[window]
        nearest = start + scores.argmax(axis=1)
        distances = _compute_rms(self._features[nearest] - features[keyframes])
        weights = np.minimum(_MAX_MATCH_DISTANCE_PALMS / distances, 1) ** 3

        keyframe_offsets = (self._shapes[nearest] - shapes[keyframes]) * weights[:, None, None]
        indices = np.interp(progress, progress[keyframes], np.arange(len(keyframes)))
        offsets = Motion.from_joints(keyframe_offsets).sample_frames(indices).joints
        return replace(
            motion, joints=motion.joints + offsets * compute_palm_length(motion.joints[0])
        )


def _normalize_shapes(joints: Array) -> Array:
    return np.asarray(
        (joints - compute_palm_centre(joints)[:, None]) / compute_palm_length(joints)[:, None, None]
    )


def _compute_features(shapes: Array) -> Array:
    return np.asarray((shapes * _FEATURE_WEIGHTS).reshape(len(shapes), -1), np.float32)


def _compute_rms(differences: Array) -> Array:
    return np.asarray(np.sqrt((differences * differences).sum(axis=1) / JOINT_COUNT) + 1e-6)
