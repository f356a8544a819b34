"""Bags and videos, through the player and the real nodes."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.datasets.nvgesture import read_nvgesture
from gesture_ros.nodes.command_outputs import CommandOutputs
from gesture_ros.nodes.listener import create_tool_node, subscribe_to_topic
from support import render_swipe, require_dataset, write_bag


def write_nvgesture_bag(path, labels):
    clips = {
        clip.load()[1][0].label: clip
        for clip in read_nvgesture(
            require_dataset("nvgesture"), trimmed=False, skip_missing=True
        ).clips
    }
    frames = []
    for label in labels:
        stamp_offset = (
            frames[-1].stamp + NANOSECONDS_PER_SECOND // 30 if frames else NANOSECONDS_PER_SECOND
        )
        frames += [
            replace(frame, stamp=frame.stamp + stamp_offset)
            for frame in clips[label].load()[0].read_messages()
        ]
    return write_bag(path, frames)


@pytest.mark.slow
def test_separate_processes_match_offline_recognition_on_real_recordings(
    start_graph, run_cli, tmp_path
):
    bag = write_nvgesture_bag(tmp_path / "bag", ["swipe_left", "one_finger", "close_twice"])
    offline_events = [
        json.loads(line) for line in run_cli("recognize", bag, "--json")[1].splitlines()
    ]
    graph = start_graph(f"bag:={bag}", "composed:=false", has_test_camera=False)
    assert graph.wait_for_exit(90) == 0
    assert len(offline_events) >= 3
    graph.wait_for_labels([event["label"] for event in offline_events])
    np.testing.assert_allclose(
        [gesture.stamp / NANOSECONDS_PER_SECOND - 1 for gesture in graph.gestures],
        [event["time"] for event in offline_events],
        atol=0.14,
    )
    assert graph.gestures[0].modalities == ("depth", "normals", "skeleton")


@pytest.mark.slow
def test_a_video_as_the_webcam_is_a_replay(start_graph, tmp_path):
    command = {"publish": "/words", "type": "std_msgs/msg/String"}
    (tmp_path / "map.yaml").write_text(yaml.safe_dump({"commands": {"thumb_up": command}}))
    video = f"video_device:={require_dataset('webcam_videos')}/thumb_up.mp4"
    graph = start_graph(
        "camera:=webcam", video, f"commands:={tmp_path}/map.yaml", has_test_camera=False
    )
    confined_messages, leaked_messages = [], []
    graph.subscribe_to_topic("std_msgs/msg/String", "replay/words", confined_messages.append)
    graph.subscribe_to_topic("std_msgs/msg/String", "words", leaked_messages.append)
    graph.subscribe_to_topic("std_msgs/msg/String", "/words", leaked_messages.append)
    assert graph.wait_for_exit() == 0
    graph.wait_for_labels(["thumb_up"])
    assert (len(confined_messages), leaked_messages) == (1, [])


@pytest.mark.parametrize("topic", ["cmd_vel", "/cmd_vel"])
@pytest.mark.parametrize(
    ("namespace", "expected_topic"),
    [("/", "/replay/cmd_vel"), ("/r2", "/r2/replay/cmd_vel"), ("/replay", "/replay/cmd_vel")],
)
def test_a_replay_publishes_no_command_in_the_robots_namespace(
    executor_loop, topic, namespace, expected_topic
):
    node = create_tool_node(executor_loop, "commands", namespace)
    command = {"publish": topic, "type": "std_msgs/msg/String"}
    CommandOutputs(node, CommandMap(commands={"ok": command}), is_confined=True)
    topics = [publisher.topic_name for publisher in node.publishers]
    assert [name for name in topics if "cmd_vel" in name] == [expected_topic]


@pytest.mark.slow
def test_the_player_and_the_command_node_describe_their_parameters(start_graph):
    graph = start_graph(
        "camera:=demo", "loop:=true", "commands:=infotainment", has_test_camera=False
    )
    for node, name, value in [("player", "source", "demo"), ("commands", "map", "infotainment")]:
        request = {"names": [name]}
        values_response = graph.call_service(
            "rcl_interfaces/srv/GetParameters", f"{node}/get_parameters", request
        )
        descriptors_response = graph.call_service(
            "rcl_interfaces/srv/DescribeParameters", f"{node}/describe_parameters", request
        )
        assert values_response.values[0].string_value == value
        assert value in descriptors_response.descriptors[0].description
        assert descriptors_response.descriptors[0].read_only


@pytest.mark.slow
def test_every_loop_of_a_short_bag_emits_the_gesture_and_uses_color(start_graph):
    """Like `ros2 bag play --loop`, which repeats the stamps without a pause."""
    graph, skeletons = start_graph(), []
    subscribe_to_topic(graph.executor_loop, graph.namespace, skeletons.append, "hand/skeleton")
    graph.open_camera()
    for iteration in range(1, 4):
        skeletons.clear()
        graph.play_frames(render_swipe(), as_recorded=True)
        graph.wait_until(lambda iteration=iteration: graph.labels == ["swipe_left"] * iteration, 5)
        sources = [skeleton.source for skeleton in skeletons if skeleton.source]
        assert sources.count("color") > len(sources) / 2


@pytest.mark.slow
def test_whole_frame_models_of_every_modality_train_export_and_run_live(
    start_graph, run_cli, tmp_path
):
    """A temporary pack from a few real videos. This tests the data path, not accuracy."""
    modalities = ["color", "infrared", "flow", "depth", "normals"]
    source = {
        "reader": "nvgesture",
        "path": str(require_dataset("nvgesture")),
        "streams": ["color", "depth", "infrared"],
        "skip_missing": True,
    }
    shared = {
        "settings": {"depth": 1, "width": 32, "pretrained": False},
        "input": {"size": 32},
        "frames": 6,
        "data": [source],
        "schedule": {"epochs": 1},
    }
    recipe = {
        "extends": "resnet18-transformer",
        "shared": shared,
        "modalities": dict.fromkeys(modalities),
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    assert run_cli("train", tmp_path / "recipe.yaml", "--run", tmp_path / "run")[0] == 0
    clip = read_nvgesture(
        require_dataset("nvgesture"), ("color", "depth", "infrared"), skip_missing=True
    ).clips[0]
    bag = write_bag(
        tmp_path / "bag",
        [
            replace(frame, stamp=frame.stamp + NANOSECONDS_PER_SECOND)
            for frame in clip.load()[0].read_messages()
        ],
    )
    graph, scores = (
        start_graph(f"bag:={bag}", f"model:={tmp_path}/run/pack", has_test_camera=False),
        [],
    )
    for name in modalities:
        subscribe_to_topic(
            graph.executor_loop, graph.namespace, scores.append, f"probabilities/{name}"
        )
    graph.wait_for_exit()
    hand_scores = [message for message in scores if message.window_state == DetectionState.HAND]
    assert {message.modality for message in hand_scores} == set(modalities)
    np.testing.assert_allclose(
        [message.probabilities.sum() for message in hand_scores], 1, atol=1e-4
    )
