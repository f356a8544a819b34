"""The registry of network architectures."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial

from gesture_ros.errors import GestureError
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.causal import build_causal_frames, build_causal_joints
from gesture_ros.models.compact import CompactFrames, CompactJoints
from gesture_ros.models.jointsformer import Jointsformer
from gesture_ros.models.motion import MotionJoints
from gesture_ros.models.resnet_transformer import ResNetTransformer

# A factory takes `class_count` and `channel_count`. Its keyword-only parameters are recipe keys.
NetworkFactory = Callable[..., GestureNetwork]

IMAGE_ARCHITECTURES: dict[str, NetworkFactory] = {
    "resnet18-transformer": ResNetTransformer,
    "compact-frames": CompactFrames,
    "causal-frames": build_causal_frames,
}
SKELETON_ARCHITECTURES: dict[str, NetworkFactory] = {
    "jointsformer": Jointsformer,
    "jointsformer-linear": partial(Jointsformer, embedding="linear"),
    "jointsformer-pooled": partial(Jointsformer, depth=0),
    "compact-joints": CompactJoints,
    "causal-joints": build_causal_joints,
    "motion-joints": MotionJoints,
}
ARCHITECTURES = IMAGE_ARCHITECTURES | SKELETON_ARCHITECTURES
CAUSAL_ARCHITECTURES = ("causal-frames", "causal-joints")


def build_network(
    architecture: str,
    class_count: int,
    channel_count: int = 3,
    settings: Mapping[str, object] | None = None,
) -> GestureNetwork:
    """Return a new network. `settings` are the keyword arguments of the architecture's factory."""
    if architecture not in ARCHITECTURES:
        raise GestureError(
            f"unknown architecture '{architecture}'; expected one of {', '.join(ARCHITECTURES)}"
        )
    factory = ARCHITECTURES[architecture]
    settings = settings or {}
    valid_keys = [
        parameter.name
        for parameter in inspect.signature(factory).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY
    ]
    if unknown_keys := [key for key in settings if key not in valid_keys]:
        raise GestureError(
            f"{architecture} has no setting {', '.join(unknown_keys)}; "
            f"valid settings are {', '.join(valid_keys)}"
        )
    return factory(class_count, channel_count, **settings)


def count_parameters(network: GestureNetwork) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
