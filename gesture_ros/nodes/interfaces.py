"""The rclpy message classes, QoS profiles and message encoder of the package's topics."""

import array
import importlib
from functools import cache
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from gesture_ros.arrays import Array
from gesture_ros.core.messages import (
    CROP_TOPIC,
    DEBUG_TOPIC,
    DISARM_TOPIC,
    GESTURE_TOPIC,
    HANDS_TOPIC,
    MODE_TOPIC,
    NORMALS_TOPIC,
    RENEW_TOPIC,
    SKELETON_TOPIC,
    STATUS_TOPIC,
)
from gesture_ros.errors import GestureError
from gesture_ros.pipeline.codec import MESSAGE_TYPE_PREFIX, MessageEncoder, infer_image_encoding
from gesture_ros.settings.cameras import IMAGE_TYPE

DIAGNOSTICS_TOPIC = "/diagnostics"
_QUEUE_DEPTH = 8
_TOPIC_TYPE_NAMES = {
    CROP_TOPIC: MESSAGE_TYPE_PREFIX + "HandCrop",
    NORMALS_TOPIC: MESSAGE_TYPE_PREFIX + "HandCrop",
    SKELETON_TOPIC: MESSAGE_TYPE_PREFIX + "HandSkeleton",
    GESTURE_TOPIC: MESSAGE_TYPE_PREFIX + "GestureStamped",
    STATUS_TOPIC: MESSAGE_TYPE_PREFIX + "GestureStatus",
    HANDS_TOPIC: MESSAGE_TYPE_PREFIX + "HandArray",
    DISARM_TOPIC: "builtin_interfaces/msg/Time",
    RENEW_TOPIC: "std_msgs/msg/UInt32",
    MODE_TOPIC: "std_msgs/msg/String",
    DEBUG_TOPIC: IMAGE_TYPE,
}


@cache
def import_interface(name: str) -> Any:
    """Return the message or service class for a `name` such as std_msgs/msg/String."""
    package, subpackage, class_name = name.split("/")
    interface = getattr(importlib.import_module(f"{package}.{subpackage}"), class_name, None)
    if interface is None:
        raise GestureError(f"unknown ROS interface {name}")
    return interface


def import_tf_message(purpose: str) -> Any:
    """Return TFMessage, which every ROS distribution has but the ROS wheels lack."""
    try:
        return import_interface("tf2_msgs/msg/TFMessage")
    except ImportError:
        raise GestureError(f"{purpose} needs the ROS package tf2_msgs") from None


def get_topic_type(topic: str) -> Any:
    return import_interface(
        _TOPIC_TYPE_NAMES.get(topic, MESSAGE_TYPE_PREFIX + "GestureProbabilities")
    )


def make_qos_profile(depth: int = _QUEUE_DEPTH, reliable: bool = True) -> QoSProfile:
    """The queue is short and volatile, so slow or late subscribers receive no stale messages."""
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability, durability=DurabilityPolicy.VOLATILE)


def get_topic_qos(topic: str, max_hands: int) -> QoSProfile:
    """Return a profile that queues `_QUEUE_DEPTH` ticks, also with one message per hand."""
    is_per_hand = "track_ids" in get_topic_type(topic).get_fields_and_field_types()
    return make_qos_profile(_QUEUE_DEPTH * max_hands if is_per_hand else _QUEUE_DEPTH)


def _convert_to_array(values: Array) -> Any:
    """rclpy validates every sequence type except array.array element by element."""
    packed = array.array(values.dtype.char)
    packed.frombytes(values.tobytes())
    return packed


class _CvBridgeArray(np.ndarray):  # type: ignore[type-arg, unused-ignore]
    """Restores `tostring`, which the cv_bridge on PyPI calls and NumPy 2.3 removed."""

    def tostring(self, order: Any = "C") -> Any:
        return _convert_to_array(np.frombuffer(self.tobytes(order), np.uint8))


class _RosEncoder(MessageEncoder):
    _bridge = CvBridge()

    def encode_image(self, header: Any, image: Array) -> Any:
        # A crop without a hand is empty, and cv_bridge would divide by its height.
        if not image.size:
            return super().encode_image(header, image)
        # Only 8-bit images need an encoding. cv_bridge derives the others, such as 16UC1.
        encoding = infer_image_encoding(image) if image.itemsize == 1 else "passthrough"
        message = self._bridge.cv2_to_imgmsg(image.view(_CvBridgeArray), encoding)
        message.header = header
        return message


ENCODER = _RosEncoder(import_interface, _convert_to_array)
