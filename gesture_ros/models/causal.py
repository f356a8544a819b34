"""Causal networks: an output depends on past ticks only, so one pass trains on a whole stream."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from gesture_ros.core.track_columns import PRESENCE
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.encoders import JointEncoder, build_image_encoder
from gesture_ros.models.motion_features import (
    CAUSAL_MOTION_FEATURE_WIDTH,
    MAX_LAG,
    compute_causal_motion_features,
)
from gesture_ros.packs.labels import HELD_POSES, POSES

# The last columns of a frame's features, and of an embedding.
POSE_COLUMNS = slice(-len(POSES), None)

_DILATIONS = (1, 1, 2, 4, 8, 8)
# With dilation, adjacent ticks depend on different inputs. Averaging them reduces the jitter.
_SMOOTHING_TICKS = 3
_POSE_AVERAGING_TICKS = 4
_POSE_LOGIT_SCALE = 4.0
# The past ticks that the state holds for each block, and then for the smoothing.
_STATE_LENGTHS = (*(2 * dilation for dilation in _DILATIONS), _SMOOTHING_TICKS - 1)
_STATE_TICKS = sum(_STATE_LENGTHS)
RECEPTIVE_FIELD = 1 + _STATE_TICKS + MAX_LAG


class _GatedConvolutionBlock(nn.Module):
    """A residual gated convolution with 3 taps, as a matrix product, which is faster on a CPU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Linear(3 * width, 2 * width)
        self.out = nn.Linear(width, width)

    def forward(self, tokens: Tensor, dilation: int) -> Tensor:
        """The first `2 * dilation` ticks are context only, and have no output."""
        normalized = self.norm(tokens)
        taps = [
            normalized[:, 2 * dilation :],
            normalized[:, dilation:-dilation],
            normalized[:, : -2 * dilation],
        ]
        residual: Tensor = self.out(functional.glu(self.mix(torch.cat(taps, -1))))
        return tokens[:, 2 * dilation :] + residual


class _PoseGatedLinear(nn.Linear):
    """Adds a held pose's frame-level log probability to the logit of its class."""

    def __init__(self, width: int, class_count: int) -> None:
        super().__init__(width, class_count)
        self.gates: Tensor
        self.register_buffer("gates", torch.zeros(len(POSES), class_count))

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) + input[..., POSE_COLUMNS] @ self.gates


