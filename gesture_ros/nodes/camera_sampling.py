"""Reads live camera topics for the `doctor` and `record` commands."""

import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

from rclpy.node import Node

from gesture_ros.core.observations import STREAMS, Capture
from gesture_ros.errors import GestureError
from gesture_ros.nodes.camera_input import (
    IMAGE_TYPES,
    CameraInput,
    PublisherInfo,
    describe_duplicate_publishers,
    find_publisher_info,
    subscribe_to_images,
)
from gesture_ros.nodes.executor_loop import ExecutorLoop
from gesture_ros.nodes.listener import create_tool_node
from gesture_ros.pipeline.codec import get_message_typestore
from gesture_ros.recordings.samples import TopicSample
from gesture_ros.settings.cameras import get_camera_info_topic, strip_transport_suffix
from gesture_ros.settings.parameters import Settings

_DISCOVERY_SECONDS = 2.0
# Fast DDS repeats a missed discovery announcement only every 3 s.
_TIMEOUT_SECONDS = 8.0
_REFRESH_SECONDS = 0.2
_QUEUE_DEPTH = 30


def sample_live_topics(executor_loop: ExecutorLoop, seconds: float) -> dict[str, TopicSample]:
    """Return `seconds` of messages from every published image topic, by topic name."""
    node = create_tool_node(executor_loop, "doctor")
    if executor_loop.wait_until(_TIMEOUT_SECONDS, lambda: bool(_list_image_publishers(node))):
        executor_loop.wait_until(_DISCOVERY_SECONDS)
    samples = {}
    for publisher in _list_image_publishers(node):
        has_camera_info = node.count_publishers(get_camera_info_topic(publisher.topic)) > 0
        sample = TopicSample(_describe_delivery(node, publisher), has_camera_info)
        samples[publisher.topic] = sample
        get_message_typestore().get_msgdef(publisher.type_name)
        subscribe_to_images(node, publisher, _QUEUE_DEPTH, partial(_record_message, sample))
    # A publisher may discover the subscription late, so `seconds` starts at the first frame.
    if samples and executor_loop.wait_until(
        _TIMEOUT_SECONDS, lambda: any(sample.messages for sample in samples.values())
    ):
        executor_loop.wait_until(seconds)
    return samples


def iterate_live_captures(executor_loop: ExecutorLoop, settings: Settings) -> Iterator[Capture]:
    """Yield the frames of the topics in `settings` until `executor_loop` is stopped."""
    node = create_tool_node(executor_loop, "recorder")
    queue = deque[Capture]()
    cameras = [
        CameraInput(node, stream, settings.get_stream_topic(stream), queue.append)
        for stream in STREAMS
        if settings.get_stream_topic(stream)
    ]
    last_frame_time = time.monotonic()
    while not executor_loop.is_stopped:
        for camera in cameras:
            camera.refresh_subscription()
        if executor_loop.wait_until(_REFRESH_SECONDS, lambda: bool(queue)):
            last_frame_time = time.monotonic()
            yield queue.popleft()
        elif time.monotonic() - last_frame_time > _TIMEOUT_SECONDS:
            raise GestureError(
                f"no frames on {cameras[0].topic}. {cameras[0].get_troubleshooting_hint()}"
            )


def _list_image_publishers(node: Node) -> list[PublisherInfo]:
    base_topics = {
        strip_transport_suffix(topic)
        for topic, type_names in node.get_topic_names_and_types()
        if any(type_name in IMAGE_TYPES for type_name in type_names)
    }
    publishers = [find_publisher_info(node, topic, stream=None) for topic in sorted(base_topics)]
    return [publisher for publisher in publishers if publisher is not None]


def _describe_delivery(node: Node, publisher: PublisherInfo) -> str:
    reliability = "best effort, which can lose large frames"
    if publisher.is_reliable:
        reliability = "reliable"
    warning = describe_duplicate_publishers(node, publisher.topic)
    return f"{reliability}, {warning}" if warning else reliability


def _record_message(sample: TopicSample, message: Any) -> None:
    sample.add_message(time.time_ns(), message)
