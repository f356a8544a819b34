"""3D-Jointsformer (Zhong et al., Sensors 2023) and its two ablations."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from gesture_ros.core.landmarks import JOINT_COUNT
from gesture_ros.core.track_columns import POSITION
from gesture_ros.models.attention import PreNormEncoder, add_positional_encoding
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.motion_features import compute_motion_features


class _StageConfig(NamedTuple):
    block_count: int
    inner_channels: int
    time_kernel_size: int
    time_stride: int


_WIDTH = 512
_EXPANSION = 4
_STAGES = (
    _StageConfig(block_count=4, inner_channels=32, time_kernel_size=1, time_stride=1),
    _StageConfig(block_count=6, inner_channels=64, time_kernel_size=3, time_stride=1),
    _StageConfig(block_count=3, inner_channels=128, time_kernel_size=3, time_stride=2),
)


def _build_convolution(
    in_channels: int,
    out_channels: int,
    *,
    kernel_size: tuple[int, int],
    stride: tuple[int, int] = (1, 1),
) -> nn.Sequential:
    """Convolve over time and joints. This equals the paper's Conv3d, whose third axis is 1 wide."""
    padding = (kernel_size[0] // 2, kernel_size[1] // 2)
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, bias=False),
        nn.BatchNorm2d(out_channels),
    )


class _Bottleneck(nn.Module):
    def __init__(self, in_channels: int, stage: _StageConfig, stride: tuple[int, int]) -> None:
        super().__init__()
        inner_channels = stage.inner_channels
        out_channels = _EXPANSION * inner_channels
        expansion = _build_convolution(inner_channels, out_channels, kernel_size=(1, 1))
        # A zero scale makes each block start as the identity, so 13 blocks train on little data.
        nn.init.zeros_(expansion.get_parameter("1.weight"))
        self.path = nn.Sequential(
            _build_convolution(
                in_channels, inner_channels, kernel_size=(stage.time_kernel_size, 1)
            ),
            nn.ReLU(),
            _build_convolution(inner_channels, inner_channels, kernel_size=(1, 3), stride=stride),
            nn.ReLU(),
            expansion,
        )
        self.shortcut: nn.Module = nn.Identity()
        if in_channels != out_channels or stride != (1, 1):
            self.shortcut = _build_convolution(
                in_channels, out_channels, kernel_size=(1, 1), stride=stride
            )

    def forward(self, feature_maps: Tensor) -> Tensor:
        return torch.relu(self.path(feature_maps) + self.shortcut(feature_maps))


class _ConvolutionalEmbedding(nn.Module):
    """Maps (clips, 32, 21, 3) to (clips, 16, 512)."""

    def __init__(self) -> None:
        super().__init__()
        channel_count = 32
        layers: list[nn.Module] = [
            _build_convolution(3, channel_count, kernel_size=(1, 3), stride=(1, 2)),
            nn.ReLU(),
            nn.MaxPool2d(kernel_size=(1, 3), stride=(1, 2), padding=(0, 1)),
        ]
        for stage in _STAGES:
            for block_index in range(stage.block_count):
                stride = (stage.time_stride, 2) if block_index == 0 else (1, 1)
                layers.append(_Bottleneck(channel_count, stage, stride))
                channel_count = _EXPANSION * stage.inner_channels
        self.layers = nn.Sequential(*layers)

    def forward(self, joints: Tensor) -> Tensor:
        feature_maps: Tensor = self.layers(joints.permute(0, 3, 1, 2))
        return feature_maps.flatten(2).transpose(1, 2)


class Jointsformer(GestureNetwork):
    """The ablations are `embedding="linear"`, and `depth=0`, which removes the Transformer."""

    feature_width = JOINT_COUNT * 3

    def __init__(
        self,
        class_count: int,
        channel_count: int = 3,
        *,
        embedding: Literal["convolution", "linear"] = "convolution",
        depth: int = 2,
        drop_attention: float = 0.2,
    ) -> None:
        super().__init__()
        self.embedding: nn.Module
        if embedding == "convolution":
            self.embedding = _ConvolutionalEmbedding()
        else:
            self.embedding = nn.Sequential(
                nn.Flatten(2),
                nn.Linear(JOINT_COUNT * 3, _WIDTH),
                nn.GELU(),
                nn.Linear(_WIDTH, _WIDTH),
            )
        blocks = [
            PreNormEncoder(
                _WIDTH, head_count=8, hidden_width=4 * _WIDTH, drop_columns=drop_attention
            )
            for _ in range(depth)
        ]
        self.encoders = nn.Sequential(*blocks)
        self.widen = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH))
        self.classifier = nn.Linear(2 * _WIDTH, class_count)
        # Of each 3 x 3 spatial kernel in the paper, two columns only multiply padding.
        self.unused_parameters = 2 * sum(
            module.weight.numel()
            for module in self.modules()
            if isinstance(module, nn.Conv2d) and module.kernel_size[1] == 3
        )

    def encode_frames(self, frames: Tensor) -> Tensor:
        return frames.flatten(1)

    def embed_window(self, features: Tensor, track: Tensor) -> Tensor:
        # Adding the track position gives image coordinates, centred and scaled by the palm length.
        joints = features.unflatten(2, (JOINT_COUNT, 3))
        joints = joints + compute_motion_features(track)[:, :, None, POSITION] / 2
        tokens = self.embedding(joints)
        if len(self.encoders):
            tokens = self.encoders(add_positional_encoding(tokens, _WIDTH))
        embedding: Tensor = self.widen(tokens.mean(1))
        return embedding
