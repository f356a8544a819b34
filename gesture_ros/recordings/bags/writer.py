"""Writes pipeline inputs to a standard ROS 2 bag."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from gesture_ros.arrays import Array
from gesture_ros.core.observations import Capture
from gesture_ros.core.pixel_scale import PixelScale
from gesture_ros.files import create_atomically
from gesture_ros.imaging.conversion import standardize_image
from gesture_ros.pipeline.codec import MessageEncoder, get_message_typestore
from gesture_ros.pipeline.runner import InputMessage, get_input_topic
from gesture_ros.settings.cameras import COMPRESSED_IMAGE_TYPE, get_camera_info_topic

_MAX_DEPTH_MILLIMETRES = 65535


class BagWriter:
    """Writes images to /camera/STREAM/image_raw. `compress` selects JPEG, and PNG for 16 bits."""

    def __init__(self, writer: Writer, compress: bool) -> None:
        self._writer = writer
        self._compress = compress
        self._connections: dict[str, Connection] = {}
        self.encoder = MessageEncoder(get_message_typestore().types.__getitem__)

    def write_input(self, value: InputMessage) -> None:
        if not isinstance(value, Capture):
            self.write_message(
                f"/{get_input_topic(value)}", value.stamp, self.encoder.encode_value(value)
            )
            return
        topic, image = f"/camera/{value.stream}/image_raw", value.decode()
        header = self.encoder.encode_header(value.stamp, value.frame_id)
        if value.camera is not None:
            self.write_message(
                get_camera_info_topic(topic),
                value.stamp,
                self.encoder.encode_camera_info(header, value.camera),
            )
        if not self._compress:
            self.write_message(topic, value.stamp, self.encoder.encode_image(header, image))
            return
        if value.stream == "depth":
            transport, (image_format, data) = (
                "compressedDepth",
                _compress_depth(image, value.pixel_scale),
            )
        else:
            transport, (image_format, data) = "compressed", _compress_image(image)
        message = self.encoder.types(COMPRESSED_IMAGE_TYPE)(
            header=header, format=image_format, data=np.frombuffer(data, np.uint8)
        )
        self.write_message(f"{topic}/{transport}", value.stamp, message)

    def write_message(self, topic: str, log_time: int, message: Any) -> None:
        message_type = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, message_type, typestore=get_message_typestore()
            )
        self._writer.write(
            self._connections[topic],
            log_time,
            get_message_typestore().serialize_cdr(message, message_type),
        )


@contextmanager
def create_bag(path: Path, compress: bool = False, sqlite: bool = False) -> Iterator[BagWriter]:
    storage = StoragePlugin.SQLITE3 if sqlite else StoragePlugin.MCAP
    with (
        create_atomically(path) as temporary_path,
        Writer(temporary_path, version=8, storage_plugin=storage) as writer,
    ):
        yield BagWriter(writer, compress)


def _compress_image(image: Array) -> tuple[str, bytes]:
    if image.dtype == np.uint16:
        return "mono16; png compressed mono16", cv2.imencode(".png", image)[1].tobytes()
    if image.ndim == 2:
        return "mono8; jpeg compressed mono8", cv2.imencode(".jpg", image)[1].tobytes()
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return "rgb8; jpeg compressed bgr8", cv2.imencode(".jpg", bgr)[1].tobytes()


def _compress_depth(depth: Array, pixel_scale: PixelScale | None) -> tuple[str, bytes]:
    if depth.dtype != np.uint16:
        millimetres = np.rint(standardize_image("depth", depth, pixel_scale=pixel_scale) * 1000)
        depth = np.where(millimetres <= _MAX_DEPTH_MILLIMETRES, millimetres, 0).astype(np.uint16)
    # The compressedDepth header: a format code and two parameters that 16UC1 does not use.
    header = struct.pack("<iff", 0, 0, 0)
    return "16UC1; compressedDepth png", header + cv2.imencode(".png", depth)[1].tobytes()
