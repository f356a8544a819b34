"""Cameras that start late, restart, stall or freeze, with frames published in real time."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rclpy.serialization import serialize_message

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.nodes.interfaces import ENCODER, import_interface, make_qos_profile
from gesture_ros.nodes.listener import subscribe_to_topic
from gesture_ros.settings.cameras import CAMERA_INFO_TYPE
from gesture_ros.synthesis.demo import CAMERA
from support import (
    PERFORMED_LABELS,
    filter_stream,
    render_empty_scene,
    render_gesture_sequence,
    render_swipe,
    replace_image,
)


@pytest.mark.slow
def test_camera_can_restart_with_another_qos_and_zero_stamps(start_graph):
    graph = start_graph()
    graph.open_camera(reliable=True)
    graph.play_frames(render_swipe())
    values = graph.get_diagnostic_values("hand_locator")
    graph.wait_for_labels(["swipe_left"])
    assert graph.gestures[0].frame_id == "lens"
    assert 25 < float(values["depth rate (Hz)"]) < 35
    assert {"dropped", "latency (ms)", "hand"} <= values.keys()
    status_count = len(graph.statuses)
    graph.wait_until(lambda: graph.statuses[-1].visibility == DetectionState.BLIND, 2)
    graph.wait_until(lambda: len(graph.statuses) - status_count >= 3, 2)

    graph.open_camera(["depth"], reliable=False)
    graph.play_frames(render_swipe(), stamp=0)
    graph.wait_for_labels(["swipe_left"] * 2)
    late_subscriber_messages = []
    graph.subscribe_to_topic(
        "gesture_ros/msg/GestureStamped", "gesture", late_subscriber_messages.append
    )
    graph.executor_loop.wait_until(1)
    assert late_subscriber_messages == []


@pytest.mark.slow
def test_truncated_frame_is_dropped(start_graph):
    graph = start_graph()
    graph.open_camera(["depth"])
    image = ENCODER.encode_image(
        ENCODER.encode_header(time.time_ns(), "lens"), np.ones((48, 64), np.uint16)
    )
    graph.cameras["depth"].publish(serialize_message(image)[:1000])
    graph.play_frames(render_swipe())
    graph.wait_for_labels(["swipe_left"])
    graph.wait_for_log("dropping a malformed frame")


@pytest.mark.slow
def test_graphs_are_independent_and_work_without_depth(start_graph):
    first_graph, second_graph = start_graph("use_sim_time:=true"), start_graph()
    first_graph.open_camera(["color"])
    second_graph.open_camera()
    first_graph.play_frames(render_gesture_sequence())
    first_graph.wait_for_labels(PERFORMED_LABELS)
    assert second_graph.labels == []
    first_graph.wait_for_log("no depth frames")
    first_graph.wait_for_log("continuing with color")


@pytest.mark.slow
def test_missing_camera_names_the_driver_and_sigint_stops_every_process(start_graph):
    graph = start_graph("composed:=false", has_test_camera=False)
    graph.wait_for_log("ros2 launch realsense2_camera")
    graph.wait_until(
        lambda: all(graph.is_error(node) for node in ("hand_locator", "skeleton", "fusion"))
    )
    children = graph.list_child_processes()
    assert len(children) == 9
    assert graph.send_interrupt() == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in children)


@pytest.mark.slow
def test_delayed_frames_emit_no_gesture(start_graph):
    graph = start_graph()
    graph.open_camera(["depth"])
    graph.play_frames(render_empty_scene())
    frames = filter_stream("depth", render_swipe())
    stamp_offset = time.time_ns() - render_swipe()[0].stamp
    graph.executor_loop.wait_until(len(frames) / 30 + 1)
    for frame in frames:
        graph.publish_frame(replace(frame, stamp=frame.stamp + stamp_offset))
        graph.executor_loop.wait_until(0.008)
    graph.play_frames(render_empty_scene())
    graph.wait_for_log("arrive late")
    assert graph.labels == []

    swipe_end_index = next(
        index
        for index, frame in enumerate(render_swipe())
        if frame.stamp - render_swipe()[0].stamp > 1.2 * NANOSECONDS_PER_SECOND
    )
    graph.play_frames(render_swipe()[:swipe_end_index])
    os.kill(graph.find_process_id("pipeline"), signal.SIGSTOP)
    graph.play_frames(
        render_swipe()[swipe_end_index:]
        + [
            replace(frame, stamp=render_swipe()[-1].stamp + frame.stamp)
            for frame in render_empty_scene()
        ]
    )
    os.kill(graph.find_process_id("pipeline"), signal.SIGCONT)
    graph.play_frames(render_empty_scene())
    assert graph.labels == []
    graph.play_frames(render_swipe())
    graph.wait_for_labels(["swipe_left"])


@pytest.mark.slow
def test_frozen_or_silent_camera_is_reported_as_blind(start_graph):
    graph, rng = start_graph(), np.random.default_rng(0)
    graph.open_camera()

    def add_noise(frame):
        image = frame.decode()
        return replace_image(frame, image ^ rng.integers(2, size=image.shape, dtype=image.dtype))

    def are_all_nodes_blind():
        return all(
            graph.is_error(node) and "continuing with " not in graph.diagnostics[node].message
            for node in ("hand_locator", "skeleton", "fusion")
        )

    graph.wait_until(are_all_nodes_blind)
    hand_frames = [
        add_noise(frame)
        for frame in render_swipe()
        if frame.stamp - render_swipe()[0].stamp < 1.3 * NANOSECONDS_PER_SECOND
    ]
    frozen_frames = [
        replace(hand_frames[-2:][index % 2], stamp=frame.stamp)
        for index, frame in enumerate(render_empty_scene()[:30])
    ]
    graph.play_frames(hand_frames)
    graph.wait_until(
        lambda: DetectionState.HAND in [status.visibility for status in graph.statuses]
    )
    graph.play_until(lambda: "frozen" in graph.diagnostics["hand_locator"].message, frozen_frames)
    graph.play_until(are_all_nodes_blind, frozen_frames)
    graph.wait_until(lambda: graph.statuses[-1].visibility == DetectionState.BLIND)

    graph.play_until(
        lambda: (
            not graph.is_error("fusion") and graph.statuses[-1].visibility != DetectionState.BLIND
        ),
        [add_noise(frame) for frame in render_empty_scene()[:30]],
    )


@pytest.mark.slow
def test_camera_info_replaces_the_default_intrinsics(start_graph):
    graph, crops = start_graph(), []
    subscribe_to_topic(graph.executor_loop, graph.namespace, crops.append, "hand/crop")
    graph.open_camera(["depth"])

    def get_focal_ratios():
        """Return fy / fx of each crop's source frame, which is 1 without CameraInfo."""
        patches = [crop.patch for crop in crops if crop.patch]
        return [
            (patch.camera.fy * patch.box.height / patch.camera.height)
            / (patch.camera.fx * patch.box.width / patch.camera.width)
            for patch in patches
        ]

    graph.play_until(get_focal_ratios, render_swipe())
    assert get_focal_ratios()[-1] == pytest.approx(1, abs=0.02)

    camera = replace(CAMERA, fy=1.2 * CAMERA.fx)
    message = ENCODER.encode_camera_info(ENCODER.encode_header(time.time_ns(), "lens"), camera)
    publisher = graph.node.create_publisher(
        import_interface(CAMERA_INFO_TYPE), "depth/camera_info", make_qos_profile(1)
    )
    graph.node.create_timer(0.1, lambda: publisher.publish(message))
    graph.play_until(lambda: get_focal_ratios()[-1] == pytest.approx(1.2, abs=0.02), render_swipe())
