"""The executor under load."""

import time

from gesture_ros.nodes.executor_loop import PeriodicTask
from gesture_ros.nodes.interfaces import import_interface, make_qos_profile
from gesture_ros.nodes.listener import create_tool_node


def test_a_busy_subscription_does_not_starve_another(executor_loop):
    node, handled_topics = create_tool_node(executor_loop, "busy"), []
    message_type = import_interface("std_msgs/msg/Empty")
    publishers = {
        topic: node.create_publisher(message_type, topic, make_qos_profile())
        for topic in ("color", "depth")
    }

    def handle_and_republish(topic):
        handled_topics.append(topic)
        for publisher in publishers.values():
            publisher.publish(message_type())
        time.sleep(0.005)
        if len(handled_topics) == 60:
            executor_loop.request_stop()

    for topic in publishers:
        node.create_subscription(
            message_type,
            topic,
            lambda _, topic=topic: handle_and_republish(topic),
            make_qos_profile(),
        )
    assert executor_loop.wait_until(
        30, lambda: all(publisher.get_subscription_count() for publisher in publishers.values())
    )
    handle_and_republish("")
    executor_loop.spin([node], [PeriodicTask(0.05, lambda: None)])
    assert min(map(handled_topics.count, publishers)) >= 20
