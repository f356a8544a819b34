"""Draws a training sample from a cached clip: the whole clip, some windows, or one segment."""

import math
from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.feature_buffer import compute_sample_indices
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import JOINT_COUNT
from gesture_ros.datasets.clips import NO_POSE
from gesture_ros.datasets.examples import Example
from gesture_ros.datasets.targets import Targets, build_stream_targets, get_class_index
from gesture_ros.packs.labels import POSES
from gesture_ros.training.augmentation import sample_time_warp
from gesture_ros.training.pose_rules import UNKNOWN_POSE
from gesture_ros.training.recipe import AugmentationConfig
from gesture_ros.training.task import CachedClip, TrainingTask

NO_FRAME = -1
# Segment lengths in windows. The windows of one segment share its encoded frames.
_SEGMENT_WINDOWS = 2.5
_CAUSAL_SEGMENT_WINDOWS = 6


class Sample(NamedTuple):
    """The sequences drawn from one clip.

    `frames`, `joints` and `poses` have one element per distinct frame. An unknown skeleton is NaN.
    `frame_indices[sequence, tick]` indexes `frames`, and is `NO_FRAME` at a tick with no hand.
    `classes`, `is_strict_target` and `loss_mask` have the shape (sequences, network outputs).
    Where `is_strict_target` is false, `none` is also a correct prediction.
    """

    frames: Array
    joints: Array
    poses: Array
    frame_indices: Array
    track: Array
    classes: Array
    is_strict_target: Array
    loss_mask: Array


