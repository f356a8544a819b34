"""Creates and runs the stage nodes of one process from its ROS parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from gesture_ros.bringup.plan import ContainerOptions, get_stage_executable, plan_live_stages
from gesture_ros.core.observations import STREAMS
from gesture_ros.errors import GestureError, make_validation_error
from gesture_ros.nodes.container import NodeContainer
from gesture_ros.nodes.executor_loop import open_ros_session
from gesture_ros.nodes.parameters import read_parameter_overrides, read_unvalidated_overrides
from gesture_ros.nodes.stage_node import StageNode
from gesture_ros.packs.pack import Pack
from gesture_ros.settings.cameras import get_preset_topics
from gesture_ros.settings.parameter_files import validate_node_overrides
from gesture_ros.settings.parameters import NODE_SETTINGS, Settings, load_settings

_PARAMETER_NAMES = [*Settings.model_fields, *ContainerOptions.model_fields]


def run_nodes(
    executable: str, node_classes: Mapping[str, type[StageNode]], arguments: Sequence[str]
) -> None:
    with open_ros_session(arguments) as executor_loop:
        nodes = create_nodes(executable, node_classes)
        NodeContainer(nodes, nodes[0].options.is_replay).spin_nodes(executor_loop)


def create_nodes(executable: str, node_classes: Mapping[str, type[StageNode]]) -> list[StageNode]:
    """`node_classes` holds the nodes that `executable` can host, keyed by their executable."""
    process_overrides = read_parameter_overrides(executable, _PARAMETER_NAMES)
    settings, options = _parse_overrides(process_overrides)
    pack = Pack.open(settings.model)
    specs = [
        spec
        for spec in plan_live_stages(settings, pack, options.has_landmarks)
        if get_stage_executable(spec) in node_classes
    ]
    if options.steps:
        specs = [spec for spec in specs if spec.name in options.steps]
    elif executable == "classifier":
        specs = [spec for spec in specs if spec.modality == options.modality]
    if not specs:
        modalities = ", ".join(pack.select_modalities(settings))
        if executable == "classifier":
            raise GestureError(f"set modality to one of {modalities}")
        raise GestureError(f"the graph for these settings has no {executable} node")
    # The vision nodes run the stop search only if they know the fusion node's stop gesture.
    stop_gesture = read_unvalidated_overrides("fusion").get("stop_gesture")
    nodes = []
    for spec in specs:
        overrides = process_overrides
        if spec.name != executable:
            overrides = overrides | _read_node_overrides(spec.name, process_overrides)
        if stop_gesture:
            overrides = overrides | {"stop_gesture": stop_gesture}
        node_settings, node_options = _parse_overrides(overrides)
        node_class = node_classes[get_stage_executable(spec)]
        nodes.append(node_class(spec, node_settings, pack, node_options))
    return nodes


def _read_node_overrides(node_name: str, process_overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Raise `GestureError` if the node overrides a setting that all nodes must share."""
    overrides = read_parameter_overrides(node_name, _PARAMETER_NAMES)
    changed_names = [
        name for name, value in overrides.items() if value != process_overrides.get(name)
    ]
    validate_node_overrides(node_name, changed_names, _PARAMETER_NAMES, NODE_SETTINGS[node_name])
    return overrides


def _parse_overrides(overrides: Mapping[str, Any]) -> tuple[Settings, ContainerOptions]:
    values = dict(overrides)
    option_values = {
        name: values.pop(name) for name in ContainerOptions.model_fields if name in values
    }
    try:
        options = ContainerOptions(**option_values)
    except ValidationError as error:
        raise make_validation_error("invalid parameter", error) from None
    has_camera_topic = any(values.get(f"{stream}_topic") for stream in STREAMS)
    if not options.has_landmarks and not has_camera_topic:
        values |= get_preset_topics("realsense")
    return load_settings(values), options
