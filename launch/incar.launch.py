"""The gesture pipeline. List the arguments with: ros2 launch gesture_ros incar.launch.py -s"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node

from gesture_ros.bringup.run_directory import RunDirectory
from gesture_ros.console import RESPAWN_SECONDS, should_end_launch

# `launch` and `launch_ros` read these themselves.
_RESERVED_CONFIGURATIONS = {
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "ros_namespace",
    "sigkill_timeout",
    "sigterm_timeout",
}


def generate_launch_description() -> LaunchDescription:
    descriptions = _run_planner()
    arguments = [
        DeclareLaunchArgument(
            name, default_value=argument["default"], description=argument["description"]
        )
        for name, argument in descriptions.items()
    ]
    # The arguments are declared last, so that defaults do not override the parameter file, and in
    # a group, so that they do not leak into other launch files.
    return LaunchDescription(
        [
            OpaqueFunction(function=_create_node_actions, args=[list(descriptions)]),
            GroupAction(arguments),
        ]
    )


def _run_planner(*arguments: str) -> Any:
    """Run the planner in a subprocess, because the interpreter of `ros2` lacks the pip packages."""
    planner = f"{get_package_prefix('gesture_ros')}/lib/gesture_ros/planner"
    result = subprocess.run([planner, *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(result.stderr.strip())
    sys.stderr.write(result.stderr)
    return json.loads(result.stdout)


def _create_node_actions(context: LaunchContext, argument_names: list[str]) -> list[GroupAction]:
    scope = dict(context.launch_configurations)
    run_directory = RunDirectory()
    values = {name: scope[name] for name in argument_names if name in scope}
    # If this file is included, the command line belongs to the including file. Otherwise the
    # planner receives every argument, and rejects unknown names.
    if any(Path(token).name == Path(__file__).name for token in sys.argv):
        names = {
            argument.partition(":=")[0] for argument in context.argv
        } - _RESERVED_CONFIGURATIONS
        values |= {name: scope[name] for name in names if name in scope}
    plan = _run_planner(json.dumps(values), scope.get("ros_namespace", ""))

    def create_node_action(process: dict[str, Any], parameter_file: str) -> GroupAction:
        node = Node(
            package="gesture_ros",
            executable=process["executable"],
            name=process["name"],
            # A relative namespace is nested in the namespace of an including file.
            namespace=plan["namespace"].lstrip("/") or None,
            parameters=[parameter_file],
            additional_env=run_directory.environment,
            output="screen",
            on_exit=partial(handle_exit, process, parameter_file),
        )
        # At a restart, the including file's namespace and remappings are out of scope.
        restore_scope = OpaqueFunction(
            function=lambda current_context: current_context.launch_configurations.update(scope)
        )
        return GroupAction([restore_scope, node])

    def handle_exit(
        process: dict[str, Any], parameter_file: str, event: Any, current_context: LaunchContext
    ) -> Any:
        if current_context.is_shutdown:
            return None
        if should_end_launch(process["is_source"], event.returncode):
            return Shutdown(reason=f"{process['executable']} has exited")
        return TimerAction(
            period=RESPAWN_SECONDS, actions=[create_node_action(process, parameter_file)]
        )

    return [
        create_node_action(process, run_directory.write_parameter_file(process))
        for process in plan["processes"]
    ]
