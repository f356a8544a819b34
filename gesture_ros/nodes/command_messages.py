"""Builds the ROS message or service request of a command."""

from typing import Any

import numpy as np

from gesture_ros.commands.command import TWIST_STAMPED_TYPE, ValueBinding
from gesture_ros.commands.dispatcher import CommandAction
from gesture_ros.nodes.interfaces import import_interface

_MAX_FLOAT_VALUES = {
    "float": float(np.finfo(np.float32).max),
    "double": float(np.finfo(np.float64).max),
}
_NON_INTEGER_TYPES = {"boolean": bool, "string": str, "wstring": str}


def build_command_message(action: CommandAction, type_name: str) -> Any:
    """For a velocity, `type_name` may be either Twist type, regardless of the command's type."""
    command, values = action.command, action.command.message
    if action.is_stop and isinstance(command, ValueBinding) and command.floor:
        values = command.make_goal(command.floor.robot_frame, x=0, y=0, heading=0).message
    elif command.velocity is not None:
        stamped = values if command.type == TWIST_STAMPED_TYPE else {"twist": values}
        twist = {} if action.is_stop else stamped.get("twist", {})
        values = stamped | {"twist": twist} if type_name == TWIST_STAMPED_TYPE else twist
    interface = import_interface(type_name)
    return _fill_message(interface.Request() if command.call else interface(), values)


def _fill_message(message: Any, values: dict[str, Any]) -> Any:
    """Convert integers for float fields, and mappings for nested messages."""
    field_types = message.get_fields_and_field_types()
    for name, value in values.items():
        if name not in field_types:
            raise ValueError(f"it has no field {name}, only {', '.join(field_types)}")
        element_type = _parse_element_type(field_types[name])
        if isinstance(value, list):
            setattr(message, name, [_convert_element(element_type, item) for item in value])
        else:
            setattr(message, name, _convert_element(element_type, value))
    return message


def _parse_element_type(field_type: str) -> str:
    """Return T for the IDL types T, T[N], sequence<T> and sequence<T, N>."""
    return field_type.removeprefix("sequence<").split("[")[0].split(",")[0].rstrip(">")


def _convert_element(type_name: str, value: Any) -> Any:
    is_message = "/" in type_name
    if is_message and isinstance(value, dict):
        return _fill_message(import_interface(type_name.replace("/", "/msg/"))(), value)
    if type_name in _MAX_FLOAT_VALUES:
        if not abs(float(value)) <= _MAX_FLOAT_VALUES[type_name]:
            raise ValueError(f"{value!r} is outside the range of {type_name}")
        return float(value)
    # Recent rclpy versions check a field only at serialization, and then abort the process.
    expected_type = _NON_INTEGER_TYPES.get(type_name.split("<")[0], int)
    if is_message or type(value) is not expected_type:
        raise TypeError(f"{value!r} is not of type {type_name}")
    if "int" in type_name:
        _check_integer_range(type_name, value)
    return value


def _check_integer_range(type_name: str, value: Any) -> None:
    limits = np.iinfo(type_name)
    if not limits.min <= value <= limits.max:
        raise ValueError(f"{value!r} is outside the range of {type_name}")
