"""Merges the launch arguments, the parameter file and the command map into a request."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from gesture_ros.commands.command_map import CommandMap
from gesture_ros.core.observations import STREAMS
from gesture_ros.errors import GestureError, make_validation_error
from gesture_ros.settings.cameras import get_preset_topics, load_camera_presets
from gesture_ros.settings.parameter_files import (
    RUNTIME_PARAMETERS,
    ParameterFile,
    read_parameter_file,
)
from gesture_ros.settings.parameter_names import format_suggestion
from gesture_ros.settings.parameters import (
    NODE_SETTINGS,
    NameList,
    Settings,
    StrictModel,
    load_settings,
    to_ros_parameter,
)

DEMO_SOURCE = "demo"
CONTROLS_DEMO_SOURCE = "demo of controls"
_NAMESPACE_PATTERN = re.compile(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", re.ASCII)
# Settings of one node's section that apply to all nodes. `skeleton_source` determines which nodes
# the graph has, and `stop_gesture` enables the stop search in the vision nodes.
_GRAPH_WIDE_SETTINGS = [("skeleton", "skeleton_source"), ("fusion", "stop_gesture")]


class LaunchOptions(StrictModel):
    camera: str = Field(
        default="realsense", description=f"{', '.join(load_camera_presets())}, webcam or demo."
    )
    video_device: str = Field(
        default="0", description="For camera:=webcam: an index, a device or a file."
    )
    bag: str = Field(default="", description="A bag to replay instead of a camera.")
    loop: bool = Field(default=False, description="Repeat the bag or file indefinitely.")
    namespace: str = Field(
        default="", description="For every node; with a bag or a file the default is replay."
    )
    params_file: str = Field(default="", description="A YAML file of parameters, or robot.")
    composed: bool = Field(default=True, description="One process for all nodes, not one for each.")
    nodes: NameList = Field(
        default=(), description="Start only these nodes on this host; empty for all."
    )
    commands: str = Field(
        default="", description="A command map: a file, infotainment, teleoperation or robot."
    )
    autostart: bool = Field(
        default=True, description="The nodes activate themselves; false for a lifecycle manager."
    )
    use_sim_time: bool = Field(default=False, description="Stamp generated messages with /clock.")

    @property
    def source(self) -> str | None:
        """The source that the player node opens, or None if a camera driver publishes."""
        demo = CONTROLS_DEMO_SOURCE if self.commands == DEMO_SOURCE else DEMO_SOURCE
        return self.bag or {"webcam": self.video_device, DEMO_SOURCE: demo}.get(self.camera)

    @property
    def is_replay(self) -> bool:
        if self.bag or self.camera != "webcam":
            return self.source is not None
        device = Path(self.video_device).expanduser()
        return not (device.is_char_device() if device.exists() else self.video_device.isdecimal())

    @property
    def graph_namespace(self) -> str:
        namespace = self.namespace
        if not namespace and self.is_replay:
            is_demo = self.source in (DEMO_SOURCE, CONTROLS_DEMO_SOURCE)
            namespace = DEMO_SOURCE if is_demo else "replay"
        return "/" + namespace.lstrip("/")


@dataclass(frozen=True)
class LaunchRequest:
    """`node_overrides` holds the parameter file's sections, by node name."""

    options: LaunchOptions
    settings: Settings
    node_overrides: dict[str, dict[str, Any]]
    foreign_parameters: dict[str, Any]

    def get_node_settings(self, *node_names: str) -> Settings:
        overrides = {
            name: value
            for node_name in node_names
            for name, value in self.node_overrides.get(node_name, {}).items()
            if name not in RUNTIME_PARAMETERS
        }
        return self.settings.apply_overrides(overrides)

    def get_runtime_parameters(self, node_name: str) -> dict[str, bool]:
        overrides = {
            name: value
            for name, value in self.node_overrides.get(node_name, {}).items()
            if name in RUNTIME_PARAMETERS
        }
        options = _parse_options(self.options.model_dump() | overrides)
        return options.model_dump(include=set(RUNTIME_PARAMETERS))


