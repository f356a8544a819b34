"""Batches of augmented motion segments for the motion encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import JOINT_COUNT
from gesture_ros.core.track_columns import POSITION, ROW_JOINTS, ROW_POSITION
from gesture_ros.datasets.motion_samples import MotionSample
from gesture_ros.packs.motion import (
    RESAMPLED_FRAME_COUNT,
    compute_motion_progress,
    interpolate_rows,
)
from gesture_ros.training.augmentation import BatchAugmenter
from gesture_ros.training.recipe import AugmentationConfig

_AUGMENTATION = AugmentationConfig(rotate=16, tilt=22, stretch=0.2, flip=0.5, travel=0.4)
_MAX_TRIM_FRACTION = 0.33
_MAX_JITTER_PALMS = 0.035
_SPEED_KNOT_COUNT = 4


class MotionBatch(NamedTuple):
    rows: Tensor
    classes: Tensor
    is_mirrored: Tensor


class MotionSampler:
    """Concatenates all movements on one arc-length axis, so one interpolation samples a batch."""

    def __init__(self, movements: Sequence[MotionSample], class_names: Sequence[str]) -> None:
        arc_lengths = [compute_motion_progress(movement.rows) for movement in movements]
        self._lengths = np.array([arc_length[-1] for arc_length in arc_lengths])
        # Consecutive movements are separated by a gap of 1.
        self._starts = np.cumsum(self._lengths + 1) - self._lengths - 1
        self._row_positions = np.concatenate(
            [offsets + start for offsets, start in zip(arc_lengths, self._starts, strict=True)]
        )
        self._rows = np.concatenate([movement.rows for movement in movements])
        class_indices = {name: index for index, name in enumerate(class_names)}
        self._classes = torch.tensor([class_indices[movement.name] for movement in movements])

    def draw_batch(
        self, *, batch_size: int, frame_count: int, rng: np.random.Generator
    ) -> MotionBatch:
        indices = rng.integers(len(self._lengths), size=batch_size)
        fractions = _draw_arc_fractions(batch_size, frame_count, rng)
        positions = self._starts[indices, None] + fractions * self._lengths[indices, None]
        rows = torch.from_numpy(interpolate_rows(self._rows, self._row_positions, positions))

        augmenter = BatchAugmenter(_AUGMENTATION, batch_size, rng)
        clip_indices = np.arange(batch_size)
        joints = rows[..., ROW_JOINTS].reshape(batch_size, -1, 3)
        joints = augmenter.augment_frames("skeleton", joints, clip_indices)
        joints = joints.reshape(batch_size, frame_count, JOINT_COUNT, 3)
        # A constant offset per joint models hand proportions; the second term, tracker noise.
        scale_shape = (batch_size, 1, 1, 1)
        offsets = torch.randn(batch_size, 1, JOINT_COUNT, 3) * _MAX_JITTER_PALMS
        joints += offsets * torch.rand(scale_shape)
        joints += torch.randn(joints.shape) * _MAX_JITTER_PALMS * torch.rand(scale_shape) ** 2

        track = torch.cat([rows[..., ROW_POSITION], torch.ones(batch_size, frame_count, 1)], -1)
        track = augmenter.transform_track(track, clip_indices)
        return MotionBatch(
            rows=torch.cat([joints.flatten(2), track[..., POSITION]], -1),
            classes=self._classes[torch.from_numpy(indices)],
            is_mirrored=torch.from_numpy(augmenter.is_flipped),
        )


def _draw_arc_fractions(batch_size: int, frame_count: int, rng: np.random.Generator) -> Array:
    """Return the central `frame_count` of `RESAMPLED_FRAME_COUNT` trimmed,
    time-warped positions in [0, 1].
    """
    start_trim, end_trim = rng.uniform(-0.1, _MAX_TRIM_FRACTION, (2, batch_size, 1)).clip(0)
    knot_log_speeds = rng.normal(0, 0.3, (batch_size, _SPEED_KNOT_COUNT))
    knot_positions = np.linspace(0, _SPEED_KNOT_COUNT - 1, RESAMPLED_FRAME_COUNT)
    interpolation_matrix = np.stack(
        [
            np.interp(knot_positions, range(_SPEED_KNOT_COUNT), one_hot)
            for one_hot in np.eye(_SPEED_KNOT_COUNT)
        ]
    )
    times = np.cumsum(np.exp(knot_log_speeds @ interpolation_matrix), axis=1)
    fractions = (times - times[:, :1]) / (times[:, -1:] - times[:, :1])
    first_frame = (RESAMPLED_FRAME_COUNT - frame_count) // 2
    fractions = fractions[:, first_frame : first_frame + frame_count]
    return np.asarray(start_trim + fractions * (1 - end_trim - start_trim))
