"""Publishes a bag, a video, a webcam or the demo as camera topics, in real time."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.publisher import Publisher

from gesture_ros.bringup.plan import get_player_topic
from gesture_ros.bringup.sources import open_source
from gesture_ros.core.observations import STREAMS, Capture
from gesture_ros.errors import BadImageError
from gesture_ros.nodes.diagnostics import format_diagnostic_name
from gesture_ros.nodes.executor_loop import ExecutorLoop, open_ros_session
from gesture_ros.nodes.interfaces import (
    DIAGNOSTICS_TOPIC,
    ENCODER,
    get_topic_type,
    import_interface,
    make_qos_profile,
)
from gesture_ros.nodes.parameters import declare_read_only_parameters, read_parameter_overrides
from gesture_ros.pipeline.runner import (
    InputMessage,
    StreamClock,
    append_flush_frames,
    get_input_topic,
)
from gesture_ros.recordings.videos import is_device
from gesture_ros.settings.cameras import CAMERA_INFO_TYPE, IMAGE_TYPE, get_camera_info_topic
from gesture_ros.settings.parameters import load_settings

_STARTUP_TIMEOUT_SECONDS = 60.0
_DISCOVERY_SECONDS = 1.0
_DRAIN_SECONDS = 1.0
_PARAMETER_DESCRIPTIONS = {
    "source": "A bag, a video, a webcam's index or device, or demo.",
    "loop": "Repeat the source indefinitely.",
    "wait_for": "The nodes that must be active before the first frame.",
} | {f"{stream}_topic": f"The bag's {stream} topic; empty to detect it." for stream in STREAMS}


def main(arguments: Sequence[str]) -> None:
    with open_ros_session(arguments) as executor_loop:
        _play_source(executor_loop)


def _play_source(executor_loop: ExecutorLoop) -> None:
    overrides = read_parameter_overrides("player", _PARAMETER_DESCRIPTIONS)
    source, loop = str(overrides.pop("source", 0)), overrides.pop("loop", False)
    required_nodes = overrides.pop("wait_for", "").split(",")
    recording = open_source(source, load_settings(overrides))
    player = PlayerNode(recording.topics, executor_loop)
    player.wait_for_nodes([name for name in required_nodes if name])
    while True:
        if is_device(source):
            player.play_messages(recording.read_messages(), is_paced=False)
        else:
            player.play_messages(append_flush_frames(recording.read_messages()), is_paced=True)
        executor_loop.wait_until(_DRAIN_SECONDS)
        if executor_loop.is_stopped or not loop:
            break
    for warning in recording.warnings:
        player.get_logger().warning(warning)


class PlayerNode(Node):  # type: ignore[misc]
    def __init__(self, topics: Iterable[str], executor_loop: ExecutorLoop) -> None:
        super().__init__("player")
        declare_read_only_parameters(self, _PARAMETER_DESCRIPTIONS)
        self._executor_loop = executor_loop
        self._data_publishers: dict[str, Publisher] = {}
        self._info_publishers: dict[str, Publisher] = {}
        for topic in topics:
            name, is_image = get_player_topic(topic), topic in STREAMS
            self._data_publishers[topic] = self.create_publisher(
                import_interface(IMAGE_TYPE) if is_image else get_topic_type(topic),
                name,
                make_qos_profile(),
            )
            if is_image:
                self._info_publishers[topic] = self.create_publisher(
                    import_interface(CAMERA_INFO_TYPE),
                    get_camera_info_topic(name),
                    make_qos_profile(1),
                )
        executor_loop.add_node(self)

    def wait_for_nodes(self, node_names: Iterable[str]) -> None:
        """Block until the nodes are active, because earlier frames would be lost."""
        pending_names = {format_diagnostic_name(self.get_namespace(), name) for name in node_names}

        def on_diagnostics(message: DiagnosticArray) -> None:
            pending_names.difference_update(
                status.name
                for status in message.status
                if any((pair.key, pair.value) == ("state", "active") for pair in status.values)
            )

        subscription = self.create_subscription(
            DiagnosticArray, DIAGNOSTICS_TOPIC, on_diagnostics, make_qos_profile(50)
        )
        if (
            not self._executor_loop.wait_until(_STARTUP_TIMEOUT_SECONDS, lambda: not pending_names)
            and not self._executor_loop.is_stopped
        ):
            self.get_logger().warning(f"starting without {', '.join(sorted(pending_names))}")
        self.destroy_subscription(subscription)
        self._executor_loop.wait_until(_DISCOVERY_SECONDS)

    def play_messages(self, messages: Iterable[InputMessage], is_paced: bool) -> None:
        clock, start_time = StreamClock(), None
        for message in messages:
            if self._executor_loop.is_stopped:
                return
            try:
                outgoing = self._encode_message(message)
            except BadImageError as error:
                self.get_logger().warning(f"dropping frames: {error}", once=True)
                continue
            start_time = time.monotonic() if start_time is None else start_time
            if is_paced:
                time.sleep(max(start_time + clock.advance_time(message) - time.monotonic(), 0))
            for publisher, encoded in outgoing:
                publisher.publish(encoded)
            self._executor_loop.spin_once()

    def _encode_message(self, message: InputMessage) -> list[tuple[Publisher, Any]]:
        """Return the ROS messages to publish. An image is encoded only if it has a subscriber."""
        topic = get_input_topic(message)
        publisher = self._data_publishers[topic]
        if not isinstance(message, Capture):
            return [(publisher, ENCODER.encode_value(message))]
        header = ENCODER.encode_header(message.stamp, message.frame_id)
        info_publisher = self._info_publishers[topic]
        outgoing = []
        if message.camera is not None and info_publisher.get_subscription_count():
            outgoing.append((info_publisher, ENCODER.encode_camera_info(header, message.camera)))
        if publisher.get_subscription_count():
            outgoing.append((publisher, ENCODER.encode_image(header, message.decode())))
        return outgoing
