"""Structural types of ROS messages, satisfied by rclpy's classes and by those read from bags."""

from collections.abc import Sequence
from typing import Protocol

from gesture_ros.arrays import Array


class RawImageMessage(Protocol):
    """sensor_msgs/Image."""

    @property
    def height(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def encoding(self) -> str: ...

    @property
    def is_bigendian(self) -> int: ...

    @property
    def step(self) -> int: ...

    @property
    def data(self) -> bytes | Array: ...


class CompressedImageMessage(Protocol):
    """sensor_msgs/CompressedImage."""

    @property
    def format(self) -> str: ...

    @property
    def data(self) -> bytes | Array: ...


class TimeMessage(Protocol):
    """builtin_interfaces/Time."""

    @property
    def sec(self) -> int: ...

    @property
    def nanosec(self) -> int: ...


class Ros2CameraInfo(Protocol):
    width: int
    height: int
    k: Sequence[float] | Array


class Ros1CameraInfo(Protocol):
    width: int
    height: int
    K: Sequence[float] | Array


ImageMessage = RawImageMessage | CompressedImageMessage
CameraInfoMessage = Ros2CameraInfo | Ros1CameraInfo
