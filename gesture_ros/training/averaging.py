"""Averages of network weights: over training steps, and with the pretrained weights."""

from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from gesture_ros.models.base import GestureNetwork

_WARMUP_STEPS = 10


class MovingAverage:
    """`network` has the exponential moving average of the weights of `source`."""

    def __init__(self, source: GestureNetwork, decay: float) -> None:
        self.network = deepcopy(source).eval().requires_grad_(False)
        self.step_count = 0
        self._decay = decay
        self._averages = _list_float_tensors(self.network)
        self._sources = _list_float_tensors(source)

    def update_weights(self) -> None:
        self.step_count += 1
        # A lower decay in the first steps removes the initial weights from the average.
        decay = min(self._decay, self.step_count / (self.step_count + _WARMUP_STEPS))
        get_ema_multi_avg_fn(decay)(self._averages, self._sources, None)


def _list_float_tensors(network: GestureNetwork) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def interpolate_weights(
    start: Mapping[str, Tensor], end: Mapping[str, Tensor], start_weight: float
) -> dict[str, Tensor]:
    """Return the weighted mean of two state dicts. Counters are taken from `end`."""
    return {
        key: torch.lerp(tensor, start[key], start_weight) if tensor.is_floating_point() else tensor
        for key, tensor in end.items()
    }
