import subprocess

import pytest
import yaml

from gesture_ros.bringup.plan import plan_live_stages
from gesture_ros.bringup.sources import describe_launch
from gesture_ros.errors import GestureError
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import load_settings, read_parameters
from gesture_ros.synthesis.demo import make_scripted_motion
from support import REPOSITORY_ROOT, filter_stream, write_bag, write_landmarks

OTHER_NODE = {"amcl": {"alpha1": 0.2}}


def test_default_launch_reads_a_realsense_and_has_no_command_node():
    plan = describe_launch({})
    (process,) = plan.processes
    assert (plan.namespace, process.executable) == ("/", "pipeline")
    assert process.parameters["depth_topic"] == "/camera/camera/depth/image_rect_raw"
    assert process.parameters["color_topic"] == "/camera/camera/color/image_raw"


@pytest.mark.parametrize("camera", ["realsense", "zed", "oak", "orbbec"])
def test_each_preset_supplies_color_and_depth(camera):
    plan = describe_launch({"camera": camera, "composed": "false"})
    nodes = {process.name: process.parameters for process in plan.processes}
    assert {"hand_locator", "normals", "skeleton", "depth_classifier", "fusion"} <= nodes.keys()
    settings = load_settings(
        {name: nodes["skeleton"][name] for name in ("color_topic", "depth_topic")}
    )
    inputs = {spec.name: spec.inputs for spec in plan_live_stages(settings, Pack.open("incar"))}
    assert "color" in inputs["skeleton"]
    assert inputs["hand_locator"] == ("depth",)
    assert settings.color_topic != settings.depth_topic


def test_a_host_can_start_a_subset():
    plan = describe_launch({"nodes": "fusion,depth_classifier", "composed": "false"})
    assert [process.executable for process in plan.processes] == ["classifier", "fusion"]


def test_replay_commands_are_confined(tmp_path):
    bag = write_bag(tmp_path / "bag", filter_stream("depth")[:3])
    plan = describe_launch({"bag": str(bag), "commands": "teleoperation"})
    processes = {process.executable: process for process in plan.processes}
    assert plan.namespace == "/replay"
    assert processes["commands"].parameters["confined"]
    assert processes["player"].is_source
    assert processes["pipeline"].parameters["wake_gesture"] == "ok"


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ({"mirorr": "true"}, "mirorr: no such setting"),
        ({"WAKE_GESTURE": "ok"}, "did you mean wake_gesture"),
        ({"threshold": "2"}, "threshold"),
        ({"rotation": "45"}, "rotation"),
        ({"min_range": "2"}, "min_range must be less than max_range"),
        ({"camera": "kinect"}, "kinect"),
        ({"modalities": "flow"}, "no flow model"),
        ({"bag": "absent"}, "no such file"),
        ({"model": "absent"}, "no model pack"),
        ({"params_file": "absent.yaml"}, "absent.yaml"),
        ({"namespace": "a b"}, "namespace"),
        ({"nodes": "fuser"}, "fuser"),
    ],
)
def test_invalid_argument_is_named(arguments, expected_error):
    with pytest.raises(GestureError, match=expected_error):
        describe_launch(arguments)


def test_a_file_as_the_webcam_is_a_replay(tmp_path):
    path = write_landmarks(tmp_path / "hand.csv", make_scripted_motion(["ok"]))
    arguments = {"camera": "webcam", "video_device": str(path), "commands": "teleoperation"}
    plan = describe_launch(arguments)
    assert plan.namespace == "/replay"
    assert plan.processes[1].parameters["confined"]


def plan_node_parameters(tmp_path, sections, outer_namespace="", **arguments):
    """Return each node's parameters for a parameter file with `sections`."""
    path = tmp_path / "params.yaml"
    path.write_text(
        yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()})
    )
    arguments |= {"params_file": str(path), "composed": "false"}
    return {
        process.name: process.parameters
        for process in describe_launch(arguments, outer_namespace).processes
    }


@pytest.mark.parametrize("section", ["/**", "fusion"])
def test_empty_overrides_keep_the_maps_wake_and_stop_gestures(tmp_path, section):
    defaults = read_parameters(str(REPOSITORY_ROOT / "config/incar.yaml"))
    empty_gestures = {"wake_gesture": "", "stop_gesture": ""}
    sections = {"/**": defaults, section: empty_gestures}
    fusion = plan_node_parameters(tmp_path, sections, commands="teleoperation")["fusion"]
    assert (fusion["wake_gesture"], fusion["stop_gesture"]) == ("ok", "palm")


