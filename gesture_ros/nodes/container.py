"""Connects the stage nodes of one process. Messages between them bypass DDS."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from rclpy.subscription import Subscription

from gesture_ros.bringup.plan import get_player_topic
from gesture_ros.core.messages import STATUS_TOPIC, Status
from gesture_ros.core.observations import STREAMS, DetectionState
from gesture_ros.errors import GestureError
from gesture_ros.imaging.frozen_frames import FrozenFrameDetector
from gesture_ros.nodes.camera_input import CameraInput, find_publisher_info, resolve_stream_topic
from gesture_ros.nodes.executor_loop import ExecutorLoop, PeriodicTask
from gesture_ros.nodes.interfaces import get_topic_qos, get_topic_type
from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.pipeline.codec import decode_value
from gesture_ros.pipeline.routing import Endpoint, route_messages
from gesture_ros.stages.stage import StageOutputs

_POLL_PERIOD_SECONDS = 0.05
_SUBSCRIPTION_PERIOD_SECONDS = 0.25
_DIAGNOSTICS_PERIOD_SECONDS = 1.0
_STARTUP_GRACE_SECONDS = 2.5


class NodeContainer:
    """Messages are routed by key: a topic's resolved name (see `_get_routing_key`)."""

    def __init__(self, nodes: list[StageNode], is_replay: bool) -> None:
        self._nodes = nodes
        self._is_replay = is_replay
        self._node_endpoints = {
            node: Endpoint.from_stage_spec(
                node.spec, node.receive_message, partial(_get_routing_key, node)
            )
            for node in nodes
        }
        self._local_keys = {
            _get_routing_key(node, topic) for node in nodes for topic in node.spec.outputs
        }
        # Only the fusion node's status says whether the graph works without a failed camera.
        status_node = next((node for node in nodes if STATUS_TOPIC in node.spec.outputs), nodes[0])
        self._status_key = _get_routing_key(status_node, STATUS_TOPIC)
        status_endpoint = Endpoint(
            [STATUS_TOPIC], {STATUS_TOPIC: self._status_key}, self._on_status
        )
        self._endpoints = [*self._node_endpoints.values(), status_endpoint]
        self._status: Status | None = None
        self._cameras: dict[str, CameraInput] = {}
        self._subscriptions: dict[str, tuple[StageNode, Subscription]] = {}
        self._start_time = time.monotonic()

    def spin_nodes(self, executor_loop: ExecutorLoop) -> None:
        tasks = [
            PeriodicTask(_SUBSCRIPTION_PERIOD_SECONDS, self._update_subscriptions),
            PeriodicTask(_POLL_PERIOD_SECONDS, self._poll_stages),
            PeriodicTask(_DIAGNOSTICS_PERIOD_SECONDS, self._publish_diagnostics),
        ]
        try:
            executor_loop.spin(self._nodes, tasks)
        finally:
            for node in self._nodes:
                node.release_resources()

    def _route_message(self, key: str, value: Any) -> None:
        route_messages(self._endpoints, [(key, value)])

    def _on_message(self, key: str, message: Any) -> None:
        try:
            value = decode_value(message)
        except (ValueError, GestureError) as error:
            self._nodes[0].get_logger().warning(
                f"dropping a malformed {key} message: {error}", once=True
            )
        else:
            self._route_message(key, value)

    def _on_status(self, topic: str, status: Status) -> StageOutputs:
        self._status = status
        return []

    def _poll_stages(self) -> None:
        for node, endpoint in self._node_endpoints.items():
            route_messages(self._endpoints, endpoint.remap_outputs(node.poll_stage()))

    def _get_required_inputs(self) -> dict[str, tuple[StageNode, str]]:
        """Return, by routing key, the first node that requires the input, and its topic."""
        inputs: dict[str, tuple[StageNode, str]] = {}
        for node, endpoint in self._node_endpoints.items():
            if node.needs_input:
                for topic in node.spec.inputs:
                    inputs.setdefault(endpoint.resolved_topics[topic], (node, topic))
        if any(topic in STREAMS for _, topic in inputs.values()):
            inputs[self._status_key] = (self._nodes[0], STATUS_TOPIC)
        return inputs

    def _update_subscriptions(self) -> None:
        """Keep one subscription for each required input that this process does not produce."""
        inputs = self._get_required_inputs()
        for key in self._cameras.keys() - inputs.keys():
            self._cameras.pop(key).close()
        for key in self._subscriptions.keys() - inputs.keys():
            node, subscription = self._subscriptions.pop(key)
            node.destroy_subscription(subscription)
        for key, (node, topic) in inputs.items():
            if key in self._cameras:
                self._cameras[key].refresh_subscription()
            elif topic in STREAMS:
                # A video codec repeats a static frame exactly, and a replay controls no robot.
                detector = None if self._is_replay else FrozenFrameDetector(self._is_hand_detected)
                self._cameras[key] = CameraInput(
                    node,
                    stream=topic,
                    topic=node.settings.get_stream_topic(topic),
                    callback=partial(self._route_message, key),
                    frozen_frame_detector=detector,
                )
            elif key not in self._subscriptions and key not in self._local_keys:
                subscription = node.create_subscription(
                    get_topic_type(topic),
                    topic,
                    partial(self._on_message, key),
                    get_topic_qos(topic, node.settings.max_hands),
                )
                self._subscriptions[key] = (node, subscription)

    def _is_hand_detected(self) -> bool:
        return any(node.is_hand_detected for node in self._nodes)

    def _publish_diagnostics(self) -> None:
        is_starting = time.monotonic() - self._start_time < _STARTUP_GRACE_SECONDS
        status, self._status = self._status, None
        if status is None:
            is_blind = not any(camera.is_usable for camera in self._cameras.values())
        else:
            is_blind = status.visibility == DetectionState.BLIND
        has_duplicate_publishers = any(
            camera.get_duplicate_publisher_warning() for camera in self._cameras.values()
        )
        for node, endpoint in self._node_endpoints.items():
            if has_duplicate_publishers:
                node.late_topics.clear()
            warnings = []
            if node.is_active and not is_starting:
                warnings = [
                    self._get_camera_warning(node, camera, is_blind)
                    for key, camera in self._cameras.items()
                    if key in endpoint.resolved_topics.values()
                    and node.requires_stream(camera.stream)
                ]
            node.publish_diagnostics([warning for warning in warnings if warning], is_blind)

    def _get_camera_warning(self, node: StageNode, camera: CameraInput, is_blind: bool) -> str:
        if camera.is_usable:
            return camera.get_duplicate_publisher_warning()
        if camera.is_receiving:
            warning = f"the {camera.stream} image on {camera.topic} is frozen"
        elif camera.topic.endswith(get_player_topic(camera.stream)):
            # The player starts last, and reports the errors of its source itself.
            return ""
        else:
            warning = f"no {camera.stream} frames on {camera.topic}"
        available_streams = self._list_available_streams(node)
        if available_streams and not is_blind:
            return f"{warning}; continuing with {' and '.join(available_streams)}"
        return f"{warning}. {camera.get_troubleshooting_hint()}"

    def _list_available_streams(self, node: StageNode) -> list[str]:
        """Return the configured streams that have a publisher and have not failed here."""
        failed_streams = {
            camera.stream for camera in self._cameras.values() if not camera.is_usable
        }
        return [
            stream
            for stream in STREAMS
            if stream not in failed_streams
            and (topic := node.settings.get_stream_topic(stream))
            and find_publisher_info(node, node.resolve_topic_name(topic), stream)
        ]


def _get_routing_key(node: StageNode, topic: str) -> str:
    """A camera's key includes the stream, because one topic may supply two streams."""
    if topic in STREAMS:
        camera_topic = resolve_stream_topic(node, topic, node.settings.get_stream_topic(topic))
        return f"{topic} {camera_topic}"
    return str(node.resolve_topic_name(topic))
