"""Reads and declares settings as ROS parameters."""

import sys
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from gesture_ros.bringup.run_directory import get_launcher_directory
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameter_files import (
    RUNTIME_PARAMETERS,
    find_foreign_parameters,
    read_wildcard_names,
)
from gesture_ros.settings.parameter_names import check_foreign_values, is_ros_parameter
from gesture_ros.settings.parameters import NODE_SETTINGS, Settings, load_settings

AUTOSTART_DESCRIPTION = {"autostart": "Activate without waiting for a lifecycle manager."}


def read_parameter_overrides(node_name: str, known_names: Collection[str]) -> dict[str, Any]:
    """Return the overrides of `known_names` for `node_name`. Unknown names raise `GestureError`."""
    overrides = read_unvalidated_overrides(node_name)
    # A launcher has validated its parameters. Any others come from an including launch file.
    if not get_launcher_directory():
        _validate_names(node_name, overrides, known_names)
    return {
        name: value
        for name, value in overrides.items()
        if name in known_names and not is_ros_parameter(name)
    }


def read_unvalidated_overrides(node_name: str) -> dict[str, Any]:
    """Return all that the command line and its parameter files set for `node_name`."""
    probe_node = Node(
        node_name,
        automatically_declare_parameters_from_overrides=True,
        start_parameter_services=False,
        enable_rosout=False,
    )
    parameters = probe_node.get_parameters_by_prefix("")
    probe_node.destroy_node()
    return {name: parameter.value for name, parameter in parameters.items()}


def _validate_names(
    node_name: str, overrides: Mapping[str, Any], known_names: Collection[str]
) -> None:
    """Apply the launcher's validation to a node that was started without it."""
    # The command node and the player also receive the stages' settings from `/**`.
    graph_names = [*known_names, *Settings.model_fields, *RUNTIME_PARAMETERS]
    if all(name in graph_names or is_ros_parameter(name) for name in overrides):
        return
    shared_names = {
        name
        for option, path in pairwise(sys.argv)
        if option == "--params-file"
        for name in read_wildcard_names(path, NODE_SETTINGS)
    }
    foreign_parameters = find_foreign_parameters(overrides, graph_names, node_name, shared_names)
    if "model" in known_names:
        pack = Pack.open(str(overrides.get("model", load_settings().model)))
        check_foreign_values(foreign_parameters, pack.manifest.labels)


def declare_read_only_parameters(node: Node, descriptions: Mapping[str, str]) -> None:
    """Expose the startup values to `ros2 param`."""
    for name, description in descriptions.items():
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        node.declare_parameter(name, descriptor=descriptor)


def declare_settings(node: Node, settings: Settings, writable_names: Collection[str]) -> None:
    """Typing is dynamic, to accept 1 for 1.0 and a list for a string. `Settings` validates it."""
    schema = Settings.model_json_schema()["properties"]
    for name, value in settings.to_ros_parameters().items():
        field = schema[name]
        limits = f"from {field['minimum']} to {field['maximum']}" if "maximum" in field else ""
        descriptor = ParameterDescriptor(
            description=field["description"],
            additional_constraints=limits,
            read_only=name not in writable_names,
            dynamic_typing=True,
        )
        node.declare_parameter(name, value, descriptor, ignore_override=True)
