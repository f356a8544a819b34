"""ROS parameters, parameter files and topic remappings."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from gesture_ros.nodes.interfaces import get_topic_type, make_qos_profile
from gesture_ros.nodes.listener import subscribe_to_topic
from gesture_ros.settings.parameter_names import FOREIGN_PARAMETER_HINT
from support import render_swipe


def get_executable_path(name):
    return Path(shutil.which("gesture-ros")).parents[1] / "lib/gesture_ros" / name


@pytest.mark.parametrize(
    ("name", "parameter", "error"),
    [
        (
            "fusion",
            "treshold:=0.5",
            f"fusion has no parameter treshold (did you mean threshold?). {FOREIGN_PARAMETER_HINT}",
        ),
        ("fusion", "hotword:=ok", f"fusion has no parameter hotword. {FOREIGN_PARAMETER_HINT}"),
        (
            "pipeline",
            "hand_locator:mirror:=true",
            "mirror cannot be set for hand_locator alone; put it under /**",
        ),
    ],
)
@pytest.mark.slow
def test_invalid_parameter_terminates_the_node_and_is_named(name, parameter, error):
    command = [get_executable_path(name), "--ros-args", "-p", parameter]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (2, f"gesture-ros: {error}\n")


@pytest.mark.slow
def test_standalone_node_validates_a_shared_parameter_file(tmp_path):
    sections = {"/**": {"robot_name": "r2", "hotword": "ok"}, "amcl": {"alpha1": 0.2}}
    path = tmp_path / "robot.yaml"
    path.write_text(
        yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()})
    )
    command = [get_executable_path("fusion"), "--ros-args", "--params-file", path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "robot_name to other nodes" in result.stderr
    assert "hotword, but its value names the gesture ok" in result.stderr


@pytest.mark.slow
def test_section_applies_only_to_its_node_and_the_maps_stop_gesture_is_read_only(
    start_graph, tmp_path
):
    sections = {"fusion": {"threshold": 0.9}, "amcl": {"alpha1": 0.2}}
    path = tmp_path / "robot.yaml"
    path.write_text(
        yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()})
    )
    graph = start_graph("nodes:=fusion,normals", f"params_file:={path}", "commands:=teleoperation")
    assert graph.get_parameter("fusion", "threshold").double_value == 0.9
    assert graph.get_parameter("normals", "threshold").double_value == 0
    assert not graph.set_parameter("stop_gesture", "").successful


@pytest.mark.slow
def test_a_topic_between_two_composed_nodes_can_be_remapped(start_graph):
    graph = start_graph("nodes:=fusion")
    normals, images, crops = [], [], []
    subscribe_to_topic(graph.executor_loop, graph.namespace, normals.append, "hand/normals")
    graph.subscribe_to_topic("gesture_ros/msg/HandCrop", "raw", crops.append)
    graph.subscribe_to_topic("sensor_msgs/msg/Image", "hand/normals/image", images.append)
    relay = graph.node.create_publisher(get_topic_type("hand/crop"), "filtered", make_qos_profile())
    rules = [
        f"__ns:={graph.namespace}",
        "hand_locator:hand/crop:=raw",
        "normals:hand/crop:=filtered",
    ]
    options = ["-p", "steps:=hand_locator,normals", "-p", "depth_topic:=depth/image"]
    options += [token for rule in rules for token in ("-r", rule)]
    with subprocess.Popen([get_executable_path("pipeline"), "--ros-args", *options]) as process:
        try:
            graph.open_camera(["depth"])
            graph.play_until(lambda: any(crop.image.data for crop in crops), render_swipe())
            assert normals == []
            crop = next(crop for crop in crops if crop.image.data)
            graph.wait_until(relay.get_subscription_count)
            relay.publish(crop)
            graph.wait_until(lambda: normals and images)
        finally:
            process.terminate()
    assert (crop.image.encoding, images[0].encoding) == ("32FC1", "32FC3")
    assert images[0].header == crop.header