def test_each_section_applies_only_to_its_node(tmp_path):
    sections = {
        "/**": {"mirror": True, "use_sim_time": True, "robot_name": "r2", "mode": 1},
        "amcl": {"alpha1": 0.2},
        "usb_cam": {"device": "/dev/video2"},
        "/left/fusion": {"threshold": 0.7},
        "/robot/right/fusion": {"threshold": 0.9, "wake_seconds": 3, "autostart": False},
        "/**/hand_locator": {"max_range": 2.0},
    }
    nodes = plan_node_parameters(tmp_path, sections, "/robot", namespace="right", wake_seconds="5")
    names = (
        "mirror",
        "use_sim_time",
        "device",
        "wake_seconds",
        "threshold",
        "max_range",
        "autostart",
    )
    assert [nodes["fusion"][name] for name in names] == [True, True, "cpu", 5, 0.9, 1.2, False]
    assert [nodes["hand_locator"][name] for name in names] == [True, True, "cpu", 5, 0, 2, True]


@pytest.mark.parametrize(
    ("sections", "expected_error"),
    [
        ({"/**": {"stop_gesture": "click"}}, "stop_gesture is click, but the command map has"),
        ({"fusion": {"wake_gesture": "click"}}, "wake_gesture is click, but the command map has"),
        ({"skeleton": {"mirror": True}}, "mirror cannot be set for skeleton alone"),
        ({"fusion": {"limit": 1}}, "fusion has no parameter limit"),
        ({"fusion": {"gestures": "clack"}}, "has no clack"),
        ({"/**": {"mirorr": True}}, "no parameter mirorr"),
        ({"/**": {"wake_gestur": "ok", "robot_name": "r2"}}, "no parameter wake_gestur"),
        ({"/**": {"WAKE_GESTURE": "ok"}}, r"WAKE_GESTURE \(did you mean wake_gesture\?\)"),
        ({"/**": {"armed_for": 2, "mirror": True}}, "no parameter armed_for"),
        ({"pipeline": {"armed_for": 2}} | OTHER_NODE, "no parameter armed_for"),
        ({"/**": {"wakeSeconds": 2}} | OTHER_NODE, "no parameter wakeSeconds"),
        ({"/**": {"hotword": "ok"}} | OTHER_NODE, "hotword, but its value names the gesture ok"),
        ({"/**": {"fusion": {"wake_gesture": "ok"}}} | OTHER_NODE, "names the gesture ok"),
        ({"/**": {"allowed": ["click", "ok"]}} | OTHER_NODE, "names the gesture click"),
        ({"fuson": {"WAKE_GESTURE": "ok"}}, "WAKE_GESTURE is set for /fuson"),
        ({"fuson": {"gestures": "click"}}, "gestures is set for /fuson"),
    ],
)
def test_invalid_parameter_file_is_rejected_with_the_name(tmp_path, sections, expected_error):
    with pytest.raises(GestureError, match=expected_error):
        plan_node_parameters(tmp_path, sections, commands="teleoperation")


def test_similar_names_in_a_shared_file_are_left_to_other_nodes(tmp_path, caplog):
    foreign = {"models": "/opt/ok", "max_ranges": 9.0, "filter": "none", "camera": {"rotation": 9}}
    fusion = plan_node_parameters(tmp_path, {"/**": foreign | {"mirror": True}} | OTHER_NODE)[
        "fusion"
    ]
    assert (fusion["mirror"], fusion["max_range"], fusion["rotation"]) == (True, 1.2, 0)
    assert "max_ranges (did you mean max_range?)" in caplog.text


def test_the_parameters_of_ros_are_accepted_in_any_file(tmp_path):
    parameters = {"start_type_description_service": False, "qos_overrides": {"/tf": {}}}
    assert plan_node_parameters(tmp_path, {"/**": parameters | {"mirror": True}})["fusion"][
        "mirror"
    ]


def test_the_help_lists_each_argument_with_its_default():
    tokens = subprocess.check_output(["gesture-ros", "run", "--help"], text=True).split()
    assert {"camera:=realsense", "autostart:=true", "max_range:=1.2", "gestures:="} <= set(tokens)


def test_resting_pose_in_a_map_is_added_to_extra_gestures(tmp_path):
    command = "{publish: text, type: std_msgs/msg/String}"
    (tmp_path / "map.yaml").write_text(f"commands: {{fist: {command}, click: {command}}}")
    pipeline = describe_launch({"commands": str(tmp_path / "map.yaml")}).processes[0]
    assert pipeline.node_parameters["fusion"]["extra_gestures"] == "fist"


@pytest.mark.parametrize(("arguments", "expected"), [({}, "palm"), ({"stop_gesture": "ok"}, "ok")])
def test_stop_gesture_of_the_fusion_section_reaches_every_node(tmp_path, arguments, expected):
    sections = {"/**": {"stop_gesture": ""}, "fusion": {"stop_gesture": "palm"}}
    nodes = plan_node_parameters(tmp_path, sections, **arguments)
    assert {parameters["stop_gesture"] for parameters in nodes.values()} == {expected}
