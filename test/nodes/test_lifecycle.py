"""Lifecycle transitions, and the state of a node after a crash."""

import os
import signal
import time

import pytest
from lifecycle_msgs.msg import Transition

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND
from support import render_empty_scene, render_gesture_sequence, render_swipe


@pytest.mark.slow
def test_parameters_lifecycle_and_the_debug_image(start_graph):
    graph, image_widths = start_graph(), []
    graph.open_camera()
    for name, value in [
        ("threshold", 1.5),
        ("gestures", "swipe_lfet"),
        ("treshold", 0.5),
        ("mirror", True),
    ]:
        result = graph.set_parameter(name, value)
        assert not result.successful
        assert name in result.reason
    assert graph.set_parameter("gestures", ["two_fingers"]).successful
    graph.subscribe_to_topic(
        "sensor_msgs/msg/Image",
        "gesture/debug_image",
        lambda image: image_widths.append(image.width),
    )
    graph.play_frames(render_gesture_sequence())
    graph.wait_for_labels(["two_fingers"])
    graph.wait_until(lambda: len(image_widths) > 50, 5)

    assert graph.set_parameter("gestures", "").successful
    assert graph.change_state(Transition.TRANSITION_DEACTIVATE)
    graph.play_frames(render_swipe())
    assert graph.labels == ["two_fingers"]
    assert graph.change_state(Transition.TRANSITION_ACTIVATE)
    graph.play_frames(render_swipe())
    graph.wait_for_labels(["two_fingers", "swipe_left"])


@pytest.mark.parametrize(
    ("killed_node", "remaining_modalities"),
    [("skeleton", ("depth", "normals")), ("hand_locator", ("skeleton",)), ("fusion", ())],
)
@pytest.mark.slow
def test_a_killed_node_restarts_and_rejoins(start_graph, killed_node, remaining_modalities):
    graph = start_graph("composed:=false")
    graph.open_camera()
    graph.play_until(lambda: len(graph.statuses[-1].branches) == 3, render_empty_scene())
    # With the launcher suspended, the killed node is not restarted during the gesture.
    os.kill(graph.process.pid, signal.SIGSTOP)
    try:
        os.kill(graph.find_process_id(f"__node:={killed_node}\0"), signal.SIGKILL)
        if remaining_modalities:
            graph.play_until(
                lambda: graph.statuses[-1].branches == remaining_modalities, render_empty_scene()
            )
            # A killed subscriber can temporarily block the camera's reliable publisher.
            graph.play_until(lambda: graph.gestures, render_swipe())
            assert [(gesture.label, gesture.modalities) for gesture in graph.gestures] == [
                ("swipe_left", remaining_modalities)
            ]
    finally:
        os.kill(graph.process.pid, signal.SIGCONT)
    graph.play_until(lambda: f"restarting {killed_node}" in graph.log, render_empty_scene()[:20])
    graph.statuses.clear()
    graph.play_until(
        lambda: any(
            len(status.branches) == 3 and time.time_ns() - status.stamp < NANOSECONDS_PER_SECOND
            for status in graph.statuses[-1:]
        ),
        render_empty_scene(),
    )
    graph.play_frames(render_empty_scene())
    graph.gestures.clear()
    graph.play_frames(render_swipe())
    graph.wait_for_labels(["swipe_left"])
    assert len(graph.gestures[0].modalities) == 3


@pytest.mark.slow
def test_lifecycle_state_and_parameters_survive_a_crash(start_graph):
    graph = start_graph("nodes:=fusion", "autostart:=false")

    def kill_and_wait_for_restart():
        restart_count = graph.log.count("restarting")
        os.kill(graph.find_process_id("pipeline"), signal.SIGKILL)
        graph.wait_until(lambda: graph.log.count("restarting") > restart_count)
        graph.diagnostics.clear()
        graph.wait_until(lambda: "fusion" in graph.diagnostics)

    assert graph.get_state() == "unconfigured"
    assert not graph.change_state(Transition.TRANSITION_ACTIVATE)
    assert graph.change_state(Transition.TRANSITION_CONFIGURE)
    assert graph.change_state(Transition.TRANSITION_ACTIVATE)
    assert not graph.change_state(Transition.TRANSITION_CONFIGURE)
    assert not graph.change_state(200)
    assert "restarting" not in graph.log
    assert graph.set_parameter("wake_gesture", "ok").successful
    assert graph.set_parameter("gestures", ["click", "thumb_up"]).successful

    kill_and_wait_for_restart()
    graph.statuses.clear()
    graph.wait_until(lambda: graph.statuses)
    assert graph.statuses[0].needs_wake
    assert graph.get_parameter("fusion", "gestures").string_value == "click,thumb_up"

    assert graph.change_state(Transition.TRANSITION_DEACTIVATE)
    kill_and_wait_for_restart()
    assert graph.get_state() == "inactive"
