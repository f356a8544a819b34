"""The hands topic, its markers, and the command bindings that read it, on a live graph."""

import time

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Transform, TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile

from gesture_ros.core.messages import Hand, Hands, Ray, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.nodes.interfaces import ENCODER, import_interface, make_qos_profile
from gesture_ros.nodes.markers import build_hand_transforms
from gesture_ros.synthesis.demo import join_with_lowered_hand, make_dial_motion
from support import render_empty_scene, render_frames

POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
SET_BOOL = "std_srvs/srv/SetBool"


@pytest.mark.slow
def test_a_dial_sets_a_level_once_armed_and_in_its_mode(start_graph, tmp_path):
    level = {"value": "dial", "gain": 1, "min": 0, "start": 10, "max": 100, "whole": True}
    volume = {"publish": "volume", "type": "std_msgs/msg/Int32", "fields": {"data": level}}
    content = {"wake_gesture": "ok", "modes": {"quiet": {}, "music": {"values": [volume]}}}
    (tmp_path / "map.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    graph = start_graph(f"commands:={tmp_path}/map.yaml", "wake_seconds:=60")
    hand_arrays, markers, levels, renewals = [], [], [], []
    graph.subscribe_to_topic("gesture_ros/msg/HandArray", "hands", hand_arrays.append)
    graph.subscribe_to_topic("visualization_msgs/msg/MarkerArray", "hands/markers", markers.append)
    graph.subscribe_to_topic(
        "std_msgs/msg/Int32", "volume", lambda message: levels.append(message.data)
    )
    graph.subscribe_to_topic("std_msgs/msg/UInt32", "gesture/renew", renewals.append)
    string_type = import_interface("std_msgs/msg/String")
    mode_publisher = graph.node.create_publisher(string_type, "commands/mode", make_qos_profile())
    dial_frames = render_frames(
        join_with_lowered_hand([make_dial_motion((2.5, 2))], rest_seconds=0.2)
    )
    graph.open_camera()
    graph.play_until(lambda: hand_arrays, render_empty_scene())
    assert (list(hand_arrays[0].hands), hand_arrays[0].header.frame_id) == ([], "lens")

    arm = graph.node.create_client(import_interface(SET_BOOL), "gesture/arm")
    graph.wait_until(arm.service_is_ready)
    # A gap in the frames disarms, and a busy machine can cause one at any time.
    arming_timer = graph.node.create_timer(
        0.3, lambda: arm.call_async(arm.srv_type.Request(data=True))
    )

    def list_dialling_hands():
        return [
            hand for array in hand_arrays for hand in array.hands if hand.dial > 0 and hand.is_armed
        ]

    graph.play_until(list_dialling_hands, dial_frames)
    hand = list_dialling_hands()[0]
    assert (len(hand.joints), levels) == (21, [])
    assert hand.palm.position.z == pytest.approx(0.45, abs=0.04)
    expected_markers = {"bones", "palm", "label"}
    graph.wait_until(
        lambda: expected_markers <= {marker.ns for array in markers for marker in array.markers}
    )

    graph.wait_until(mode_publisher.get_subscription_count)
    mode_publisher.publish(string_type(data="music"))
    graph.play_until(lambda: levels and max(levels) > 13 and renewals, dial_frames)
    assert levels[0] == 10
    assert np.median(np.diff(levels)) > 0
    arming_timer.cancel()
    graph.executor_loop.wait_until(0.5)
    assert graph.call_service(SET_BOOL, "gesture/arm", {"data": False}).success
    graph.wait_until(lambda: not graph.statuses[-1].armed)


def test_tf_frames_are_named_by_side_inside_the_namespace():
    sides = ("left", "right", "left")
    hands = tuple(Hand(2 * i, side, "none", (i, 0, 1)) for i, side in enumerate(sides))
    transforms = build_hand_transforms(Hands(5, hands, "lens"), "/cabin")
    names = [transform.child_frame_id for transform in transforms]
    assert names == ["cabin/left_hand", "cabin/right_hand", "cabin/left_hand_2"]
    assert (transforms[2].header.frame_id, transforms[2].transform.translation.x) == ("lens", 2)


def start_pointing_graph(start_graph, tmp_path, floor_frame, **map_fields):
    """Start a command node and publish a pointing hand. Return the graph and the received goals."""
    binding = {"publish": "goal", "type": POSE_STAMPED, "floor": {"frame": floor_frame}}
    content = {"wake_gesture": "ok", "stop_gesture": "shake_hand", "max_seconds": 10}
    (tmp_path / "map.yaml").write_text(yaml.safe_dump(content | map_fields | {"values": [binding]}))
    graph, goals = start_graph("nodes:=commands", f"commands:={tmp_path}/map.yaml"), []
    graph.subscribe_to_topic(POSE_STAMPED, "goal", goals.append)
    status_publisher = graph.create_publisher("gesture/status")
    hands_publisher = graph.create_publisher("hands")
    hand = Hand(0, "right", "point", (0, 0, 0.5), pointing=Ray((0, 0, 0.5), (0, 0.8, 0.6)))

    def publish_tick():
        stamp = time.time_ns()
        status = Status(stamp, DetectionState.HAND, True, True, ())
        status_publisher.publish(ENCODER.encode_value(status))
        # The hand is released every fourth second, in case a goal was sent before discovery.
        is_released = stamp // NANOSECONDS_PER_SECOND % 4 == 0
        hands = Hands(stamp, () if is_released else (hand,), "lens")
        hands_publisher.publish(ENCODER.encode_value(hands))

    graph.node.create_timer(1 / 15, publish_tick)
    return graph, goals


@pytest.mark.slow
def test_pointing_sends_a_goal_and_shutdown_cancels_it(start_graph, tmp_path):
    mount = {"position": [0, 0, 1]}
    graph, goals = start_pointing_graph(start_graph, tmp_path, "base_link", camera_mount=mount)
    graph.wait_until(lambda: goals and goals[-1].pose.position.x)
    assert goals[-1].header.frame_id == "base_link"
    assert goals[-1].pose.position.x == pytest.approx(1.25)
    assert graph.send_interrupt() == 0
    graph.wait_until(lambda: goals[-1].pose.position.x == 0)


def make_transform(parent_frame, child_frame, translation, quaternion):
    transform = Transform(
        translation=ENCODER.encode_point(translation, "Vector3"),
        rotation=ENCODER.encode_point(quaternion, "Quaternion"),
    )
    header = ENCODER.encode_header(time.time_ns(), parent_frame)
    return TransformStamped(header=header, child_frame_id=child_frame, transform=transform)


@pytest.mark.slow
def test_goal_uses_the_transforms_on_tf_and_tf_static(start_graph, tmp_path):
    tf_messages = pytest.importorskip(
        "tf2_msgs.msg", reason="needs tf2_msgs, which the ROS wheels do not include"
    )
    message_type = tf_messages.TFMessage
    graph, goals = start_pointing_graph(start_graph, tmp_path, "odom")
    latched_qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    static_publisher = graph.node.create_publisher(message_type, "/tf_static", latched_qos)
    camera = make_transform("base_link", "lens", (0, 0, 1), (-0.5, 0.5, -0.5, 0.5))
    static_publisher.publish(message_type(transforms=[camera]))
    graph.wait_for_log("no transform from lens to odom")
    assert goals == []

    publisher = graph.node.create_publisher(message_type, "/tf", make_qos_profile())
    base = make_transform("odom", "base_link", (10, 0, 0), (0, 0, 0, 1))
    graph.node.create_timer(0.1, lambda: publisher.publish(message_type(transforms=[base])))
    graph.wait_until(lambda: goals and goals[-1].header.frame_id == "odom")
    assert goals[-1].pose.position.x == pytest.approx(11.25)
