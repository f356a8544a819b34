"""The command node, and each condition that ends a motion."""

import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import rclpy
import yaml
from rclpy.qos import DurabilityPolicy, QoSProfile

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.core.messages import Gesture, Hand, Hands, Scores, Status
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState, Side
from gesture_ros.errors import GestureError
from gesture_ros.nodes.command_outputs import CommandOutputs
from gesture_ros.nodes.interfaces import ENCODER, import_interface
from gesture_ros.packs.pack import Pack
from gesture_ros.synthesis.demo import make_scripted_motion
from support import render_frames, render_swipe


@pytest.mark.slow
def test_motion_requires_the_wake_gesture_and_stops_at_shutdown(start_graph, tmp_path):
    move = {
        "publish": "cmd_vel",
        "type": "geometry_msgs/msg/TwistStamped",
        "message": {"twist": {"linear": {"x": 0.2}}},
        "seconds": 10,
    }
    commands = {
        "swipe_left": move,
        "thumb_up": {"call": "honk", "type": "std_srvs/srv/SetBool", "message": {"data": True}},
    }
    path = tmp_path / "map.yaml"
    path.write_text(
        yaml.safe_dump(
            {
                "wake_gesture": "two_fingers",
                "stop_gesture": "ok",
                "max_seconds": 10,
                "commands": commands,
            }
        )
    )
    graph, twists, calls = start_graph(f"commands:={path}"), [], []
    graph.subscribe_to_topic("geometry_msgs/msg/TwistStamped", "cmd_vel", twists.append)

    graph.node.create_service(
        import_interface("std_srvs/srv/SetBool"),
        "honk",
        lambda request, response: calls.append(request.data) or response,
    )
    graph.open_camera()
    graph.play_frames(render_swipe())
    assert twists == []
    graph.play_frames(
        render_frames(
            make_scripted_motion(["two_fingers", "thumb_up", "swipe_left"], rest_seconds=0.1)
        )
    )
    graph.wait_until(lambda: calls and len(twists) > 5, 5)
    assert graph.send_interrupt() == 0
    graph.wait_until(lambda: twists[-1].twist.linear.x == 0, 5)
    stamps = [twist.header.stamp.sec + twist.header.stamp.nanosec / 1e9 for twist in twists]
    assert calls == [True]
    assert [twist.twist.linear.x for twist in twists] == [0.2] * (len(twists) - 1) + [0]
    assert len(twists) > 5
    assert 0 < np.median(np.diff(stamps)) < 0.1


class CommandNodeHarness:
    """Simulates the fusion node and a mobile base for a real command node."""

    def __init__(self, start_graph, tmp_path, type_name="Twist"):
        move = {"publish": "cmd_vel", "type": "geometry_msgs/msg/Twist", "seconds": 10}
        commands = {"click": move | {"message": {"linear": {"x": 0.2}}}}
        guards = {"wake_gesture": "ok", "stop_gesture": "shake_hand", "max_seconds": 10}
        (tmp_path / "map.yaml").write_text(yaml.safe_dump(guards | {"commands": commands}))
        self.graph = graph = start_graph("nodes:=commands", f"commands:={tmp_path}/map.yaml")
        self.speeds = []
        graph.subscribe_to_topic(
            f"geometry_msgs/msg/{type_name}",
            "cmd_vel",
            lambda message: self.speeds.append(getattr(message, "twist", message).linear.x),
        )
        self._status_publisher, self._gesture_publisher = (
            graph.create_publisher(topic) for topic in ("gesture/status", "gesture")
        )
        self.status_timer = graph.node.create_timer(0.1, self._publish_status)

    def start_motion(self):
        self.speeds.clear()
        for _ in range(120):
            click = Gesture(time.time_ns(), "click", 0, 0.9, 0, Side.RIGHT, ())
            self._gesture_publisher.publish(ENCODER.encode_value(click))
            if self.graph.executor_loop.wait_until(0.5, lambda: self.speeds[-2:] == [0.2, 0.2]):
                return
        pytest.fail(self.graph.log)

    def wait_until_stopped(self, timeout_seconds=8):
        """The default timeout is shorter than the motion's duration."""
        self.graph.wait_until(lambda: self.speeds[-1] == 0, timeout_seconds)

    def _publish_status(self):
        status = Status(time.time_ns(), DetectionState.HAND, True, True, ("depth",))
        self._status_publisher.publish(ENCODER.encode_value(status))


@pytest.mark.parametrize(
    ("send_signal", "signal_number"),
    [(os.killpg, signal.SIGHUP), (os.killpg, signal.SIGQUIT), (os.kill, signal.SIGKILL)],
    ids=["SIGHUP", "SIGQUIT", "SIGKILL of the launcher"],
)
@pytest.mark.slow
def test_launcher_exit_stops_the_robot_and_terminates_the_node(
    start_graph, tmp_path, send_signal, signal_number
):
    harness = CommandNodeHarness(start_graph, tmp_path)
    harness.start_motion()
    command_line = Path(f"/proc/{harness.graph.find_process_id('commands')}/cmdline")
    # A closing terminal and its shell both send the signal.
    for _ in range(2):
        send_signal(harness.graph.process.pid, signal_number)
        time.sleep(0.01)
    harness.wait_until_stopped()
    harness.graph.wait_until(lambda: not (command_line.exists() and command_line.read_text()))


