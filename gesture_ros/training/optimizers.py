"""Creates the optimisers. AdamW and Muon apply weight decay to matrices only."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gesture_ros.training.recipe import ScheduleConfig


def create_optimizer(module: nn.Module, schedule: ScheduleConfig) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    if schedule.optimizer == "adam":
        return torch.optim.Adam(parameters, weight_decay=schedule.weight_decay, fused=True)
    if schedule.optimizer == "muon":
        return create_muon_optimizer(parameters, weight_decay=schedule.weight_decay)
    matrices, vectors = _split_matrices_and_vectors(parameters)
    groups = [
        {"params": matrices, "weight_decay": schedule.weight_decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def create_muon_optimizer(
    parameters: Sequence[Tensor], *, weight_decay: float, embeddings: Sequence[Tensor] = ()
) -> torch.optim.Optimizer:
    """Vectors and `embeddings` use Muon's AdamW fallback, without weight decay."""
    # Imported here, because importing timm takes seconds.
    from timm.optim.muon import Muon

    matrices, vectors = _split_matrices_and_vectors(parameters)
    groups = [
        {"params": matrices, "weight_decay": weight_decay},
        {"params": [*vectors, *embeddings], "weight_decay": 0.0, "use_muon": False},
    ]
    return Muon(groups, nesterov=True, adjust_lr_fn="match_rms_adamw")


def _split_matrices_and_vectors(parameters: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    matrices = [parameter for parameter in parameters if parameter.ndim > 1]
    vectors = [parameter for parameter in parameters if parameter.ndim <= 1]
    return matrices, vectors
