"""Batches of cached clips. Each depends only on the seed and its index, so a run can resume."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import Dataset

from gesture_ros.arrays import Array
from gesture_ros.training.augmentation import BatchAugmenter
from gesture_ros.training.pose_rules import UNKNOWN_POSE, classify_unambiguous_poses
from gesture_ros.training.recipe import AugmentationConfig
from gesture_ros.training.samples import NO_FRAME, ClipSampler, Sample
from gesture_ros.training.task import CachedClip, TrainingTask

_FRAME_COUNT_MULTIPLE = 64


class Batch(NamedTuple):
    """The fields of `Sample`, concatenated and augmented, and the clip index of each sequence."""

    frames: Tensor
    joints: Tensor
    poses: Tensor
    frame_indices: Tensor
    track: Tensor
    classes: Tensor
    is_strict_target: Tensor
    loss_mask: Tensor
    clip_indices: Tensor


def gather_sequences(features: Tensor, frame_indices: Tensor) -> Tensor:
    """Return the features of each tick of each sequence; zeros where there is no frame."""
    # The padding is a first row of zeros, which a frame index of -1 selects after the shift.
    padded = functional.pad(features, (0, 0, 1, 0))
    return padded.index_select(0, frame_indices.flatten() + 1).view(*frame_indices.shape, -1)


class BatchDataset(Dataset[Batch]):
    """The batches of one epoch for one process.

    Without `augmentation`, the clips are neither augmented nor shuffled. The clips at
    `hard_negative_indices` are sampled twice.
    """

    def __init__(
        self,
        task: TrainingTask,
        clips: Sequence[CachedClip],
        *,
        seed: Sequence[int],
        augmentation: AugmentationConfig | None = None,
        hard_negative_indices: Sequence[int] = (),
        process_index: int = 0,
        process_count: int = 1,
    ) -> None:
        self._task = task
        self._clips = clips
        self._seed = tuple(seed)
        self._process_index = process_index
        self._augmentation = augmentation or AugmentationConfig()
        self._sampler = ClipSampler(task, self._augmentation)

        clip_indices = [*range(len(clips)), *hard_negative_indices]
        sample_counts = [self._sampler.count_samples(clips[index]) for index in clip_indices]
        order = np.repeat(clip_indices, sample_counts)
        batch_size = task.model_recipe.schedule.batch_size
        if augmentation is not None:
            # Samples are repeated so that every process gets the same number of full batches.
            step_count = math.ceil(len(order) / batch_size / process_count)
            shuffled = np.random.default_rng(self._seed).permutation(order)
            order = np.resize(shuffled, step_count * batch_size * process_count)
        order = order[process_index::process_count]
        self._clip_indices_by_batch = [
            order[start : start + batch_size] for start in range(0, len(order), batch_size)
        ]
        self._mirrored_classes = np.array(task.mirrored_classes)

    def __len__(self) -> int:
        return len(self._clip_indices_by_batch)

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([*self._seed, self._process_index, index])
        clip_indices = self._clip_indices_by_batch[index]
        samples = [
            self._sampler.draw_sample(self._clips[clip_index], rng) for clip_index in clip_indices
        ]
        merged = _concatenate_samples(samples)
        padded_indices = _get_padded_indices(len(merged.frames))
        sample_indices = np.arange(len(samples))
        frame_counts = [len(sample.frames) for sample in samples]
        sequence_counts = [len(sample.frame_indices) for sample in samples]
        sample_of_frame = np.repeat(sample_indices, frame_counts)[padded_indices]
        sample_of_sequence = np.repeat(sample_indices, sequence_counts)

        poses = merged.poses
        if self._task.has_pose_targets:
            inferred_poses = classify_unambiguous_poses(merged.joints)
            poses = np.where(poses == UNKNOWN_POSE, inferred_poses, poses)

        augmenter = BatchAugmenter(self._augmentation, len(samples), rng)
        is_flipped = augmenter.is_flipped[sample_of_sequence, None]
        classes = np.where(is_flipped, self._mirrored_classes[merged.classes], merged.classes)
        frames = torch.from_numpy(merged.frames[padded_indices]).float()
        joints = torch.from_numpy(merged.joints[padded_indices]).float()
        return Batch(
            frames=augmenter.augment_frames(self._task.modality, frames, sample_of_frame),
            joints=augmenter.transform_joints(joints, sample_of_frame),
            poses=torch.from_numpy(poses[padded_indices]),
            frame_indices=torch.from_numpy(merged.frame_indices).long(),
            track=augmenter.transform_track(torch.from_numpy(merged.track), sample_of_sequence),
            classes=torch.from_numpy(classes),
            is_strict_target=torch.from_numpy(merged.is_strict_target),
            loss_mask=torch.from_numpy(merged.loss_mask),
            clip_indices=torch.from_numpy(clip_indices[sample_of_sequence]),
        )


def _concatenate_samples(samples: Sequence[Sample]) -> Sample:
    """Concatenate each field, after offsetting each sample's `frame_indices` in place."""
    frame_offset = 0
    for sample in samples:
        sample.frame_indices[sample.frame_indices != NO_FRAME] += frame_offset
        frame_offset += len(sample.frames)
    return Sample(*map(np.concatenate, zip(*samples, strict=True)))


def _get_padded_indices(frame_count: int) -> Array:
    """Return the frame indices, repeated cyclically up to one of a few lengths.

    CPU kernels are compiled for each tensor shape, so few distinct shapes train faster.
    """
    if frame_count <= 4 * _FRAME_COUNT_MULTIPLE:
        multiple = 2
    else:
        doubling_count = max(int(math.log2(frame_count / 1024 + 1e-9)), 0)
        multiple = _FRAME_COUNT_MULTIPLE * 2**doubling_count
    return np.arange(math.ceil(frame_count / multiple) * multiple) % frame_count