@pytest.mark.slow
def test_twist_stamped_base_is_stopped_after_sigtstp_and_a_crash(start_graph, tmp_path):
    harness = CommandNodeHarness(start_graph, tmp_path, "TwistStamped")
    graph = harness.graph
    harness.start_motion()
    # Ctrl-Z suspends the fusion node, so its status stops.
    os.killpg(graph.process.pid, signal.SIGTSTP)
    harness.status_timer.cancel()
    try:
        harness.wait_until_stopped()
    finally:
        os.killpg(graph.process.pid, signal.SIGCONT)
    harness.status_timer.reset()

    harness.start_motion()
    os.kill(graph.find_process_id("commands"), signal.SIGKILL)
    harness.wait_until_stopped(40)

    # One process cannot subscribe to a topic with two types.
    subscriber_script = (
        "import rclpy; from geometry_msgs.msg import Twist; rclpy.init();"
        f"node = rclpy.create_node('old_base', namespace='{graph.namespace}');"
        "node.create_subscription(Twist, 'cmd_vel', print, 1); rclpy.spin(node)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", subscriber_script], stderr=subprocess.DEVNULL
    ) as process:
        try:
            graph.wait_for_log(
                f"old_base subscribes to {graph.namespace}/cmd_vel as geometry_msgs/msg/Twist,"
            )
        finally:
            process.terminate()


@pytest.mark.slow
def test_disarming_ends_a_motion_after_the_arming_has_expired(start_graph, tmp_path):
    motion = {"publish": "cmd_vel", "type": "geometry_msgs/msg/Twist", "seconds": 10}
    content = {"wake_gesture": "ok", "stop_gesture": "palm", "max_seconds": 10}
    content["commands"] = {"click": motion | {"message": {"linear": {"x": 0.2}}}}
    (tmp_path / "map.yaml").write_text(yaml.safe_dump(content))
    graph = start_graph(
        "nodes:=fusion,commands", f"commands:={tmp_path}/map.yaml", "wake_seconds:=1"
    )
    speeds, labels, topic = [], Pack.open("incar").manifest.labels, "probabilities/skeleton"
    graph.subscribe_to_topic(motion["type"], "cmd_vel", lambda twist: speeds.append(twist.linear.x))
    publisher = graph.create_publisher(topic)
    script, ticks = ["ok"] * 8 + ["none"] * 5 + ["click"] * 5 + ["none"] * 20, itertools.count()

    def publish_scores():
        tick = next(ticks)
        # The script repeats if CPU load delays the status, which ends the motion.
        label = "none" if speeds[-1:] == [0.2] else script[tick % len(script)]
        scores = Scores(
            NANOSECONDS_PER_SECOND + tick * NANOSECONDS_PER_SECOND // 15,
            "skeleton",
            DetectionState.HAND,
            DetectionState.HAND,
            labels,
            np.equal(labels, label) * 1.0,
            0,
            position=np.array([0, 0, 0.5]),
        )
        publisher.publish(ENCODER.encode_value(scores))

    graph.wait_until(lambda: graph.statuses, 90)
    graph.node.create_timer(1 / 15, publish_scores)
    graph.wait_until(lambda: speeds[-25:] == [0.2] * 25 and not graph.statuses[-1].armed)
    assert graph.call_service("std_srvs/srv/SetBool", "gesture/arm", {"data": False}).success
    graph.wait_until(lambda: speeds[-1] == 0, 2)


@pytest.mark.slow
def test_the_volume_follows_latched_feedback_and_survives_a_crash(start_graph):
    graph, volumes, angles = start_graph("nodes:=commands", "commands:=infotainment"), [], [0.0]
    float_type = import_interface("std_msgs/msg/Float32")
    graph.subscribe_to_topic(
        "std_msgs/msg/Float32", "media/volume", lambda msg: volumes.append(msg.data)
    )
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    feedback_publisher = graph.node.create_publisher(float_type, "media/volume_state", latched)
    feedback_publisher.publish(float_type(data=0.125))
    status_publisher, hands_publisher = (
        graph.create_publisher(topic) for topic in ("gesture/status", "hands")
    )

    def publish_tick():
        # Each rotation lasts one tick, so it sends the level without changing it.
        stamp, angles[0] = time.time_ns(), 1 - angles[0]
        hand = Hand(0, "right", "none", (0, 0, 0.5), dial=angles[0])
        status_publisher.publish(
            ENCODER.encode_value(Status(stamp, DetectionState.HAND, True, False, ()))
        )
        hands_publisher.publish(ENCODER.encode_value(Hands(stamp, (hand,))))

    # Feedback is ignored while a hand turns the dial, so it must arrive first.
    graph.wait_until(lambda: feedback_publisher.get_subscription_count() == 2)
    graph.executor_loop.wait_until(2)
    graph.node.create_timer(1 / 15, publish_tick)
    graph.wait_until(lambda: volumes[-1:] == [0.125])
    graph.node.destroy_publisher(feedback_publisher)
    os.kill(graph.find_process_id("commands"), signal.SIGKILL)
    graph.executor_loop.wait_until(0.3)
    volumes.clear()
    graph.wait_until(lambda: volumes)
    assert volumes[0] == 0.125


@pytest.mark.parametrize(
    ("type_name", "limits"),
    [("UInt8", {"min": -1, "max": 9}), ("Float32", {"min": 0, "max": 1e39})],
)
def test_limits_outside_a_fields_range_are_rejected(executor_loop, type_name, limits):
    scale = limits | {"value": "x", "whole": type_name == "UInt8"}
    binding = {"publish": "level", "type": f"std_msgs/msg/{type_name}", "fields": {"data": scale}}
    node = rclpy.create_node("limits")
    executor_loop.add_node(node)
    with pytest.raises(GestureError, match="outside the range"):
        CommandOutputs(node, CommandMap(values=[binding]), is_confined=True)
