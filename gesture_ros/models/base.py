"""The network interface that training and export rely on."""

from torch import Tensor, nn

from gesture_ros.core.track_columns import PRESENCE


class GestureNetwork(nn.Module):
    """A frame encoder followed by a temporal model.

    On a stream, each frame is encoded once, and a window of cached features is classified per tick.
    """

    feature_width: int
    classifier: nn.Linear
    # Parameters of the published architecture that only multiply padding and are omitted here.
    unused_parameters = 0

    def encode_frames(self, frames: Tensor) -> Tensor:
        """Encode each frame independently: (frames, ...) to (frames, feature_width)."""
        raise NotImplementedError

    def embed_window(self, features: Tensor, track: Tensor) -> Tensor:
        """Return one embedding per window. `features` and `track` are 0 at ticks with no hand."""
        raise NotImplementedError

    def forward(self, frames: Tensor, track: Tensor) -> Tensor:
        """Return the logits of whole clips: (clips, time, ...) to (clips, classes)."""
        features = self.encode_frames(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        logits: Tensor = self.classifier(self.embed_window(features * track[..., PRESENCE], track))
        return logits