class CausalNetwork(GestureNetwork):
    """A dilated temporal convolutional network with a frame-level pose head.

    A frame's features end with its pose probabilities. An embedding is the smoothed output of the
    last block, followed by the scaled log of the mean pose probabilities of the latest frames.
    """

    classifier: _PoseGatedLinear

    def __init__(self, encoder: nn.Module, class_count: int, width: int, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.feature_width = width + len(POSES)
        self.pose = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, len(POSES)))
        self.appearance = nn.Linear(2 * self.feature_width, width)
        self.motion = nn.Linear(CAUSAL_MOTION_FEATURE_WIDTH, width)
        self.blocks = nn.ModuleList(_GatedConvolutionBlock(width) for _ in _DILATIONS)
        self.norm = nn.LayerNorm(width)
        self.drop = nn.Dropout1d(dropout)
        self.classifier = _PoseGatedLinear(width + len(POSES), class_count)

    def enable_pose_gates(self, labels: Sequence[str]) -> None:
        """Gate the class of each held pose in `labels` by the pose head."""
        for pose in set(HELD_POSES) & set(labels):
            self.classifier.gates[POSES.index(pose), labels.index(pose)] = _POSE_LOGIT_SCALE

    def encode_frames(self, frames: Tensor) -> Tensor:
        hidden = self.encoder(frames)
        return torch.cat([hidden.float(), self.pose(hidden).float().softmax(-1)], -1)

    def embed_window(self, features: Tensor, track: Tensor) -> Tensor:
        return self.embed_stream(features, track)[:, -1]

    def create_initial_state(self) -> Tensor:
        return torch.zeros(1, _STATE_TICKS, self.norm.normalized_shape[0])

    def embed_new_ticks(
        self, features: Tensor, track: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the embedding of each new tick, and the state for the next call.

        The first `MAX_LAG` ticks are context that `state` already includes. Given
        `RECEPTIVE_FIELD` ticks, the last embedding does not depend on `state`.
        """
        tokens = self._compute_tokens(features, track)[:, MAX_LAG:]
        next_states = []
        for index, past_tokens in enumerate(state.split(list(_STATE_LENGTHS), 1)):
            tokens = torch.cat([past_tokens, tokens], 1)
            next_states.append(tokens[:, -_STATE_LENGTHS[index] :])
            if index < len(_DILATIONS):
                tokens = self.blocks[index](tokens, _DILATIONS[index])
        poses_and_presence = torch.cat([features[..., POSE_COLUMNS], track[..., PRESENCE]], -1)
        first_pose_tick = MAX_LAG - _POSE_AVERAGING_TICKS + 1
        embeddings = self._pool_ticks(tokens, poses_and_presence[:, first_pose_tick:])
        return embeddings, torch.cat(next_states, 1)

    def embed_stream(self, features: Tensor, track: Tensor) -> Tensor:
        """Return the embedding at every tick, assuming no hand before the first tick."""
        padding = (0, 0, _STATE_TICKS, 0)
        tokens = self._compute_tokens(
            functional.pad(features, padding), functional.pad(track, padding)
        )
        for block, dilation in zip(self.blocks, _DILATIONS, strict=True):
            tokens = block(tokens, dilation)
        poses_and_presence = torch.cat([features[..., POSE_COLUMNS], track[..., PRESENCE]], -1)
        pose_padding = (0, 0, _POSE_AVERAGING_TICKS - 1, 0)
        return self._pool_ticks(tokens, functional.pad(poses_and_presence, pose_padding))

    def _pool_ticks(self, tokens: Tensor, poses_and_presence: Tensor) -> Tensor:
        """Each input begins with the past ticks that its moving sum needs."""
        token_sums = _compute_moving_sum(self.norm(tokens), _SMOOTHING_TICKS)
        pose_sums = _compute_moving_sum(poses_and_presence, _POSE_AVERAGING_TICKS)
        smoothed = token_sums.float() / _SMOOTHING_TICKS
        return torch.cat([smoothed, _compute_pose_logits(pose_sums)], -1)

    def _compute_tokens(self, features: Tensor, track: Tensor) -> Tensor:
        # Differences are amplified, because they are small relative to the features.
        validity = track[..., PRESENCE] * _delay_sequence(track[..., PRESENCE], 1)
        differences = (features - _delay_sequence(features, 1)) * (3 * validity)
        appearance = self.appearance(torch.cat([features, differences], -1))
        appearance = self.drop(appearance.transpose(1, 2)).transpose(1, 2)
        tokens: Tensor = appearance + self.motion(compute_causal_motion_features(track))
        return tokens


def _delay_sequence(values: Tensor, tick_count: int) -> Tensor:
    return functional.pad(values, (0, 0, tick_count, -tick_count))


def _compute_moving_sum(values: Tensor, tick_count: int) -> Tensor:
    """Return the sums of `tick_count` adjacent ticks. The first `tick_count - 1` have no output."""
    sums = values[:, tick_count - 1 :]
    for lag in range(1, tick_count):
        sums = sums + values[:, tick_count - 1 - lag : -lag]
    return sums


def _compute_pose_logits(sums: Tensor) -> Tensor:
    """`sums` holds the summed probability of each pose, followed by the frame count."""
    probability_sums, frame_count = sums[..., :-1], sums[..., -1:]
    return (probability_sums / frame_count.clamp(min=1) + 0.01).log() / _POSE_LOGIT_SCALE


def build_causal_joints(
    class_count: int, channel_count: int = 3, *, width: int = 128, dropout: float = 0.05
) -> CausalNetwork:
    return CausalNetwork(JointEncoder(width), class_count, width, dropout)


def build_causal_frames(
    class_count: int, channel_count: int, *, width: int = 128, dropout: float = 0.05
) -> CausalNetwork:
    return CausalNetwork(build_image_encoder(channel_count, width), class_count, width, dropout)
