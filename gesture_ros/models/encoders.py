"""Small single-frame encoders for skeletons and images."""

import torch
from torch import Tensor, nn

from gesture_ros.core.landmarks import JOINT_COUNT, PARENT_JOINTS

_WRIST, _THUMB_BASE, _INDEX_KNUCKLE, _MIDDLE_KNUCKLE, _LITTLE_KNUCKLE = 0, 1, 5, 9, 17
_FINGERTIPS = (4, 8, 12, 16, 20)
_PALM_JOINTS = (_WRIST, _THUMB_BASE, _INDEX_KNUCKLE, _MIDDLE_KNUCKLE, _LITTLE_KNUCKLE)
# Bone i ends at joint i + 1.
_BONE_COUNT = JOINT_COUNT - 1


class JointEncoder(nn.Module):
    """An MLP on joint positions, bone directions, joint distances and the palm normal."""

    def __init__(self, width: int) -> None:
        super().__init__()
        one_hot = torch.eye(JOINT_COUNT)
        bones = (one_hot - one_hot[PARENT_JOINTS])[1:]
        fingertip_pairs = [
            one_hot[fingertip] - one_hot[joint]
            for fingertip in _FINGERTIPS
            for joint in (*_PALM_JOINTS, *_FINGERTIPS)
            if fingertip > joint or joint == _LITTLE_KNUCKLE
        ]
        # Each row subtracts one joint from another.
        self.differences: Tensor
        self.register_buffer(
            "differences", torch.cat([bones, torch.stack(fingertip_pairs)]), persistent=False
        )
        input_width = 3 * JOINT_COUNT + 3 * _BONE_COUNT + len(self.differences) + 3
        self.layers = nn.Sequential(
            nn.BatchNorm1d(input_width),
            nn.Linear(input_width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width),
        )

    def forward(self, frames: Tensor) -> Tensor:
        with torch.autocast(frames.device.type, enabled=False):
            # With the joints on the last axis, each operation vectorises over a long row.
            vectors = frames.transpose(1, 2).contiguous() @ self.differences.T
            lengths = (vectors * vectors).sum(1, keepdim=True).add(1e-4).sqrt()
            directions = (vectors / lengths)[..., :_BONE_COUNT]
            palm_normal = torch.linalg.cross(
                directions[..., _INDEX_KNUCKLE - 1], directions[..., _LITTLE_KNUCKLE - 1]
            )
        inputs = [frames.flatten(1), directions.flatten(1), lengths.flatten(1), palm_normal]
        features: Tensor = self.layers(torch.cat(inputs, -1))
        return features


def build_image_encoder(channel_count: int, width: int) -> nn.Module:
    return nn.Sequential(
        *_build_convolution_layers(channel_count, 32, stride=4, kernel_size=6),
        *_build_convolution_layers(32, 32, stride=1),
        *_build_convolution_layers(32, 64, stride=2),
        *_build_convolution_layers(64, 64, stride=1),
        *_build_convolution_layers(64, 96, stride=2),
        nn.AdaptiveAvgPool2d(3),
        nn.Flatten(),
        nn.Linear(96 * 3 * 3, width),
    )


def _build_convolution_layers(
    in_channels: int, out_channels: int, *, stride: int, kernel_size: int = 3
) -> list[nn.Module]:
    padding = (kernel_size - stride + 1) // 2
    return [
        nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, bias=False),
        nn.BatchNorm2d(out_channels),
        nn.ReLU(inplace=True),
    ]