class ClipSampler:
    def __init__(self, task: TrainingTask, augmentation: AugmentationConfig) -> None:
        self._task = task
        self._augmentation = augmentation
        self._window_length = task.model_recipe.frame_count
        window_count = _CAUSAL_SEGMENT_WINDOWS if task.is_causal else _SEGMENT_WINDOWS
        self._segment_length = round(window_count * self._window_length)

    def count_samples(self, clip: CachedClip) -> int:
        """Return the number of samples that one epoch draws from `clip`."""
        if not self._task.is_stream:
            return 1
        segment_count = clip.tick_count / self._segment_length
        return max(round(segment_count), 1) if self._task.is_causal else math.ceil(segment_count)

    def draw_sample(self, clip: CachedClip, rng: np.random.Generator) -> Sample:
        example = Example.open(clip.path)
        if not self._task.is_stream:
            ticks, targets = self._draw_whole_clip(example, rng)
        elif self._task.is_causal:
            ticks, targets = self._draw_segment(example, rng)
        else:
            ticks, targets = self._draw_windows(example, rng)

        is_in_clip = (ticks >= 0) & (ticks < clip.tick_count)
        cache_indices = np.where(
            is_in_clip, example.frame_indices.take(ticks, mode="clip"), NO_FRAME
        )
        has_frame = cache_indices >= 0
        unique_indices, first_occurrences, inverse_indices = np.unique(
            cache_indices[has_frame], return_index=True, return_inverse=True
        )
        frame_indices = cache_indices.copy()
        frame_indices[has_frame] = inverse_indices

        frames = example.read_frames(unique_indices)
        frame_ticks = ticks[has_frame][first_occurrences]
        joints = self._load_joints(clip, frames, frame_ticks)
        poses = self._get_annotated_poses(example, frame_ticks)
        if len(frames) == 0:
            # The frame encoder needs at least one frame. No tick refers to this placeholder.
            frames = np.zeros((1, *frames.shape[1:]), frames.dtype)
            joints = np.full((1, JOINT_COUNT, 3), np.nan, np.float16)
            poses = np.full(1, UNKNOWN_POSE)
        track = example.track[ticks.clip(0, clip.tick_count - 1)]
        track[~has_frame] = 0
        return Sample(frames, joints, poses, frame_indices, track, *targets)

    def _load_joints(self, clip: CachedClip, frames: Array, ticks: Array) -> Array:
        if self._task.modality == "skeleton":
            return frames
        joints = np.full((len(frames), JOINT_COUNT, 3), np.nan, np.float16)
        if clip.joints_path is not None:
            skeleton = Example.open(clip.joints_path)
            cache_indices = skeleton.frame_indices.take(ticks, mode="clip")
            has_skeleton = cache_indices >= 0
            joints[has_skeleton] = skeleton.read_frames(cache_indices[has_skeleton])
        return joints

    def _get_annotated_poses(self, example: Example, ticks: Array) -> Array:
        poses = np.full(len(ticks), UNKNOWN_POSE)
        seconds = ticks / self._task.tick_rate
        for span in example.spans:
            is_in_span = (seconds >= span.start) & (seconds < span.end)
            if span.label == NO_POSE:
                poses[is_in_span] = POSES.index(NONE_LABEL)
            elif span.label in POSES and span.label != NONE_LABEL:
                poses[is_in_span] = POSES.index(span.label)
        return poses

    def _draw_whole_clip(self, example: Example, rng: np.random.Generator) -> tuple[Array, Targets]:
        """Return the ticks that resample the clip to one window, and the clip's class."""
        augmentation = self._augmentation
        tick_count = len(example.frame_indices)
        ticks = compute_sample_indices(tick_count, self._window_length)
        if augmentation.max_trim_fraction > 0 or augmentation.max_speed_change > 0:
            trims = rng.uniform(-0.3, 1, 2) * augmentation.max_trim_fraction * tick_count
            start_trim, end_trim = trims
            times = sample_time_warp(self._window_length, augmentation, rng)
            fractions = times / max(times[-1], 1e-6)
            ticks = (start_trim + fractions * (tick_count - 1 - end_trim - start_trim)).round()
        classes = np.array([[get_class_index(example.spans[0].label, self._task.labels)]])
        all_true = np.ones((1, 1), bool)
        return ticks.clip(0, tick_count - 1).astype(int)[None], Targets(classes, all_true, all_true)

    def _draw_windows(self, example: Example, rng: np.random.Generator) -> tuple[Array, Targets]:
        """Return the ticks of several windows of one segment, and the target of each last tick."""
        clip_targets = self._compute_targets(example)
        offsets = self._draw_tick_offsets(rng)
        center_offset = offsets[(self._segment_length + self._window_length) // 2]
        ticks = offsets - center_offset + rng.integers(len(clip_targets.classes))
        window_ends = np.arange(self._window_length - 1, self._segment_length)
        targets = _select_targets(clip_targets, ticks[window_ends])

        # A window that ends on a strict gesture target is twice as likely as another.
        classes, is_strict_target, loss_mask = targets
        is_strict_gesture = is_strict_target & (classes != self._task.none_index)
        weights = np.where(loss_mask, np.where(is_strict_gesture, 2, 1), 0) + 1e-6
        window_count = min(self._task.model_recipe.schedule.windows_per_segment, len(window_ends))
        selected = rng.choice(
            len(window_ends), (window_count, 1), replace=False, p=weights / weights.sum()
        )
        window_ticks = ticks[window_ends[selected] + np.arange(1 - self._window_length, 1)]
        return window_ticks, _select_targets(targets, selected)

    def _draw_segment(self, example: Example, rng: np.random.Generator) -> tuple[Array, Targets]:
        """Return the ticks of one segment for a causal network, and the target of each tick."""
        clip_targets = self._compute_targets(example)
        offsets = self._draw_tick_offsets(rng)
        max_start = max(len(clip_targets.classes) - offsets[-1], 0)
        # Clipping oversamples tick 0, where the window is empty as at the start of a live stream.
        unclipped_start = rng.integers(-self._window_length, max_start + self._window_length)
        start = int(np.clip(unclipped_start, 0, max_start))
        ticks = offsets[None] + start
        classes, is_strict_target, loss_mask = _select_targets(clip_targets, ticks)
        # The first ticks of a segment that starts within the clip lack their context.
        loss_mask[:, : min(start, self._window_length // 2)] = False
        return ticks, Targets(classes, is_strict_target, loss_mask)

    def _draw_tick_offsets(self, rng: np.random.Generator) -> Array:
        return sample_time_warp(self._segment_length, self._augmentation, rng).round().astype(int)

    def _compute_targets(self, example: Example) -> Targets:
        task = self._task
        return build_stream_targets(
            example, task.labels, task.label_configs, task.tick_rate, self._window_length
        )


def _select_targets(targets: Targets, ticks: Array) -> Targets:
    """Return `targets` at `ticks`. A tick that is out of range is excluded from the loss."""
    classes, is_strict_target, loss_mask = (values.take(ticks, mode="clip") for values in targets)
    is_in_range = (ticks >= 0) & (ticks < len(targets.classes))
    return Targets(classes, is_strict_target, loss_mask & is_in_range)
