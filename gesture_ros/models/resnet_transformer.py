"""ResNet-18 + Transformer (D'Eusanio et al., 3DV 2020)."""

from torch import Tensor, nn

from gesture_ros.errors import GestureError
from gesture_ros.models.attention import SingleResidualEncoder, add_positional_encoding
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.motion_features import MOTION_FEATURE_WIDTH, compute_motion_features

_BACKBONE_NAME = "resnet18.tv_in1k"
_BACKBONE_WIDTH = 512


class ResNetTransformer(GestureNetwork):
    """With `track`, each token includes the hand's motion, which a hand-centred crop omits."""

    def __init__(
        self,
        class_count: int,
        channel_count: int,
        *,
        depth: int = 6,
        width: int = 512,
        heads: int = 8,
        dropout: float = 0.1,
        pretrained: bool = False,
        track: bool = False,
    ) -> None:
        super().__init__()
        # Imported here, because the import takes seconds and only this architecture needs it.
        import timm

        try:
            # timm adapts the first layer to one or two channels in the same way as the paper.
            self.backbone = timm.create_model(
                _BACKBONE_NAME, pretrained=pretrained, in_chans=channel_count, num_classes=0
            )
        except OSError as error:
            raise GestureError(f"cannot download timm/{_BACKBONE_NAME}: {error}") from None
        self.feature_width = width
        self.narrow: nn.Module = nn.Identity()
        if width != _BACKBONE_WIDTH:
            self.narrow = nn.Linear(_BACKBONE_WIDTH, width)
        self.motion = nn.Linear(MOTION_FEATURE_WIDTH, width) if track else None
        blocks = [
            SingleResidualEncoder(width, head_count=heads, hidden_width=2 * width, dropout=dropout)
            for _ in range(depth)
        ]
        self.encoders = nn.Sequential(*blocks)
        self.classifier = nn.Linear(width, class_count)

    def encode_frames(self, frames: Tensor) -> Tensor:
        features: Tensor = self.narrow(self.backbone(frames))
        return features

    def embed_window(self, features: Tensor, track: Tensor) -> Tensor:
        tokens = add_positional_encoding(features, self.feature_width)
        if self.motion is not None:
            tokens = tokens + self.motion(compute_motion_features(track))
        encoded: Tensor = self.encoders(tokens)
        return encoded.mean(1)
