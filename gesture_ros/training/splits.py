"""Splits clips into training and validation sets that share no subject."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gesture_ros.datasets.clips import Clip
from gesture_ros.errors import GestureError

_DEFAULT_FOLD_COUNT = 5


class Split(NamedTuple):
    training: list[Clip]
    validation: list[Clip]


class Fold(NamedTuple):
    fold_index: int
    fold_count: int


class _GroupKey(NamedTuple):
    """Clips with equal keys stay in the same set. Folds are stratified by `stratum`."""

    stratum: str
    name: str


def create_holdout_split(clips: Sequence[Clip], subjects: Sequence[str], seed: int) -> Split:
    """Validate on `subjects`, else on the data set's validation split, else on one of 5 folds."""
    clips = [clip for clip in clips if clip.split != "test"]
    if unknown_subjects := set(subjects) - {clip.subject for clip in clips}:
        raise GestureError(
            "validation_subjects: no training clip has the subject "
            f"{', '.join(sorted(unknown_subjects))}"
        )
    if subjects:
        return _partition_clips(clips, [clip.subject in subjects for clip in clips])
    if any(clip.split == "validation" for clip in clips):
        return _partition_clips(clips, [clip.split == "validation" for clip in clips])
    group_count = len(set(_get_group_keys(clips)))
    fold_count = min(_DEFAULT_FOLD_COUNT, max(group_count, 2))
    return create_fold_split(clips, Fold(fold_index=0, fold_count=fold_count), seed)


def create_fold_split(clips: Sequence[Clip], fold: Fold, seed: int) -> Split:
    """Split by subject. With fewer than two subjects, split by clip, stratified by label."""
    clips = [clip for clip in clips if clip.split != "test"]
    clip_keys = _get_group_keys(clips)
    groups = sorted(set(clip_keys))
    if len(groups) < fold.fold_count:
        raise GestureError(
            f"{fold.fold_count} folds need as many subjects, but the data has {len(groups)}"
        )
    shuffled = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    stratified = sorted(shuffled, key=lambda group: group.stratum)
    validation_groups = set(stratified[fold.fold_index :: fold.fold_count])
    return _partition_clips(clips, [key in validation_groups for key in clip_keys])


def _get_group_keys(clips: Sequence[Clip]) -> list[_GroupKey]:
    if len({clip.subject for clip in clips}) > 1:
        return [_GroupKey(stratum="", name=clip.subject) for clip in clips]
    return [_GroupKey(stratum=clip.label or "", name=clip.name) for clip in clips]


def _partition_clips(clips: Sequence[Clip], validation_mask: Sequence[bool]) -> Split:
    split = Split(training=[], validation=[])
    for clip, is_validation in zip(clips, validation_mask, strict=True):
        if is_validation:
            split.validation.append(clip)
        else:
            split.training.append(clip)
    if not split.training or not split.validation:
        raise GestureError(
            f"too few clips: the split has {len(split.training)} for training and "
            f"{len(split.validation)} for validation, and each set needs at least 1"
        )
    return split
