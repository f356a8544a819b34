"""The metrics of a network's predictions on validation data."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gesture_ros.training.losses import compute_negative_log_likelihood, get_none_mask

_TEMPERATURE_CANDIDATES = tuple(2 ** (exponent / 8) for exponent in range(-12, 25))


@dataclass(frozen=True)
class ValidationResult:
    """One row for each target that the loss mask includes."""

    logits: Tensor
    classes: Tensor
    is_strict_target: Tensor
    none_index: int | None

    def compute_loss(self, temperature: float = 1.0) -> float:
        losses = compute_negative_log_likelihood(
            self.logits / temperature,
            classes=self.classes,
            is_strict_target=self.is_strict_target,
            none_index=self.none_index,
        )
        return float(losses.mean())

    def compute_balanced_accuracy(self) -> float:
        """Return the mean of the accuracies on strict `none` and on strict gesture targets."""
        is_correct = self.logits.argmax(-1) == self.classes
        is_none = get_none_mask(self.classes, self.none_index)
        masks = [self.is_strict_target & is_none, self.is_strict_target & ~is_none]
        return float(torch.stack([is_correct[mask].float().mean() for mask in masks]).nanmean())

    def fit_temperature(self) -> float:
        """Return the softmax temperature that minimises the loss."""
        return min(_TEMPERATURE_CANDIDATES, key=self.compute_loss)
