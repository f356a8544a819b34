"""The motion encoder's loss: metric learning on movements, hand shapes and drawn paths."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gesture_ros.datasets.motion_samples import MotionSample
from gesture_ros.models.motion import MotionNetwork
from gesture_ros.packs.motion import MOTION_SLICE, RESAMPLED_FRAME_COUNT, SHAPE_SLICE
from gesture_ros.synthesis.random_paths import sample_random_paths
from gesture_ros.training.motion_batches import MotionSampler

_LOGIT_SCALE = 16.0
_COSINE_MARGIN = 0.15
_WRONG_HANDEDNESS_LOG_PRIOR = -4.0
_SHAPE_LOSS_WEIGHT = 0.3
_PATH_LOSS_WEIGHT = 0.5
_PATH_LOGIT_SCALE = 10.0
_SELF_SIMILARITY_PENALTY = 9
_STATIC_POSE_BATCH_SIZE = 24


class _MirroredMarginLoss(nn.Module):
    """An additive-margin softmax loss over the classes and their mirror images.

    The centre of a mirrored class is its centre with the first third of the dimensions negated.
    """

    def __init__(self, class_count: int, width: int) -> None:
        super().__init__()
        self.centres = nn.Embedding(class_count, width)
        nn.init.normal_(self.centres.weight, std=0.1)
        self._mirror_signs = torch.where(torch.arange(width) < width // 3, -1.0, 1.0)

    def forward(self, embeddings: Tensor, classes: Tensor, is_mirrored: Tensor) -> Tensor:
        centers = functional.normalize(self.centres.weight, dim=-1)
        all_centers = torch.cat([centers, centers * self._mirror_signs])
        similarities = (functional.normalize(embeddings.float(), dim=-1) @ all_centers.T).float()
        mirrored_classes = classes + len(centers)
        labelled_targets = torch.where(is_mirrored, mirrored_classes, classes)
        opposite_targets = torch.where(is_mirrored, classes, mirrored_classes)
        targets = torch.stack([labelled_targets, opposite_targets], 1)
        margins = torch.zeros_like(similarities).scatter_(1, targets, _COSINE_MARGIN)
        logits = _LOGIT_SCALE * (similarities - margins)
        log_probabilities = logits.log_softmax(-1).gather(1, targets)
        # Handedness labels are noisy, so the opposite target is accepted with a low prior.
        log_priors = torch.tensor([0.0, _WRONG_HANDEDNESS_LOG_PRIOR])
        return -(log_probabilities + log_priors).logsumexp(1).mean()


class MotionObjective(nn.Module):
    def __init__(self, movements: Sequence[MotionSample], batch_size: int) -> None:
        super().__init__()
        labelled = [movement for movement in movements if movement.name]
        class_names = sorted({movement.name for movement in labelled})
        dynamic = [movement for movement in labelled if len(movement.rows) > 1]
        static = [movement for movement in labelled if len(movement.rows) == 1]
        self._batch_size = batch_size
        self._dynamic_sampler = MotionSampler(dynamic, class_names)
        self._static_sampler = MotionSampler(static, class_names)
        self.network = MotionNetwork()
        self.movements = _MirroredMarginLoss(len(class_names), MOTION_SLICE.stop)
        self.shapes = _MirroredMarginLoss(len(class_names), SHAPE_SLICE.stop - SHAPE_SLICE.start)

    def forward(self, rng: np.random.Generator) -> Tensor:
        """Return the loss on one batch, which is drawn with `rng`."""
        dynamic = self._dynamic_sampler.draw_batch(
            batch_size=self._batch_size, frame_count=RESAMPLED_FRAME_COUNT, rng=rng
        )
        static = self._static_sampler.draw_batch(
            batch_size=_STATIC_POSE_BATCH_SIZE, frame_count=1, rng=rng
        )
        # Both are encoded in one call, so that they share the batch normalisation statistics.
        dynamic_rows, static_rows = dynamic.rows.flatten(0, 1), static.rows.flatten(0, 1)
        all_features = self.network.encode_rows(torch.cat([dynamic_rows, static_rows])[None])[0]
        features, static_features = all_features.split([len(dynamic_rows), len(static_rows)])
        features = features.unflatten(0, (-1, RESAMPLED_FRAME_COUNT))

        central_features = features[
            :, rng.integers(RESAMPLED_FRAME_COUNT // 3, 2 * RESAMPLED_FRAME_COUNT // 3)
        ]
        shape_embeddings = self.network.shape(torch.cat([central_features, static_features]))
        movement_embeddings = self.network.embed_movement(features, dynamic.rows)
        movement_loss: Tensor = self.movements(
            movement_embeddings, dynamic.classes, dynamic.is_mirrored
        )
        shape_loss: Tensor = self.shapes(
            shape_embeddings,
            torch.cat([dynamic.classes, static.classes]),
            torch.cat([dynamic.is_mirrored, static.is_mirrored]),
        )
        loss = movement_loss + _SHAPE_LOSS_WEIGHT * shape_loss
        return loss + _PATH_LOSS_WEIGHT * self._compute_path_loss(rng)

    def _compute_path_loss(self, rng: np.random.Generator) -> Tensor:
        """Return a contrastive loss on pairs of synthetic drawings of the same figure."""
        paths = torch.from_numpy(
            sample_random_paths(self._batch_size, 2, RESAMPLED_FRAME_COUNT, rng)
        ).flatten(0, 1)
        embeddings = functional.normalize(self.network.path(paths).float(), dim=-1)
        similarities = (embeddings @ embeddings.T).float()
        similarities = similarities - _SELF_SIMILARITY_PENALTY * torch.eye(len(paths))
        # Paths 2i and 2i + 1 are a pair.
        partner_indices = torch.arange(len(paths)) ^ 1
        return functional.cross_entropy(_PATH_LOGIT_SCALE * similarities, partner_indices)
