"""Reduced versions of the two published architectures, sized for two CPU cores."""

import torch
from torch import Tensor, nn

from gesture_ros.models.attention import PreNormEncoder, add_positional_encoding
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.encoders import JointEncoder, build_image_encoder
from gesture_ros.models.motion_features import MOTION_FEATURE_WIDTH, compute_motion_features


class TemporalConvolution(nn.Module):
    """A residual convolution with 3 taps, as a matrix product, which is faster on a CPU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Linear(3 * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        padded = nn.functional.pad(self.norm(tokens), (0, 0, 1, 1))
        center = padded[:, 1:-1]
        # Differences are amplified, because they are small relative to the features.
        taps = torch.cat([center, 2 * (center - padded[:, :-2]), 2 * (padded[:, 2:] - center)], -1)
        return tokens + torch.relu(self.mix(taps))


def concatenate_tick_pairs(tokens: Tensor, width: int) -> Tensor:
    """Halve the length and double the width. With an odd length, the first tick is dropped."""
    return tokens[:, tokens.shape[1] % 2 :].reshape(len(tokens), -1, 2 * width)


def build_transformer(width: int, *, depth: int, drop_columns: float) -> nn.Sequential:
    blocks = [
        PreNormEncoder(width, head_count=4, hidden_width=2 * width, drop_columns=drop_columns)
        for _ in range(depth)
    ]
    return nn.Sequential(*blocks, nn.LayerNorm(width))


class _CompactNetwork(GestureNetwork):
    """Temporal convolutions, followed by a Transformer over pairs of ticks."""

    encoder: nn.Module

    def __init__(self, class_count: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.feature_width = width
        self.motion = nn.Linear(MOTION_FEATURE_WIDTH, width)
        self.fine = TemporalConvolution(width)
        self.coarse = TemporalConvolution(width)
        self.pair = nn.Linear(2 * width, width)
        self.encoders = build_transformer(width, depth=depth, drop_columns=dropout / 2)
        self.drop = nn.Dropout(dropout)
        self.classifier = nn.Linear(2 * width, class_count)

    def encode_frames(self, frames: Tensor) -> Tensor:
        features: Tensor = self.encoder(frames)
        return features

    def embed_window(self, features: Tensor, track: Tensor) -> Tensor:
        tokens = self.fine(features + self.motion(compute_motion_features(track)))
        tokens = self.coarse(self.pair(concatenate_tick_pairs(tokens, self.feature_width)))
        tokens = self.encoders(add_positional_encoding(tokens, self.feature_width))
        embedding: Tensor = self.drop(torch.cat([tokens.mean(1), tokens[:, -1]], -1))
        return embedding


class CompactJoints(_CompactNetwork):
    def __init__(
        self,
        class_count: int,
        channel_count: int = 3,
        *,
        width: int = 128,
        depth: int = 2,
        dropout: float = 0.2,
    ) -> None:
        super().__init__(class_count, width, depth, dropout)
        self.encoder = JointEncoder(width)


class CompactFrames(_CompactNetwork):
    def __init__(
        self,
        class_count: int,
        channel_count: int,
        *,
        width: int = 128,
        depth: int = 2,
        dropout: float = 0.2,
    ) -> None:
        super().__init__(class_count, width, depth, dropout)
        self.encoder = build_image_encoder(channel_count, width)
