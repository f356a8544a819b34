"""Soft targets for a skeleton network, from teachers that see an easier view of its input."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gesture_ros.models.causal import CausalNetwork
from gesture_ros.training.batches import Batch, gather_sequences


class ConsistencyTeacher:
    """Averages the probabilities of `networks` over the joints and their mirror image.

    The teachers get the joints without the tilt and the noise that the student gets.
    """

    def __init__(self, networks: Sequence[CausalNetwork], mirrored_classes: Sequence[int]) -> None:
        self._networks = networks
        self._mirrored_classes = list(mirrored_classes)

    @torch.no_grad()
    def compute_probabilities(self, batch: Batch) -> Tensor:
        joints = batch.joints.nan_to_num()
        frame_indices = batch.frame_indices
        mirrored_indices = torch.where(frame_indices >= 0, frame_indices + len(joints), -1)
        frame_indices = torch.cat([frame_indices, mirrored_indices])
        joints, track = (torch.cat([rows, _negate_x(rows)]) for rows in (joints, batch.track))
        probabilities = []
        for network in self._networks:
            features = gather_sequences(network.encode_frames(joints), frame_indices)
            logits = network.classifier(network.embed_stream(features, track))
            original, mirrored = logits.float().softmax(-1).chunk(2)
            probabilities += [original, mirrored[..., self._mirrored_classes]]
        return torch.stack(probabilities).mean(0)


def _negate_x(rows: Tensor) -> Tensor:
    return torch.cat([-rows[..., :1], rows[..., 1:]], -1)
