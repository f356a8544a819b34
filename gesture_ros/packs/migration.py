"""Converts the manifest of an earlier pack format to the current format."""

from typing import Any

from gesture_ros.packs.labels import infer_label_configs
from gesture_ros.packs.manifest import FORMAT_VERSION

READABLE_VERSIONS = (1, 2, FORMAT_VERSION)
# Format 1 networks score high while a gesture is in the window, and during its return stroke.
_FORMAT_1_TIMING = {
    "confirm": 0.33,
    "release": 0.2,
    "rest": 0.8,
    "return_stroke": 2.0,
    "one_at_a_time": True,
}


def migrate_manifest(content: dict[str, Any]) -> dict[str, Any]:
    """Return `content` in the current format.

    Format 2 needs only the new version: `Manifest.get_cooldowns` derives its cooldown table from
    `timing.return_stroke`, and `ModalityModel` reads window graphs with or without a tick axis.
    """
    if content["format_version"] == 1:
        content = _migrate_format_1(content)
    return content | {"format_version": FORMAT_VERSION}


def _migrate_format_1(content: dict[str, Any]) -> dict[str, Any]:
    labels = content.get("labels")
    label_configs = infer_label_configs(list(map(str, labels)) if isinstance(labels, list) else [])
    fields = {key: value for key, value in content.items() if key != "gesture_seconds"}
    return fields | {"meanings": label_configs, "timing": _FORMAT_1_TIMING}
