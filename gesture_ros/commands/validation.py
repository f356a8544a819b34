"""Rejects a command map that the planned graph cannot trigger."""

from collections.abc import Collection

from gesture_ros.commands.command import ValueBinding
from gesture_ros.commands.command_map import CommandMap
from gesture_ros.core.messages import CROP_TOPIC, SKELETON_TOPIC
from gesture_ros.errors import GestureError
from gesture_ros.settings.parameters import Settings


def check_map_can_act(
    command_map: CommandMap, fusion_settings: Settings, input_topics: Collection[str]
) -> None:
    """Raise `GestureError` if a value lacks its input, or the settings disable every command.

    `input_topics` are the topics that the graph's stages subscribe to. `fusion_settings` must
    already list the map's resting poses in `extra_gestures`.
    """
    for binding in command_map.bindings:
        if binding.floor and CROP_TOPIC not in input_topics:
            raise GestureError(
                f"command map: the floor goal on {binding.publish} requires depth, but this graph "
                "has no depth input; use a depth camera, or remove that value from the map"
            )
        if _requires_skeleton(binding) and SKELETON_TOPIC not in input_topics:
            raise GestureError(
                f"command map: the value on {binding.publish} requires hand landmarks, but this "
                "graph does not run the skeleton modality; check model and modalities"
            )
    mapped_gestures = set(command_map.gestures) - {command_map.stop_gesture}
    enabled_gestures = {*fusion_settings.gestures, *fusion_settings.extra_gestures}
    if (
        fusion_settings.gestures
        and mapped_gestures
        and not (command_map.bindings or mapped_gestures & enabled_gestures)
    ):
        raise GestureError(
            f"command map: gestures={','.join(fusion_settings.gestures)} disables all of its "
            f"commands; add at least one of {', '.join(sorted(mapped_gestures))}"
        )


def _requires_skeleton(binding: ValueBinding) -> bool:
    uses_fingers = any(mapping.value in ("dial", "pinch") for mapping in binding.fields.values())
    return bool(binding.while_pose or binding.floor or uses_fingers)
