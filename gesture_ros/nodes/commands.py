"""Converts `gesture` and `hands` to the messages and service calls of a command map."""

from __future__ import annotations

import signal
import time
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from gesture_ros.commands.command import ValueBinding
from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.dispatcher import CommandAction, CommandDispatcher
from gesture_ros.core.messages import (
    DISARM_TOPIC,
    GESTURE_TOPIC,
    HANDS_TOPIC,
    MODE_TOPIC,
    RENEW_TOPIC,
    STATUS_TOPIC,
    Gesture,
    Hands,
    Status,
)
from gesture_ros.errors import GestureError
from gesture_ros.imaging.decoding import time_to_nanoseconds
from gesture_ros.nodes.command_outputs import CommandOutputs
from gesture_ros.nodes.diagnostics import DiagnosticsPublisher
from gesture_ros.nodes.executor_loop import PeriodicTask, open_ros_session
from gesture_ros.nodes.interfaces import (
    get_topic_type,
    import_interface,
    import_tf_message,
    make_qos_profile,
)
from gesture_ros.nodes.lifecycle import ManagedNode
from gesture_ros.nodes.parameters import (
    AUTOSTART_DESCRIPTION,
    declare_read_only_parameters,
    read_parameter_overrides,
)
from gesture_ros.pipeline.codec import decode_value
from gesture_ros.pipeline.hand_codec import decode_point

_POLL_PERIOD_SECONDS = 0.05
_DIAGNOSTICS_PERIOD_SECONDS = 1.0
_SHUTDOWN_FLUSH_SECONDS = 0.2
_LATCHED_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_PARAMETER_DESCRIPTIONS = {
    "map": "A command map: a file, infotainment, teleoperation or robot.",
    "confined": "Keep outputs in a replay namespace, so that a replay cannot move a robot.",
} | AUTOSTART_DESCRIPTION


def main(arguments: Sequence[str]) -> None:
    # Ctrl-Z suspends the rest of the graph. This node must keep running to stop the robot.
    for signal_number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(signal_number, signal.SIG_IGN)
    with open_ros_session(arguments) as executor_loop:
        overrides = read_parameter_overrides("commands", _PARAMETER_DESCRIPTIONS)
        if not overrides.get("map"):
            raise GestureError(
                "set the parameter map to a file, infotainment, teleoperation or robot"
            )
        node = CommandNode(CommandMap.open(overrides["map"]), overrides.get("confined", False))
        node.start_lifecycle(overrides.get("autostart", True))
        try:
            executor_loop.spin(
                [node],
                [
                    PeriodicTask(_POLL_PERIOD_SECONDS, node.poll_commands),
                    PeriodicTask(_DIAGNOSTICS_PERIOD_SECONDS, node.publish_diagnostics),
                ],
            )
        finally:
            node.release_resources()
            time.sleep(_SHUTDOWN_FLUSH_SECONDS)


