"""Upgrades the single-hand messages of version 0.1 to the current definitions."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.pipeline.codec import MESSAGE_TYPE_PREFIX, MessageEncoder, get_message_typestore


def deserialize_message(data: bytes, message_type: str) -> Any:
    """Deserialize CDR `data` of any version.

    Fields are only appended, so an old message is too short for the current definition.
    """
    try:
        return get_message_typestore().deserialize_cdr(data, message_type)
    except SerdeError:
        if message_type not in _get_added_field_defaults():
            raise
    old_message = _get_version_0_1_typestore().deserialize_cdr(data, message_type)
    old_fields = {
        name: getattr(old_message, name)
        for name, _ in _get_version_0_1_typestore().fielddefs[message_type][1]
    }
    return get_message_typestore().types[message_type](
        **old_fields, **_get_added_field_defaults()[message_type]
    )


@cache
def _get_added_field_defaults() -> dict[str, dict[str, Any]]:
    encoder = MessageEncoder(get_message_typestore().types.__getitem__)
    no_track_ids = {"track_ids": np.zeros(0, np.uint32)}
    return {
        MESSAGE_TYPE_PREFIX + "HandCrop": no_track_ids
        | {"camera_moves": False, "has_motion": False},
        MESSAGE_TYPE_PREFIX + "HandSkeleton": no_track_ids | {"camera_moves": False},
        MESSAGE_TYPE_PREFIX + "GestureProbabilities": no_track_ids
        | {
            "track_id": 0,
            "position": np.zeros(3, np.float32),
            "pose": NONE_LABEL,
            "threshold": 0.0,
            "is_armed": False,
        },
        MESSAGE_TYPE_PREFIX + "GestureStamped": {
            "hand_id": 0,
            "position": encoder.encode_point((0, 0, 0)),
        },
        MESSAGE_TYPE_PREFIX + "GestureStatus": {
            "armed_seconds": 0.0,
            "refused": "",
            "woken": encoder.encode_time(0),
        },
    }


@cache
def _get_version_0_1_typestore() -> Typestore:
    typestore, current_definitions = (
        get_typestore(Stores.ROS2_JAZZY),
        get_message_typestore().fielddefs,
    )
    old_definitions = {
        MESSAGE_TYPE_PREFIX + "Pinhole": current_definitions[MESSAGE_TYPE_PREFIX + "Pinhole"]
    }
    for message_type, added_fields in _get_added_field_defaults().items():
        constants, fields = current_definitions[message_type]
        old_definitions[message_type] = (
            constants,
            [(name, field_type) for name, field_type in fields if name not in added_fields],
        )
    typestore.register(old_definitions)
    return typestore