def describe_launch_arguments() -> dict[str, dict[str, str]]:
    """Return each launch argument's description and default. Every setting is an argument."""
    fields = LaunchOptions.model_fields | Settings.model_fields
    return {
        name: {"description": fields[name].description or "", "default": _format_default(value)}
        for name, value in (*LaunchOptions(), *load_settings())
    }


def parse_launch_request(arguments: Mapping[str, str], outer_namespace: str = "") -> LaunchRequest:
    """Precedence, highest first: `arguments`, a node's section of the file, its `/**` section."""
    known_names = LaunchOptions.model_fields | Settings.model_fields
    for name in arguments:
        if name not in known_names:
            raise GestureError(f"{name}: no such setting{format_suggestion(name, known_names)}")
    arguments = _remove_empty_values(arguments)
    option_values = {
        name: value for name, value in arguments.items() if name in LaunchOptions.model_fields
    }
    parameter_file = _load_parameter_file(_parse_options(option_values), outer_namespace)
    shared_overrides = parameter_file.shared | {
        name: value for name, value in arguments.items() if name not in option_values
    }
    runtime_values = {
        name: shared_overrides.pop(name) for name in RUNTIME_PARAMETERS if name in shared_overrides
    }
    options = _parse_options(runtime_values | option_values)
    node_overrides = {
        node_name: {name: value for name, value in section.items() if name not in arguments}
        for node_name, section in parameter_file.node_overrides.items()
    }
    if options.commands:
        command_map = CommandMap.open(options.commands)
        _apply_map_gestures(command_map, shared_overrides, node_overrides.get("fusion", {}))
    for node_name, name in _GRAPH_WIDE_SETTINGS:
        if name in node_overrides.get(node_name, {}):
            shared_overrides[name] = node_overrides[node_name].pop(name)
    has_topics = any(shared_overrides.get(f"{stream}_topic") for stream in STREAMS)
    # Explicit topics disable the default preset, but are merged with an explicit one.
    if options.source is None and ("camera" in option_values or not has_topics):
        preset_topics = get_preset_topics(options.camera)
        shared_overrides = preset_topics | _remove_empty_values(shared_overrides)
    return LaunchRequest(
        options=options,
        settings=load_settings(shared_overrides),
        node_overrides=node_overrides,
        foreign_parameters=parameter_file.foreign,
    )


def _remove_empty_values(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value != ""}


def _load_parameter_file(options: LaunchOptions, outer_namespace: str) -> ParameterFile:
    if not options.params_file:
        return ParameterFile()
    namespace = outer_namespace.rstrip("/") + options.graph_namespace
    return read_parameter_file(options.params_file, Settings.model_fields, NODE_SETTINGS, namespace)


def _apply_map_gestures(
    command_map: CommandMap, shared_overrides: dict[str, Any], fusion_overrides: dict[str, Any]
) -> None:
    """Set the map's wake and stop gestures for all nodes. A conflicting override is an error."""
    for name, gesture in command_map.get_fusion_settings().items():
        override = fusion_overrides.pop(name, "") or shared_overrides.get(name)
        if override and override != gesture:
            raise GestureError(
                f"{name} is {override}, but the command map has {gesture}; change it in the map"
            )
        shared_overrides[name] = gesture


def _parse_options(values: Mapping[str, Any]) -> LaunchOptions:
    try:
        options = LaunchOptions.model_validate(values)
    except ValidationError as error:
        raise make_validation_error("invalid argument", error) from None
    cameras = (*load_camera_presets(), "webcam", DEMO_SOURCE)
    if options.camera not in cameras:
        raise GestureError(
            f"camera: unknown preset '{options.camera}'; expected one of {', '.join(cameras)}"
        )
    if not _NAMESPACE_PATTERN.fullmatch(options.namespace):
        raise GestureError(f"namespace: '{options.namespace}' is not a valid ROS name")
    return options


def _format_default(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(to_ros_parameter(value))