class CommandNode(ManagedNode):
    def __init__(self, command_map: CommandMap, is_confined: bool) -> None:
        super().__init__("commands")
        declare_read_only_parameters(self, _PARAMETER_DESCRIPTIONS)
        self._dispatcher = CommandDispatcher(command_map)
        self._dispatcher.restore_snapshot(
            self.state_store.values.get("snapshot", {}), time.monotonic()
        )
        self._outputs = CommandOutputs(self, command_map, is_confined)
        self._diagnostics = DiagnosticsPublisher(self)
        self._warnings: set[str] = set()
        # The motion that was running when this node's previous process was killed.
        self._orphaned_motion = next(
            (
                command
                for _, command in command_map.iter_commands()
                if command.is_motion and command.target == self._motion_topic
            ),
            None,
        )
        hand_topics = [HANDS_TOPIC] if self._dispatcher.requires_hands else []
        for topic in (GESTURE_TOPIC, STATUS_TOPIC, *hand_topics):
            self.create_subscription(
                get_topic_type(topic), topic, self._on_message, make_qos_profile()
            )
        self.create_subscription(
            get_topic_type(DISARM_TOPIC), DISARM_TOPIC, self._on_disarm, make_qos_profile()
        )
        for binding in command_map.bindings:
            if binding.feedback:
                self._subscribe_to_feedback(binding)
        self._renew_publisher = self.create_publisher(
            get_topic_type(RENEW_TOPIC), RENEW_TOPIC, make_qos_profile()
        )
        if command_map.modes:
            self.create_subscription(
                get_topic_type(MODE_TOPIC), MODE_TOPIC, self._on_mode, make_qos_profile()
            )
        floor_frames = {binding.floor.frame for binding in command_map.bindings if binding.floor}
        mount_frame = command_map.camera_mount.frame if command_map.camera_mount else ""
        if floor_frames - {mount_frame}:
            self._subscribe_to_tf()

    def pause_processing(self) -> None:
        self._execute_actions(self._dispatcher.stop_motion())

    release_resources = pause_processing

    def poll_commands(self) -> None:
        if self._orphaned_motion and self._outputs.has_receiver(self._orphaned_motion):
            motion, self._orphaned_motion = self._orphaned_motion, None
            self._execute_actions([CommandAction(motion, is_stop=True)])
        self._execute_actions(self._dispatcher.poll_actions(time.monotonic()))

    def publish_diagnostics(self) -> None:
        values = {"mode": self._dispatcher.mode} if self._dispatcher.mode else {}
        self._diagnostics.publish_status(
            [*sorted(self._warnings), *self._outputs.match_subscribers()], values
        )
        self._warnings.clear()

    @property
    def _motion_topic(self) -> str:
        return str(self.state_store.values.get("motion_topic", ""))

    def _subscribe_to_feedback(self, binding: ValueBinding) -> None:
        topic = self._outputs.resolve_name(binding.feedback)
        message_type = import_interface(binding.type)
        callback = partial(self._on_feedback, binding)
        # No single QoS profile receives both a latched message and a volatile publisher.
        for qos in (make_qos_profile(reliable=False), _LATCHED_QOS):
            try:
                self.create_subscription(message_type, topic, callback, qos)
            except InvalidTopicNameException:
                raise GestureError(f"command map: '{topic}' is not a valid ROS name") from None

    def _on_feedback(self, binding: ValueBinding, message: Any) -> None:
        levels = {path: float(attrgetter(path)(message)) for path in binding.level_paths}
        self._dispatcher.handle_feedback(binding, levels)
        self._save_snapshot()

    def _on_disarm(self, message: Any) -> None:
        self._execute_actions(
            self._dispatcher.handle_disarm(time_to_nanoseconds(message), time.monotonic())
        )

    def _save_snapshot(self) -> None:
        if (snapshot := self._dispatcher.get_snapshot()) != self.state_store.values.get("snapshot"):
            self.persist_state(snapshot=snapshot)

    def _subscribe_to_tf(self) -> None:
        try:
            message_type = import_tf_message("pointing at the floor without a camera_mount")
        except GestureError as error:
            self.get_logger().warning(str(error))
            return
        self.create_subscription(
            message_type,
            "/tf",
            lambda message: self._on_tf(message, is_static=False),
            make_qos_profile(100),
        )
        self.create_subscription(
            message_type,
            "/tf_static",
            lambda message: self._on_tf(message, is_static=True),
            _LATCHED_QOS,
        )

    def _on_tf(self, message: Any, is_static: bool) -> None:
        for stamped in message.transforms:
            self._dispatcher.transforms.set_transform(
                stamped.header.frame_id,
                stamped.child_frame_id,
                decode_point(stamped.transform.translation),
                decode_point(stamped.transform.rotation),
                None if is_static else time.monotonic(),
            )

    def _on_mode(self, message: String) -> None:
        try:
            self._execute_actions(self._dispatcher.handle_mode(message.data))
        except GestureError as error:
            self._warnings.add(str(error))

    def _on_message(self, message: Any) -> None:
        try:
            value, now = decode_value(message), time.monotonic()
        except ValueError as error:
            self._warnings.add(f"dropping a malformed message: {error}")
            return
        if isinstance(value, Status):
            self._diagnostics.record_message(STATUS_TOPIC, latency_seconds=0)
            self._execute_actions(self._dispatcher.handle_status(value, now, self.is_active))
        elif isinstance(value, Hands) and self.is_active:
            self._execute_actions(self._dispatcher.handle_hands(value, now))
            if self._dispatcher.rejection_reason:
                self._warnings.add(f"ignoring a pointing hand: {self._dispatcher.rejection_reason}")
        elif isinstance(value, Gesture) and self.is_active:
            self._execute_actions(self._dispatcher.handle_gesture(value, now))
            if self._dispatcher.rejection_reason:
                self._diagnostics.dropped_count += 1
                self._warnings.add(f"ignoring {value.label}: {self._dispatcher.rejection_reason}")

    def _execute_actions(self, actions: list[CommandAction]) -> None:
        self._save_snapshot()
        for action in actions:
            command = action.command
            if command.call and not self._outputs.has_receiver(command):
                self._warnings.add(f"the service {command.call} is not available")
                continue
            if command.is_motion and not action.is_stop and self._motion_topic != command.target:
                self.persist_state(motion_topic=command.target)
            if self._orphaned_motion and self._orphaned_motion.target == command.target:
                self._orphaned_motion = None
            self._outputs.send_action(action)
            if action.hand_id is not None:
                self._renew_publisher.publish(get_topic_type(RENEW_TOPIC)(data=action.hand_id))
            if action.is_stop and self._motion_topic == command.target:
                self.persist_state(motion_topic="")
