"""gesture-ros demo"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, cast

from gesture_ros.commands.command import TWIST_TYPE
from gesture_ros.console import EXIT_INTERRUPTED
from gesture_ros.core.messages import GESTURE_TOPIC, Event, Gesture
from gesture_ros.evaluation.matching import match_events
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.codec import MESSAGE_TYPE_PREFIX, decode_value
from gesture_ros.synthesis.demo import START_STAMP, make_scripted_motion

if TYPE_CHECKING:
    from geometry_msgs.msg import Twist
    from std_msgs.msg import Int32

_GESTURE_SUBSCRIPTION = (GESTURE_TOPIC, MESSAGE_TYPE_PREFIX + "GestureStamped")
_QUEUE_DEPTH = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="incar", help="a model pack directory")
    parser.add_argument("--separate", action="store_true", help="run each node in its own process")


def run_command(arguments: argparse.Namespace) -> int:
    from gesture_ros.bringup.supervisor import make_loopback_environment

    os.environ.update(make_loopback_environment())
    launch_arguments = {
        "camera": "demo",
        "model": arguments.model,
        "composed": str(not arguments.separate),
    }
    if status := _run_gesture_demo(launch_arguments):
        return status
    if "palm" not in Pack.open(arguments.model).manifest.labels:
        print("The model pack has no palm label; skipping the dial and the stop.", file=sys.stderr)
        return 0
    return _run_control_demo(launch_arguments | {"commands": "demo"})


def _run_graph(
    launch_arguments: dict[str, str], callbacks: Mapping[tuple[str, str], Callable[..., None]]
) -> int:
    """Run the graph until it exits. The keys of `callbacks` are (topic, message type)."""
    from gesture_ros.bringup.sources import describe_launch
    from gesture_ros.bringup.supervisor import Supervisor
    from gesture_ros.nodes.executor_loop import open_ros_session
    from gesture_ros.nodes.interfaces import import_interface, make_qos_profile
    from gesture_ros.nodes.listener import create_tool_node

    launch = describe_launch(launch_arguments)
    with open_ros_session() as executor_loop:
        node = create_tool_node(executor_loop, "demo", launch.namespace)
        for (topic, message_type), callback in callbacks.items():
            node.create_subscription(
                import_interface(message_type), topic, callback, make_qos_profile(_QUEUE_DEPTH)
            )
        with Supervisor(launch, log_level="error") as supervisor:
            while (status := supervisor.poll_processes()) is None and not executor_loop.is_stopped:
                executor_loop.wait_until(0.1)
    return status or (EXIT_INTERRUPTED if executor_loop.is_stopped else 0)


def _run_gesture_demo(launch_arguments: dict[str, str]) -> int:
    spans = make_scripted_motion().spans
    events: list[Event] = []

    def print_gesture(message: object) -> None:
        gesture = cast(Gesture, decode_value(message))
        event = Event.from_gesture(gesture, START_STAMP, gesture.stamp)
        events.append(event)
        performed_label = next(
            (span.label for span in reversed(spans) if span.start <= event.time), "nothing"
        )
        print(
            f"{event.time:5.1f} s  performed {performed_label:<14} received "
            f"{event.label:<14} {event.confidence:.2f}",
            flush=True,
        )

    print(f"Starting the graph; a synthetic hand will make {len(spans)} gestures.", file=sys.stderr)
    if status := _run_graph(launch_arguments, {_GESTURE_SUBSCRIPTION: print_gesture}):
        return status
    matches = match_events(spans, events)
    for span in matches.misses:
        print(f"{span.end:5.1f} s  performed {span.label:<14} missed")
    print(
        f"{len(matches.hits)} of {len(spans)} recognised, {len(matches.false_events)} other events"
    )
    return 1 if matches.misses or matches.false_events else 0


def _run_control_demo(launch_arguments: dict[str, str]) -> int:
    volumes: list[int] = []
    speeds: list[float] = []
    labels: list[str] = []

    def print_volume(message: Int32) -> None:
        volumes.append(message.data)
        print(f"  volume {message.data:3} {'#' * (message.data // 4)}", flush=True)

    def print_speed(message: Twist) -> None:
        if not speeds or message.linear.x != speeds[-1]:
            speeds.append(message.linear.x)
            print(f"  cmd_vel {message.linear.x:.2f} m/s", flush=True)

    def print_gesture(message: object) -> None:
        gesture = cast(Gesture, decode_value(message))
        if gesture.label in ("thumb_up", "palm"):
            labels.append(gesture.label)
            print(f"  {gesture.label} from hand {gesture.hand_id}", flush=True)

    print("Now one hand turns a dial and drives, and another stops it.", file=sys.stderr)
    callbacks: dict[tuple[str, str], Callable[..., None]] = {
        ("volume", "std_msgs/msg/Int32"): print_volume,
        ("cmd_vel", TWIST_TYPE): print_speed,
        _GESTURE_SUBSCRIPTION: print_gesture,
    }
    if status := _run_graph(launch_arguments, callbacks):
        return status
    has_volume_increased = bool(volumes) and volumes[-1] > volumes[0]
    has_stopped = labels[-2:] == ["thumb_up", "palm"] and any(speeds) and speeds[-1] == 0
    print(
        f"The dial {'raised' if has_volume_increased else 'did not raise'} the volume, "
        f"and the palm {'stopped' if has_stopped else 'did not stop'} the motion"
    )
    return 0 if has_volume_increased and has_stopped else 1
