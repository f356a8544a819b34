"""Converts a launch request to processes, for both `ros2 launch` and `gesture-ros run`."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from gesture_ros.bringup.arguments import LaunchOptions, LaunchRequest
from gesture_ros.commands.command_map import CommandMap
from gesture_ros.commands.validation import check_map_can_act
from gesture_ros.core.messages import SKELETON_TOPIC
from gesture_ros.core.observations import STREAMS
from gesture_ros.errors import GestureError
from gesture_ros.packs.pack import Pack
from gesture_ros.pipeline.graph import StageSpec, plan_graph
from gesture_ros.settings.parameter_names import check_foreign_values
from gesture_ros.settings.parameters import NameList, Settings, StrictModel
from gesture_ros.tracking.hand_model import load_task


class ContainerOptions(StrictModel):
    """The ROS parameters of a stage process, in addition to `Settings`."""

    steps: NameList = ()
    modality: str = ""
    has_landmarks: bool = False
    is_replay: bool = False
    read_only: NameList = ()
    autostart: bool = True


@dataclass(frozen=True)
class ProcessSpec:
    """`name` is None for the composed process, whose nodes' parameters are in `node_parameters`.

    The launch ends when a process with `is_source` exits.
    """

    executable: str
    name: str | None
    parameters: dict[str, Any]
    node_parameters: dict[str, dict[str, Any]] = field(default_factory=dict)
    is_source: bool = False


@dataclass(frozen=True)
class LaunchPlan:
    namespace: str
    processes: list[ProcessSpec]


def get_player_topic(stream: str) -> str:
    return stream if stream == SKELETON_TOPIC else f"player/{stream}/image_raw"


def plan_live_stages(
    settings: Settings, pack: Pack, has_landmarks: bool = False
) -> list[StageSpec]:
    input_topics: list[str] = [stream for stream in STREAMS if settings.get_stream_topic(stream)]
    if has_landmarks:
        input_topics.append(SKELETON_TOPIC)
    return plan_graph(settings, pack, input_topics, overlay=True)


def get_stage_executable(spec: StageSpec) -> str:
    return "classifier" if spec.modality else spec.name


def plan_launch(request: LaunchRequest, player_topics: tuple[str, ...] = ()) -> LaunchPlan:
    """`player_topics` are the graph's inputs that the player node publishes."""
    options, source_settings = request.options, request.settings
    pack = Pack.open(source_settings.model)
    has_landmarks = SKELETON_TOPIC in player_topics
    check_foreign_values(request.foreign_parameters, pack.manifest.labels)
    overrides = {"model": str(pack.directory.absolute())}
    if options.source is not None:
        for stream in STREAMS:
            is_published = stream in player_topics
            overrides[f"{stream}_topic"] = get_player_topic(stream) if is_published else ""
    request = replace(request, settings=source_settings.apply_overrides(overrides))
    specs = plan_live_stages(request.get_node_settings("fusion"), pack, has_landmarks)
    local_nodes = _select_local_nodes(options, specs, has_player=bool(player_topics))
    if "skeleton" in local_nodes:
        load_task(request.get_node_settings("skeleton").hand_model)
    container_values: dict[str, Any] = {
        "has_landmarks": has_landmarks,
        "is_replay": options.is_replay,
    }
    if options.commands:
        command_map = CommandMap.open(options.commands)
        command_map.validate_gestures(pack.manifest)
        resting_poses = filter(pack.manifest.is_resting, command_map.gestures)
        request = _add_extra_gestures(request, resting_poses)
        input_topics = {topic for spec in specs for topic in spec.inputs}
        check_map_can_act(command_map, request.get_node_settings("fusion"), input_topics)
        # The command node can detect the removal of the wake gesture, but not of the stop gesture.
        container_values["read_only"] = "stop_gesture" if command_map.stop_gesture else ""
    local_specs = [spec for spec in specs if spec.name in local_nodes]
    processes = _plan_stage_processes(request, local_specs, container_values)
    if "commands" in local_nodes:
        parameters: dict[str, Any] = {"map": options.commands, "confined": options.is_replay}
        parameters |= request.get_runtime_parameters("commands")
        processes.append(ProcessSpec("commands", "commands", parameters))
    if "player" in local_nodes:
        parameters = {
            "source": options.source,
            "loop": options.loop,
            "wait_for": ",".join(spec.name for spec in specs),
            "use_sim_time": request.get_runtime_parameters("player")["use_sim_time"],
            **{f"{stream}_topic": source_settings.get_stream_topic(stream) for stream in STREAMS},
        }
        processes.append(ProcessSpec("player", "player", parameters, is_source=True))
    return LaunchPlan(options.graph_namespace, processes)


def _select_local_nodes(
    options: LaunchOptions, specs: list[StageSpec], has_player: bool
) -> Collection[str]:
    """Return the names of the nodes to start on this host."""
    node_names = [spec.name for spec in specs]
    if options.commands:
        node_names.append("commands")
    if has_player:
        node_names.append("player")
    if unknown_names := [name for name in options.nodes if name not in node_names]:
        raise GestureError(
            f"nodes: this graph has no {', '.join(unknown_names)}; it has {', '.join(node_names)}"
        )
    return options.nodes or node_names


def _add_extra_gestures(request: LaunchRequest, gestures: Iterable[str]) -> LaunchRequest:
    """Add `gestures` to the fusion node's `extra_gestures`, which enables resting poses."""
    labels = dict.fromkeys([*request.get_node_settings("fusion").extra_gestures, *gestures])
    overrides = request.node_overrides.get("fusion", {}) | {"extra_gestures": ",".join(labels)}
    return replace(request, node_overrides=request.node_overrides | {"fusion": overrides})


def _plan_stage_processes(
    request: LaunchRequest, specs: list[StageSpec], container_values: dict[str, Any]
) -> list[ProcessSpec]:
    node_parameters = {
        spec.name: request.get_node_settings(spec.name).to_ros_parameters()
        | request.get_runtime_parameters(spec.name)
        for spec in specs
    }
    if request.options.composed and specs:
        parameters = request.settings.to_ros_parameters() | container_values
        parameters["steps"] = ",".join(node_parameters)
        return [
            ProcessSpec(
                "pipeline", name=None, parameters=parameters, node_parameters=node_parameters
            )
        ]
    return [
        ProcessSpec(
            executable=get_stage_executable(spec),
            name=spec.name,
            parameters=node_parameters[spec.name] | container_values | {"steps": spec.name},
        )
        for spec in specs
    ]
