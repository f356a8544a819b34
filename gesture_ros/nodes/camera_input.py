"""Subscribes to a camera stream with the message type and reliability of its publisher."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.validate_topic_name import validate_topic_name
from rosbags.serde import SerdeError

from gesture_ros.core.observations import Capture, Stream
from gesture_ros.errors import GestureError
from gesture_ros.imaging.decoding import parse_camera_info
from gesture_ros.imaging.frozen_frames import FrozenFrameDetector
from gesture_ros.nodes.interfaces import import_interface, make_qos_profile
from gesture_ros.pipeline.codec import CaptureFactory, get_message_typestore
from gesture_ros.settings.cameras import (
    CAMERA_INFO_TYPE,
    COMPRESSED_IMAGE_TYPE,
    IMAGE_TYPE,
    find_matching_preset,
    get_camera_info_topic,
    list_transport_topics,
    load_camera_presets,
)

IMAGE_TYPES = (IMAGE_TYPE, COMPRESSED_IMAGE_TYPE)
_FRAME_TIMEOUT_SECONDS = 1.0
_CAMERA_INFO_REFRESH_SECONDS = 5.0
_OUT_OF_ORDER_WARNING_SECONDS = 2.0
_QUEUE_DEPTH = 6


class PublisherInfo(NamedTuple):
    topic: str
    type_name: str
    is_reliable: bool


def find_publisher_info(node: Node, topic: str, stream: Stream | None) -> PublisherInfo | None:
    """Return the first transport of `topic`, raw or compressed, that has an image publisher."""
    for transport_topic in list_transport_topics(topic, stream):
        publishers = [
            publisher
            for publisher in node.get_publishers_info_by_topic(transport_topic)
            if publisher.topic_type in IMAGE_TYPES
        ]
        if publishers:
            is_reliable = all(
                publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE
                for publisher in publishers
            )
            return PublisherInfo(transport_topic, publishers[0].topic_type, is_reliable)
    return None


def describe_duplicate_publishers(node: Node, topic: str) -> str:
    """Return a warning if `topic` has more than one publisher, else ''."""
    publisher_count = node.count_publishers(topic)
    if publisher_count <= 1:
        return ""
    return f"{topic} has {publisher_count} publishers; stop or remap all but one"


def resolve_stream_topic(node: Node, stream: Stream, topic: str) -> str:
    try:
        validate_topic_name(topic)
    except InvalidTopicNameException:
        raise GestureError(f"{stream}_topic: '{topic}' is not a valid topic name") from None
    return str(node.resolve_topic_name(topic))


def subscribe_to_images(
    node: Node, publisher: PublisherInfo, queue_depth: int, callback: Callable[[Any], None]
) -> Subscription:
    """Subscribe to the serialized bytes, so that pixels are not copied into an rclpy message."""

    def on_serialized_message(data: bytes) -> None:
        try:
            message = get_message_typestore().deserialize_cdr(data, publisher.type_name)
        except SerdeError as error:
            node.get_logger().warning(
                f"dropping a malformed frame on {publisher.topic}: {error}", once=True
            )
        else:
            callback(message)

    return node.create_subscription(
        import_interface(publisher.type_name),
        publisher.topic,
        on_serialized_message,
        make_qos_profile(queue_depth, publisher.is_reliable),
        raw=True,
    )


class CameraInput:
    """The subscription is reliable if the publisher is, because best effort loses large images."""

    def __init__(
        self,
        node: Node,
        stream: Stream,
        topic: str,
        callback: Callable[[Capture], None],
        frozen_frame_detector: FrozenFrameDetector | None = None,
    ) -> None:
        self.stream = stream
        self.topic = resolve_stream_topic(node, stream, topic)
        self._node = node
        self._callback = callback
        self._frozen_frame_detector = frozen_frame_detector
        self._capture_factory = CaptureFactory(stream)
        self._publisher_info: PublisherInfo | None = None
        self._image_subscription: Subscription | None = None
        self._info_subscription: Subscription | None = None
        self._last_frame_time = -math.inf
        self._last_info_time = -math.inf
        self._last_out_of_order_time = -math.inf
        self._last_stamp = 0
        # Generating the deserializers at the first frame would make the following frames late.
        for type_name in IMAGE_TYPES:
            get_message_typestore().get_msgdef(type_name)
        self.refresh_subscription()

    @property
    def is_usable(self) -> bool:
        detector = self._frozen_frame_detector
        return self.is_receiving and not (detector and detector.is_frozen)

    @property
    def is_receiving(self) -> bool:
        return time.monotonic() - self._last_frame_time < _FRAME_TIMEOUT_SECONDS

    def refresh_subscription(self) -> None:
        """Call periodically: a driver may start late, or restart with another type or QoS."""
        if not self.is_receiving:
            publisher = (
                find_publisher_info(self._node, self.topic, self.stream)
                or self._publisher_info
                or PublisherInfo(self.topic, IMAGE_TYPE, is_reliable=False)
            )
            if publisher != self._publisher_info:
                self._replace_image_subscription(publisher)
        # CameraInfo is only sampled: a callback per frame would cost as much as the image's.
        is_info_due = time.monotonic() - self._last_info_time > _CAMERA_INFO_REFRESH_SECONDS
        if self._info_subscription is None and is_info_due:
            self._info_subscription = self._node.create_subscription(
                import_interface(CAMERA_INFO_TYPE),
                get_camera_info_topic(self.topic),
                self._on_camera_info,
                make_qos_profile(1, reliable=False),
            )

    def get_duplicate_publisher_warning(self) -> str:
        """Warn only while stamps are out of order, because DDS still lists a killed driver."""
        elapsed_seconds = time.monotonic() - self._last_out_of_order_time
        if self._publisher_info and elapsed_seconds < _OUT_OF_ORDER_WARNING_SECONDS:
            return describe_duplicate_publishers(self._node, self._publisher_info.topic)
        return ""

    def get_troubleshooting_hint(self) -> str:
        if self.is_receiving:
            return "Restart the camera or its driver"
        preset = find_matching_preset(self.topic)
        if preset is None:
            return "Check the topic name with: gesture-ros doctor"
        return f"Start the driver with: {load_camera_presets()[preset]['driver']}"

    def close(self) -> None:
        for subscription in (self._image_subscription, self._info_subscription):
            if subscription is not None:
                self._node.destroy_subscription(subscription)

    def _replace_image_subscription(self, publisher: PublisherInfo) -> None:
        if self._image_subscription is not None:
            self._node.destroy_subscription(self._image_subscription)
        self._publisher_info = publisher
        self._image_subscription = subscribe_to_images(
            self._node, publisher, _QUEUE_DEPTH, self._on_image
        )

    def _on_image(self, message: Any) -> None:
        now = self._last_frame_time = time.monotonic()
        capture = self._capture_factory.make_capture(message, time.time_ns())
        if capture.stamp < self._last_stamp:
            self._last_out_of_order_time = now
        self._last_stamp = capture.stamp
        if self._frozen_frame_detector:
            self._frozen_frame_detector.add_frame(message.data, capture.decode, now)
        if self.is_usable:
            self._callback(capture)

    def _on_camera_info(self, message: Any) -> None:
        self._capture_factory.camera = parse_camera_info(message)
        self._last_info_time = time.monotonic()
        self._node.destroy_subscription(self._info_subscription)
        self._info_subscription = None
