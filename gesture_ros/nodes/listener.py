"""Subscribes to the package's topics, for CLI commands that monitor a graph."""

import os
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from gesture_ros.core.messages import GESTURE_TOPIC
from gesture_ros.nodes.executor_loop import ExecutorLoop
from gesture_ros.nodes.interfaces import get_topic_type, make_qos_profile
from gesture_ros.pipeline.codec import decode_value


def create_tool_node(executor_loop: ExecutorLoop, purpose: str, namespace: str = "/") -> Node:
    node = Node(
        f"gesture_{purpose}_{os.getpid()}", namespace=namespace, start_parameter_services=False
    )
    executor_loop.add_node(node)
    return node


def subscribe_to_topic(
    executor_loop: ExecutorLoop,
    namespace: str,
    callback: Callable[[Any], None],
    topic: str = GESTURE_TOPIC,
) -> None:
    """Call `callback` with each decoded message of `topic` in `namespace`."""
    node = create_tool_node(executor_loop, "listener_" + topic.replace("/", "_"), namespace)
    node.create_subscription(
        get_topic_type(topic),
        topic,
        lambda message: callback(decode_value(message)),
        make_qos_profile(50),
    )
