"""The stop search is built at startup, so `stop_gesture` must reach every node then."""

import pytest
from rclpy.parameter import Parameter

from gesture_ros.nodes.executor_loop import open_ros_session
from gesture_ros.nodes.fusion import FusionNode
from gesture_ros.nodes.hand_locator import CropNode
from gesture_ros.nodes.stage_process import create_nodes

NODE_CLASSES = {"hand_locator": CropNode, "fusion": FusionNode}


def start_nodes(executor_loop, executable, node_classes):
    nodes = create_nodes(executable, node_classes)
    for node in nodes:
        executor_loop.add_node(node)
    return nodes


def set_stop_gesture(node, label):
    return node.set_parameters([Parameter("stop_gesture", value=label)])[0]


@pytest.mark.parametrize(
    ("executable", "node_names"),
    [("pipeline", ["hand_locator", "fusion"]), ("hand_locator", ["hand_locator"])],
)
def test_fusion_override_reaches_nodes_started_without_a_launcher(executable, node_names):
    with open_ros_session(["--ros-args", "-p", "fusion:stop_gesture:=palm"]) as executor_loop:
        node_classes = {name: NODE_CLASSES[name] for name in node_names}
        nodes = start_nodes(executor_loop, executable, node_classes)
        assert [node.settings.stop_gesture for node in nodes] == ["palm"] * len(node_names)


def test_first_stop_gesture_is_rejected_at_run_time(executor_loop):
    (node,) = start_nodes(executor_loop, "fusion", {"fusion": FusionNode})
    result = set_stop_gesture(node, "palm")
    assert not result.successful
    assert "stop_gesture:=palm" in result.reason
    assert node.settings.stop_gesture == ""
    assert node.set_parameters([Parameter("threshold", value=0.9)])[0].successful


def test_stop_gesture_from_startup_can_be_cleared_and_replaced():
    with open_ros_session(["--ros-args", "-p", "stop_gesture:=palm"]) as executor_loop:
        (node,) = start_nodes(executor_loop, "fusion", {"fusion": FusionNode})
        assert set_stop_gesture(node, "").successful
        assert set_stop_gesture(node, "fist").successful
        assert node.settings.stop_gesture == "fist"
