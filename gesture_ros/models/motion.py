"""The motion encoder that enrollment matches gestures with, and its clip classifier."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gesture_ros.core.landmarks import INDEX_TIP, JOINT_COUNT
from gesture_ros.core.track_columns import ROW_JOINTS, ROW_LOG_SIZE, ROW_POSITION, ROW_XY, XY
from gesture_ros.models.attention import add_positional_encoding
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.compact import (
    TemporalConvolution,
    build_transformer,
    concatenate_tick_pairs,
)
from gesture_ros.models.encoders import JointEncoder
from gesture_ros.models.motion_features import (
    MOTION_FEATURE_WIDTH,
    PATH_FEATURE_WIDTH,
    compute_motion_features,
    compute_path_features,
)
from gesture_ros.packs.motion import (
    MOTION_SLICE,
    PATH_SLICE,
    RESAMPLED_FRAME_COUNT,
    SHAPE_SLICE,
)

_WIDTH = 128
_PATH_WIDTH = 48
_ROW_INDEX_TIP_XY = slice(3 * INDEX_TIP, 3 * INDEX_TIP + 2)


class MotionJoints(GestureNetwork):
    """Temporal convolutions and a Transformer, with mean and max pooling over one movement."""

    def __init__(self, class_count: int, channel_count: int = 3, *, dropout: float = 0.1) -> None:
        super().__init__()
        self.feature_width = _WIDTH
        self.encoder = JointEncoder(_WIDTH)
        self.motion = nn.Linear(MOTION_FEATURE_WIDTH + PATH_FEATURE_WIDTH, _WIDTH)
        self.fine = TemporalConvolution(_WIDTH)
        self.coarse = TemporalConvolution(_WIDTH)
        self.pair = nn.Linear(2 * _WIDTH, _WIDTH)
        self.encoders = build_transformer(_WIDTH, depth=2, drop_columns=0.0)
        self.drop = nn.Dropout(dropout)
        self.classifier = nn.Linear(2 * _WIDTH, class_count)

    def encode_frames(self, frames: Tensor) -> Tensor:
        features: Tensor = self.encoder(frames)
        return features

    def embed_window(self, features: Tensor, track: Tensor) -> Tensor:
        motion_features = compute_motion_features(track)
        path_features = compute_path_features(motion_features[..., XY])
        tokens = self.fine(features + self.motion(torch.cat([motion_features, path_features], -1)))
        tokens = self.coarse(self.pair(concatenate_tick_pairs(tokens, _WIDTH)))
        tokens = self.encoders(add_positional_encoding(tokens, _WIDTH))
        embedding: Tensor = self.drop(torch.cat([tokens.mean(1), tokens.amax(1)], -1))
        return embedding


class _PathEncoder(nn.Module):
    """Embeds a 2-D path of `RESAMPLED_FRAME_COUNT` points."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Sequential(nn.Linear(2 * PATH_FEATURE_WIDTH, _PATH_WIDTH), nn.ReLU())
        self.mixer = TemporalConvolution(_PATH_WIDTH)
        self.whole = nn.Sequential(
            nn.Linear(RESAMPLED_FRAME_COUNT // 4 * _PATH_WIDTH, 160),
            nn.ReLU(),
            nn.Linear(160, 96),
            nn.ReLU(),
            nn.Linear(96, PATH_SLICE.stop - PATH_SLICE.start),
        )

    def forward(self, points: Tensor) -> Tensor:
        point_pairs = compute_path_features(points).reshape(
            len(points), RESAMPLED_FRAME_COUNT // 2, -1
        )
        tokens = self.mixer(self.local(point_pairs))
        embedding: Tensor = self.whole((tokens[:, ::2] + tokens[:, 1::2]).flatten(1))
        return embedding


class MotionNetwork(nn.Module):
    """Maps resampled motion rows to three unit vectors: movement, path and hand shape."""

    def __init__(self) -> None:
        super().__init__()
        self.whole = MotionJoints(MOTION_SLICE.stop)
        self.path = _PathEncoder()
        self.shape = nn.Sequential(
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(),
            nn.Linear(_WIDTH, SHAPE_SLICE.stop - SHAPE_SLICE.start),
        )

    def encode_rows(self, rows: Tensor) -> Tensor:
        features = self.whole.encode_frames(rows[..., ROW_JOINTS].reshape(-1, JOINT_COUNT, 3))
        return features.reshape(len(rows), -1, _WIDTH)

    def embed_movement(self, features: Tensor, rows: Tensor) -> Tensor:
        # The padding is the presence column: every row has a hand.
        track = functional.pad(rows[..., ROW_POSITION], (0, 1), value=1.0)
        embedding: Tensor = self.whole.classifier(self.whole.embed_window(features, track))
        return embedding

    def forward(self, rows: Tensor) -> Tensor:
        features = self.encode_rows(rows)
        palm_path = rows[..., ROW_XY] / rows[..., ROW_LOG_SIZE].mean(1, keepdim=True).exp()
        drawn_path = palm_path + 0.5 * rows[..., _ROW_INDEX_TIP_XY]
        embeddings = [
            self.embed_movement(features, rows),
            self.path(drawn_path),
            self.shape(features).mean(1),
        ]
        return torch.cat([functional.normalize(vector, dim=-1) for vector in embeddings], -1)
