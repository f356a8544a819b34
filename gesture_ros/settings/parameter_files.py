"""Reads this package's sections of a ROS parameter file, which may also configure other nodes."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gesture_ros.errors import GestureError
from gesture_ros.settings.parameter_names import (
    FOREIGN_PARAMETER_HINT,
    describe_unknown_names,
    is_ros_parameter,
    normalize_name,
)
from gesture_ros.settings.yaml_files import read_yaml, resolve_config_path

logger = logging.getLogger(__name__)

# Every node accepts these parameters. They are not fields of `Settings`.
RUNTIME_PARAMETERS = ("autostart", "use_sim_time")
_SECTION_KEY = "ros__parameters"
_WILDCARD_EXPRESSIONS = {"**": r"(/\w+)*", "*": r"/\w+"}
_GRAPH_WIDE_NODE_NAMES = (*_WILDCARD_EXPRESSIONS, "pipeline")
# Ignoring one of these would enable gestures that the user has restricted, or disable the stop.
_SAFETY_PARAMETERS = set(map(normalize_name, ("gestures", "wake_gesture", "stop_gesture")))


@dataclass(frozen=True)
class ParameterFile:
    """`shared` applies to all nodes. `foreign` holds other packages' parameters under `/**`."""

    shared: dict[str, Any] = field(default_factory=dict)
    node_overrides: dict[str, dict[str, Any]] = field(default_factory=dict)
    foreign: dict[str, Any] = field(default_factory=dict)


def read_parameter_file(
    name: str,
    setting_names: Collection[str],
    node_settings: Mapping[str, Collection[str]],
    namespace: str | None = None,
) -> ParameterFile:
    """Read the sections that match `namespace`, or all sections if it is None.

    `name` is a path or the name of a bundled file. `node_settings` maps each node's name to the
    settings that it may override.
    """
    content = read_yaml(resolve_config_path(name))
    known_names = [*setting_names, *RUNTIME_PARAMETERS]
    result = ParameterFile()
    for key, value in content.items():
        if not any(_iterate_sections({key: value})):
            result.shared[key] = value
    sections = list(_iterate_sections(content))
    has_foreign_section = any(
        _is_foreign_section(pattern, node_settings, namespace) for pattern, _ in sections
    )
    for pattern, values in sections:
        if not isinstance(values, dict):
            raise GestureError(f"{name}: {pattern} must be a mapping of names to values")
        node_name = pattern.rpartition("/")[2]
        is_in_namespace = _matches_namespace(pattern, namespace)
        if is_in_namespace and node_name in _GRAPH_WIDE_NODE_NAMES:
            shared_names = []
            if has_foreign_section and node_name in _WILDCARD_EXPRESSIONS:
                shared_names = [str(key).partition(".")[0] for key in values]
            result.foreign.update(
                find_foreign_parameters(values, known_names, f"{name}: {pattern}", shared_names)
            )
            result.shared.update({key: values[key] for key in values if key in known_names})
        elif is_in_namespace and node_name in node_settings:
            validate_node_overrides(node_name, values, known_names, node_settings[node_name])
            result.node_overrides.setdefault(node_name, {}).update(values)
        else:
            safety_names = [key for key in values if normalize_name(key) in _SAFETY_PARAMETERS]
            if is_in_namespace and safety_names:
                raise GestureError(
                    f"{name}: {safety_names[0]} is set for {pattern}, which is not a gesture_ros "
                    "node; put it under fusion or /**"
                )
            ignored_names = values.keys() - set(RUNTIME_PARAMETERS)
            if ignored_names and ignored_names <= set(known_names):
                logger.warning(
                    "gesture-ros: %s: ignoring %s, which is not a node of this graph", name, pattern
                )
    return result


def validate_node_overrides(
    node_name: str,
    names: Collection[str],
    known_names: Collection[str],
    overridable_names: Collection[str],
) -> None:
    """Raise GestureError if any of `names` is unknown, or cannot be set for a single node."""
    for name in names:
        if name not in known_names:
            raise GestureError(
                f"{node_name} has no parameter {describe_unknown_names([str(name)], known_names)}"
            )
        if name not in (*overridable_names, *RUNTIME_PARAMETERS):
            raise GestureError(f"{name} cannot be set for {node_name} alone; put it under /**")


def read_wildcard_names(path: str, node_names: Collection[str]) -> set[str]:
    """Return the names under `/**` if the file also configures a node outside `node_names`."""
    sections = list(_iterate_sections(read_yaml(Path(path))))
    if not any(_is_foreign_section(pattern, node_names, None) for pattern, _ in sections):
        return set()
    return {
        str(name).partition(".")[0]
        for pattern, values in sections
        if pattern.endswith("*")
        for name in values
    }


def find_foreign_parameters(
    values: Mapping[Any, Any],
    known_names: Collection[str],
    source_name: str,
    shared_names: Collection[str],
) -> dict[str, Any]:
    """Return the entries of `values` that belong to other nodes, and reject other unknown names.

    Only `shared_names` can belong to other nodes, and none that differs from one of `known_names`
    in case or separators alone. `source_name` identifies the node or section in messages.
    """
    if invalid_keys := [name for name in values if not isinstance(name, str)]:
        raise GestureError(
            f"{source_name}: the key {invalid_keys[0]} is not a string; put it in quotes"
        )
    foreign = {
        name: value
        for name, value in values.items()
        if name not in known_names and not is_ros_parameter(name)
    }
    reserved_names = set(map(normalize_name, known_names))
    if invalid_names := [
        name
        for name in foreign
        if name.partition(".")[0] not in shared_names or normalize_name(name) in reserved_names
    ]:
        description = describe_unknown_names(invalid_names, known_names, " and no parameter ")
        raise GestureError(
            f"{source_name} has no parameter {description}. {FOREIGN_PARAMETER_HINT}"
        )
    if foreign:
        description = describe_unknown_names(foreign, known_names)
        logger.warning("gesture-ros: %s: leaving %s to other nodes", source_name, description)
    return foreign


def _is_foreign_section(pattern: str, node_names: Collection[str], namespace: str | None) -> bool:
    node_name = pattern.rpartition("/")[2]
    if node_name in _WILDCARD_EXPRESSIONS:
        return not _matches_namespace(pattern, namespace)
    return node_name not in (*node_names, "pipeline")


def _matches_namespace(pattern: str, namespace: str | None) -> bool:
    """A `pattern` without a namespace matches every namespace, including that of a replay."""
    *segments, node_name = pattern.strip("/").split("/")
    if node_name == "**":
        segments.append("**")
    if namespace is None or not segments:
        return True
    expression = "".join(
        _WILDCARD_EXPRESSIONS.get(segment, "/" + re.escape(segment)) for segment in segments
    )
    return re.fullmatch(expression, namespace.rstrip("/")) is not None


def _iterate_sections(content: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each section's node pattern and values. Nested keys are joined into a namespace."""
    for key, value in content.items():
        if key == _SECTION_KEY:
            yield prefix or "/**", value or {}
        elif isinstance(value, dict):
            yield from _iterate_sections(value, f"{prefix}/{str(key).strip('/')}")
