"""Encodes times, headers, geometry and intrinsics as standard ROS messages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND


@dataclass(frozen=True)
class StandardMessageEncoder:
    """Builds messages for rclpy or rosbags, whose classes have no common base type.

    `types` maps a type name to its class. `sequence` converts an array to the representation
    that those classes require for a variable-length field.
    """

    types: Callable[[str], Any]
    sequence: Callable[[Array], Any] = np.asarray

    def encode_time(self, stamp: int) -> Any:
        seconds, nanoseconds = divmod(stamp, NANOSECONDS_PER_SECOND)
        return self.types("builtin_interfaces/msg/Time")(sec=seconds, nanosec=nanoseconds)

    def encode_header(self, stamp: int, frame_id: str) -> Any:
        return self.types("std_msgs/msg/Header")(stamp=self.encode_time(stamp), frame_id=frame_id)

    def encode_point(self, point: Iterable[float], type_name: str = "Point") -> Any:
        """`type_name` is Point, Vector3 or Quaternion."""
        fields = dict(zip("xyzw", map(float, point), strict=False))
        return self.types(f"geometry_msgs/msg/{type_name}")(**fields)

    def encode_pose(self, position: Iterable[float], orientation: Iterable[float]) -> Any:
        return self.types("geometry_msgs/msg/Pose")(
            position=self.encode_point(position),
            orientation=self.encode_point(orientation, "Quaternion"),
        )

    def encode_camera_info(self, header: Any, camera: Intrinsics) -> Any:
        matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)
        full_image_roi = self.types("sensor_msgs/msg/RegionOfInterest")(
            x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
        )
        return self.types("sensor_msgs/msg/CameraInfo")(
            header=header,
            height=camera.height,
            width=camera.width,
            distortion_model="plumb_bob",
            d=self.sequence(np.zeros(5)),
            k=matrix.ravel(),
            r=np.eye(3).ravel(),
            p=np.pad(matrix, ((0, 0), (0, 1))).ravel(),
            binning_x=0,
            binning_y=0,
            roi=full_image_roi,
        )
