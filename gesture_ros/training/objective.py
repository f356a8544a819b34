"""The training objective of a gesture network: the weighted sum of its loss terms."""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gesture_ros.core.landmarks import JOINT_COUNT
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.causal import POSE_COLUMNS, CausalNetwork
from gesture_ros.training.batches import Batch, gather_sequences
from gesture_ros.training.consistency import ConsistencyTeacher
from gesture_ros.training.losses import (
    PEAK_POOLING_TICKS,
    compute_auxiliary_loss,
    compute_consistency_loss,
    compute_negative_log_likelihood,
    compute_noise_tolerant_losses,
    compute_peak_loss,
    get_none_mask,
)
from gesture_ros.training.pose_rules import UNKNOWN_POSE
from gesture_ros.training.task import TrainingTask

_POSE_LOSS_WEIGHT = 0.3


class ObjectiveOutput(NamedTuple):
    """`false_positive_losses` holds each sequence's maximum loss over its `none` targets."""

    loss: Tensor
    logits: Tensor
    false_positive_losses: Tensor


class Objective(nn.Module):
    """The classification loss and, in training mode, the further terms that the recipe enables.

    `teacher_encoder` maps the joints of a frame to the target features for distillation.
    """

    def __init__(
        self,
        network: GestureNetwork,
        task: TrainingTask,
        teacher_encoder: Callable[[Tensor], Tensor] | None = None,
        consistency_teacher: ConsistencyTeacher | None = None,
    ) -> None:
        super().__init__()
        self.network = network
        self._task = task
        self._schedule = task.model_recipe.schedule
        self._teacher_encoder = teacher_encoder
        self._consistency_teacher = consistency_teacher
        # The joint regression head and the auxiliary head. Their names are checkpoint keys.
        self.joints: nn.Linear | None = None
        self.recall: nn.Linear | None = None
        if self._schedule.joint_loss_weight > 0:
            self.joints = nn.Linear(network.feature_width, JOINT_COUNT * 3)
        if self._schedule.auxiliary_loss_weight > 0:
            self.recall = deepcopy(network.classifier)

    def forward(self, batch: Batch) -> ObjectiveOutput:
        schedule, none_index = self._schedule, self._task.none_index
        features = self.network.encode_frames(batch.frames).float()
        embeddings = self._embed_sequences(features, batch)
        logits = self.network.classifier(embeddings).float()
        losses = compute_negative_log_likelihood(
            logits,
            classes=batch.classes,
            is_strict_target=batch.is_strict_target,
            none_index=none_index,
        )
        is_negative = batch.loss_mask & get_none_mask(batch.classes, none_index)
        false_positive_losses = torch.where(is_negative, losses.detach(), 0).amax(1)
        if not self.training:
            loss = self._average_losses(losses, batch, is_negative)
            return ObjectiveOutput(loss, logits, false_positive_losses)

        has_peak_loss = schedule.peak_loss_weight > 0 and losses.shape[1] >= PEAK_POOLING_TICKS
        if has_peak_loss:
            losses = compute_noise_tolerant_losses(
                losses,
                logits=logits,
                classes=batch.classes,
                is_negative=is_negative,
                none_index=none_index,
            )
        if schedule.label_smoothing > 0:
            smoothing = schedule.label_smoothing
            losses = (1 - smoothing) * losses - smoothing * logits.log_softmax(-1).mean(-1)
        loss = self._average_losses(losses, batch, is_negative)
        loss = loss + self._compute_frame_losses(features, batch)
        if has_peak_loss and none_index is not None:
            loss = loss + schedule.peak_loss_weight * compute_peak_loss(
                logits,
                classes=batch.classes,
                is_strict_target=batch.is_strict_target,
                loss_mask=batch.loss_mask,
                none_index=none_index,
            )
        if self.recall is not None and none_index is not None:
            loss = loss + schedule.auxiliary_loss_weight * compute_auxiliary_loss(
                self.recall(embeddings).float(),
                classes=batch.classes,
                loss_mask=batch.loss_mask,
                none_index=none_index,
            )
        if self._consistency_teacher is not None:
            loss = loss + schedule.consistency_loss_weight * compute_consistency_loss(
                logits,
                teacher_probabilities=self._consistency_teacher.compute_probabilities(batch),
                classes=batch.classes,
                is_gesture=~get_none_mask(batch.classes, none_index),
            )
        return ObjectiveOutput(loss, logits, false_positive_losses)

    def _embed_sequences(self, features: Tensor, batch: Batch) -> Tensor:
        """Return one embedding per target: (sequences, targets, width)."""
        sequences = gather_sequences(features, batch.frame_indices)
        if isinstance(self.network, CausalNetwork):
            target_count = batch.classes.shape[1]
            return self.network.embed_stream(sequences, batch.track)[:, -target_count:]
        return self.network.embed_window(sequences, batch.track)[:, None]

    def _average_losses(self, losses: Tensor, batch: Batch, is_negative: Tensor) -> Tensor:
        class_weights = torch.where(is_negative, 1, self._schedule.gesture_weight)
        weights = torch.where(batch.loss_mask, class_weights, 0)
        return (losses * weights).sum() / weights.sum().clamp(min=1)

    def _compute_frame_losses(self, features: Tensor, batch: Batch) -> Tensor:
        """Return the weighted sum of the joint regression, distillation and pose losses."""
        loss = features.new_zeros(())
        has_joints = batch.joints.flatten(1)[:, :1].isfinite()
        joints = batch.joints.nan_to_num()
        if self.joints is not None:
            errors = (self.joints(features).float() - joints.flatten(1)).abs()
            joint_loss = torch.where(has_joints, errors, 0).mean()
            loss = loss + self._schedule.joint_loss_weight * joint_loss
        if self._teacher_encoder is not None:
            with torch.no_grad():
                teacher_features = self._teacher_encoder(joints).float()
            errors = (features - teacher_features).abs() / teacher_features.std()
            distillation_loss = torch.where(has_joints, errors, 0).mean()
            loss = loss + self._schedule.distillation_loss_weight * distillation_loss
        if self._task.has_pose_targets:
            log_probabilities = (features[:, POSE_COLUMNS] + 1e-6).log()
            pose_loss_sum = functional.nll_loss(
                log_probabilities, batch.poses, ignore_index=UNKNOWN_POSE, reduction="sum"
            )
            loss = loss + _POSE_LOSS_WEIGHT * pose_loss_sum / len(features)
        return loss
