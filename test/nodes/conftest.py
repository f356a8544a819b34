import itertools
import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2; ./dev test sets it up")

from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from rclpy.parameter import Parameter

from gesture_ros.bringup.supervisor import make_loopback_environment
from gesture_ros.core.messages import STATUS_TOPIC
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from gesture_ros.nodes.executor_loop import open_ros_session
from gesture_ros.nodes.interfaces import ENCODER, get_topic_type, import_interface, make_qos_profile
from gesture_ros.nodes.listener import create_tool_node, subscribe_to_topic

_GRAPH_IDS = itertools.count()


class LiveGraph:
    """Runs `gesture-ros run` in a unique namespace, publishes frames and records the outputs."""

    def __init__(self, executor_loop, log_directory, arguments, has_test_camera):
        self.executor_loop, self.namespace = executor_loop, f"/test_{next(_GRAPH_IDS)}"
        self.node = create_tool_node(executor_loop, "test", self.namespace)
        self.gestures, self.statuses, self.diagnostics, self.cameras = [], [], {}, {}
        subscribe_to_topic(executor_loop, self.namespace, self.gestures.append)
        subscribe_to_topic(executor_loop, self.namespace, self.statuses.append, STATUS_TOPIC)
        self.subscribe_to_topic(
            "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", self._on_diagnostics
        )
        topics = ["color_topic:=color/image", "depth_topic:=depth/image"] if has_test_camera else []
        self.log_file = log_directory / f"{self.namespace[1:]}.log"
        # A background test run ignores some signals, and the child would inherit that.
        command = [
            "env",
            "--default-signal",
            "gesture-ros",
            "run",
            f"namespace:={self.namespace}",
            *topics,
            *arguments,
        ]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stderr=log, preexec_fn=os.setpgrp
            )

    @property
    def labels(self):
        return [gesture.label for gesture in self.gestures]

    @property
    def log(self):
        return self.log_file.read_text()

    def wait_until(self, condition, timeout_seconds=40):
        assert self.executor_loop.wait_until(timeout_seconds, condition), self.log

    def create_publisher(self, topic):
        return self.node.create_publisher(get_topic_type(topic), topic, make_qos_profile())

    def subscribe_to_topic(self, type_name, topic, callback):
        self.node.create_subscription(
            import_interface(type_name), topic, callback, make_qos_profile(50)
        )

    def call_service(self, type_name, service, request):
        client = self.node.create_client(import_interface(type_name), service)
        self.wait_until(client.service_is_ready)
        future = client.call_async(import_interface(type_name).Request(**request))
        self.wait_until(future.done)
        return future.result()

    def get_parameter(self, node, name):
        type_name = "rcl_interfaces/srv/GetParameters"
        return self.call_service(type_name, f"{node}/get_parameters", {"names": [name]}).values[0]

    def set_parameter(self, name, value):
        request = {"parameters": [Parameter(name, value=value).to_parameter_msg()]}
        type_name = "rcl_interfaces/srv/SetParameters"
        return self.call_service(type_name, "fusion/set_parameters", request).results[0]

    def get_state(self):
        return self.call_service(
            "lifecycle_msgs/srv/GetState", "fusion/get_state", {}
        ).current_state.label

    def change_state(self, transition):
        request = {"transition": Transition(id=transition)}
        return self.call_service(
            "lifecycle_msgs/srv/ChangeState", "fusion/change_state", request
        ).success

    def get_diagnostic_values(self, node):
        status = self.diagnostics.get(node)
        return {pair.key: pair.value for pair in status.values} if status else {}

    def wait_for_labels(self, expected_labels):
        self.wait_until(lambda: len(self.labels) >= len(expected_labels), 10)
        assert self.labels == expected_labels

    def wait_for_log(self, text):
        self.wait_until(lambda: text in self.log)

    def wait_for_exit(self, timeout_seconds=40):
        """Return the exit status, after receiving the messages that are still queued."""
        self.wait_until(lambda: self.process.poll() is not None, timeout_seconds)
        self.executor_loop.wait_until(0.3)
        return self.process.returncode

    def is_error(self, node):
        return node in self.diagnostics and self.diagnostics[node].level == DiagnosticStatus.ERROR

    def open_camera(self, streams=("color", "depth"), reliable=True, subscriber_count=1):
        for publisher in self.cameras.values():
            self.node.destroy_publisher(publisher)
        image_type = import_interface("sensor_msgs/msg/Image")
        self.cameras = {
            stream: self.node.create_publisher(
                image_type, f"{stream}/image", make_qos_profile(10, reliable)
            )
            for stream in streams
        }
        self.wait_until(
            lambda: (
                self.statuses
                and all(
                    publisher.get_subscription_count() >= subscriber_count
                    for publisher in self.cameras.values()
                )
            )
        )
        # The graph polls the publishers' QoS periodically, and then resubscribes.
        self.executor_loop.wait_until(1.5)

    def play_frames(self, frames, stamp=None, as_recorded=False):
        """Publish in real time, with the current time unless `stamp` or `as_recorded` is set."""
        stamp_offset = time.time_ns() - frames[0].stamp
        for frame in frames:
            due_stamp = frame.stamp + stamp_offset
            self.executor_loop.wait_until((due_stamp - time.time_ns()) / NANOSECONDS_PER_SECOND)
            self.publish_frame(
                frame
                if as_recorded
                else replace(frame, stamp=due_stamp if stamp is None else stamp)
            )

    def play_until(self, condition, frames, timeout_seconds=60):
        deadline = time.monotonic() + timeout_seconds
        while not condition():
            assert time.monotonic() < deadline, self.log
            self.play_frames(frames)

    def publish_frame(self, frame):
        if frame.stream in self.cameras:
            self.cameras[frame.stream].publish(
                ENCODER.encode_image(ENCODER.encode_header(frame.stamp, "lens"), frame.decode())
            )

    def list_child_processes(self):
        pids = (
            Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        )
        return {int(pid): Path(f"/proc/{pid}/cmdline").read_text() for pid in pids}

    def find_process_id(self, text):
        return next(pid for pid, command in self.list_child_processes().items() if text in command)

    def send_interrupt(self):
        """Send SIGINT to the process group, like Ctrl-C, and return the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.wait_for_exit()

    def _on_diagnostics(self, message):
        for status in message.status:
            if f"{self.namespace}/" in status.name:
                self.diagnostics[status.name.rpartition("/")[2]] = status


@pytest.fixture
def executor_loop(monkeypatch):
    # A new domain avoids the shared memory that an earlier test's killed processes leaked.
    monkeypatch.setenv("ROS_DOMAIN_ID", make_loopback_environment()["ROS_DOMAIN_ID"])
    with open_ros_session() as loop:
        yield loop


@pytest.fixture
def start_graph(executor_loop, tmp_path):
    graphs = []

    def start_graph(*arguments, has_test_camera=True):
        graphs.append(LiveGraph(executor_loop, tmp_path, arguments, has_test_camera))
        return graphs[-1]

    yield start_graph
    for graph in graphs:
        if graph.process.poll() is None:
            graph.send_interrupt()
        with suppress(ProcessLookupError):
            os.killpg(graph.process.pid, signal.SIGKILL)
    for graph in graphs:
        assert "Traceback" not in graph.log, graph.log
