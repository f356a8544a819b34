"""Validates parameter names. String similarity is used only to suggest a correction."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from rapidfuzz import fuzz, process

from gesture_ros.errors import GestureError

# rclcpp and rclpy declare these for every node.
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")
_MIN_SUGGESTION_SCORE = 70
FOREIGN_PARAMETER_HINT = "If it is another node's parameter, move it to that node's section"


def is_ros_parameter(name: str) -> bool:
    return name.partition(".")[0] in _ROS_PARAMETERS


def normalize_name(name: object) -> str:
    """Return `name` without case and separators: `WAKE-GESTURE` and `wakeGesture` are equal."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def format_suggestion(name: str, known_names: Collection[str]) -> str:
    """Return ` (did you mean NAME?)`, or an empty string if no known name is similar."""
    match = process.extractOne(
        name,
        list(known_names),
        scorer=fuzz.ratio,
        processor=normalize_name,
        score_cutoff=_MIN_SUGGESTION_SCORE,
    )
    return f" (did you mean {match[0]}?)" if match else ""


def describe_unknown_names(
    names: Collection[str], known_names: Collection[str], separator: str = ", "
) -> str:
    return separator.join(name + format_suggestion(name, known_names) for name in names)


def check_foreign_values(parameters: Mapping[str, Any], gestures: Collection[str]) -> None:
    """Reject a parameter of another node if its value contains one of `gestures`.

    A misspelt `wake_gesture`, `stop_gesture` or `gestures` is thus an error under any name.
    """
    gestures = set(gestures) - {"none"}
    for name, value in parameters.items():
        # A slash marks a path or a topic, whose segments are not gesture names.
        tokens = re.findall(r"[\w/.-]+", str(value))
        if matches := [token for token in tokens if token in gestures]:
            raise GestureError(
                f"there is no parameter {name}, but its value names the gesture {matches[0]}. "
                f"{FOREIGN_PARAMETER_HINT}"
            )
