"""The publishers and service clients of a command map."""

from __future__ import annotations

from rclpy.client import Client
from rclpy.exceptions import InvalidServiceNameException, InvalidTopicNameException
from rclpy.node import Node
from rclpy.publisher import Publisher

from gesture_ros.commands.command import TWIST_STAMPED_TYPE, TWIST_TYPE, Command
from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.dispatcher import CommandAction
from gesture_ros.errors import GestureError
from gesture_ros.nodes.command_messages import build_command_message
from gesture_ros.nodes.interfaces import import_interface, make_qos_profile

_ALTERNATE_VELOCITY_TYPES = {TWIST_TYPE: TWIST_STAMPED_TYPE, TWIST_STAMPED_TYPE: TWIST_TYPE}


class CommandOutputs:
    def __init__(self, node: Node, command_map: CommandMap, is_confined: bool) -> None:
        self._node = node
        self._is_confined = is_confined
        self._type_names: dict[str, str] = {}
        self._publishers: dict[str, Publisher] = {}
        self._clients: dict[str, Client] = {}
        for name, command in command_map.iter_commands():
            try:
                build_command_message(CommandAction(command), command.type)
                if command.target not in self._type_names:
                    self._create_target(command.target, command.type)
                elif self._type_names[command.target] != command.type:
                    raise ValueError(f"{command.target} is also used with another type")
            except (AssertionError, AttributeError, TypeError, ValueError, ImportError) as error:
                raise GestureError(
                    f"command map: {name} is not a valid {command.type}: {error}"
                ) from None

    def resolve_name(self, name: str) -> str:
        """If confined, return a name in a `replay` or `demo` namespace, never in a robot's."""
        if not self._is_confined:
            return name
        is_isolated = self._node.get_namespace().rpartition("/")[2] in ("replay", "demo")
        relative_name = name.lstrip("~/")
        return relative_name if is_isolated else f"replay/{relative_name}"

    def has_receiver(self, command: Command) -> bool:
        if command.call:
            return bool(self._clients[command.call].service_is_ready())
        return bool(self._publishers[command.publish].get_subscription_count())

    def send_action(self, action: CommandAction) -> None:
        command = action.command
        message = build_command_message(action, self._type_names[command.target])
        if command.call:
            self._clients[command.call].call_async(message)
            return
        if hasattr(message, "header"):
            message.header.stamp = self._node.get_clock().now().to_msg()
        self._publishers[command.publish].publish(message)

    def match_subscribers(self) -> list[str]:
        """Switch velocities to the subscribed type, and return the remaining type mismatches."""
        warnings = []
        for name, publisher in list(self._publishers.items()):
            topic = publisher.topic_name
            subscribers = self._node.get_subscriptions_info_by_topic(topic)
            subscribed_types = {subscriber.topic_type for subscriber in subscribers}
            type_name = self._type_names[name]
            alternate_type = _ALTERNATE_VELOCITY_TYPES.get(type_name, type_name)
            if type_name not in subscribed_types and alternate_type in subscribed_types:
                type_name = alternate_type
                self._node.destroy_publisher(publisher)
                self._create_target(name, type_name)
                self._node.get_logger().info(f"publishing {topic} as {type_name}, as subscribed")
            warnings += [
                f"{subscriber.node_name} subscribes to {topic} as {subscriber.topic_type}, "
                f"and cannot receive the published {type_name}"
                for subscriber in subscribers
                if subscriber.topic_type != type_name
            ]
        return warnings

    def _create_target(self, name: str, type_name: str) -> None:
        interface, resolved_name = import_interface(type_name), self.resolve_name(name)
        try:
            if "/srv/" in type_name:
                self._clients[name] = self._node.create_client(interface, resolved_name)
            else:
                self._publishers[name] = self._node.create_publisher(
                    interface, resolved_name, make_qos_profile()
                )
        except (InvalidTopicNameException, InvalidServiceNameException):
            raise GestureError(f"command map: '{name}' is not a valid ROS name") from None
        self._type_names[name] = type_name
