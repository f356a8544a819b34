"""Transport selection, and the diagnostics of a live graph."""

from dataclasses import replace

import pytest

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.nodes.camera_input import find_publisher_info
from gesture_ros.nodes.interfaces import import_interface, make_qos_profile
from gesture_ros.nodes.listener import create_tool_node
from gesture_ros.settings.cameras import COMPRESSED_IMAGE_TYPE, IMAGE_TYPE
from support import filter_stream, render_swipe


def test_each_stream_selects_its_compressed_transport(executor_loop):
    node = create_tool_node(executor_loop, "driver")
    color_topic, depth_topic = "/lens/image/compressed", "/lens/image/compressedDepth"
    for topic in (color_topic, depth_topic):
        node.create_publisher(import_interface(COMPRESSED_IMAGE_TYPE), topic, make_qos_profile())
        assert executor_loop.wait_until(10, lambda topic=topic: node.count_publishers(topic) > 0)
    selected_topics = [
        find_publisher_info(node, "/lens/image", stream).topic
        for stream in ("color", "depth", None)
    ]
    assert selected_topics == [color_topic, depth_topic, color_topic]


@pytest.mark.slow
def test_diagnostics_report_a_rejected_gesture_and_a_duplicate_publisher(start_graph):
    graph, frames = start_graph("threshold:=1.0"), filter_stream("depth", render_swipe())

    def get_fusion_value(key):
        return graph.get_diagnostic_values("fusion").get(key, "")

    graph.open_camera(["depth"])
    graph.play_until(lambda: "swipe_left scored" in get_fusion_value("best rejected"), frames, 20)
    assert "under its threshold of 1.00" in get_fusion_value("best rejected")
    assert "a hand was seen" in get_fusion_value("hand seen")

    original_publisher = graph.cameras["depth"]
    duplicate_publisher = graph.node.create_publisher(
        import_interface(IMAGE_TYPE), "depth/image", make_qos_profile(10)
    )
    graph.wait_until(duplicate_publisher.get_subscription_count)
    log_offset = len(graph.log)
    for frame in frames:
        now = graph.node.get_clock().now().nanoseconds
        for publisher, delay_seconds in ((original_publisher, 0), (duplicate_publisher, 3)):
            graph.cameras["depth"] = publisher
            graph.publish_frame(replace(frame, stamp=now - delay_seconds * NANOSECONDS_PER_SECOND))
        graph.executor_loop.wait_until(1 / 30)
    graph.wait_until(lambda: "has 2 publishers" in graph.log[log_offset:], 5)
    assert "arrive late" not in graph.log[log_offset:]
