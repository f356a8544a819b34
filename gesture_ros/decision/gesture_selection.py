"""The gesture names that the settings refer to, and their validation."""

from collections.abc import Iterable, Sequence

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.errors import GestureError
from gesture_ros.packs.manifest import Manifest
from gesture_ros.settings.parameters import Settings


def get_configured_gestures(settings: Settings) -> set[str]:
    return {
        *settings.gestures,
        *settings.extra_gestures,
        settings.wake_gesture,
        settings.stop_gesture,
    }


def validate_gesture_names(settings: Settings, manifest: Manifest) -> None:
    gestures = [label for label in manifest.labels if label != NONE_LABEL]
    references: dict[str, tuple[Iterable[str], Sequence[str]]] = {
        "gestures": (settings.gestures, gestures),
        "extra_gestures": (settings.extra_gestures, gestures),
        "gesture_thresholds": (settings.gesture_thresholds, gestures),
        "wake_gesture": (filter(None, [settings.wake_gesture]), gestures),
        "stop_gesture": (filter(None, [settings.stop_gesture]), gestures),
        "fusion_weights": (settings.fusion_weights, list(manifest.modalities)),
    }
    for setting, (names, valid_names) in references.items():
        if unknown_names := [name for name in names if name not in valid_names]:
            raise GestureError(
                f"{setting}: model pack '{manifest.name}' has no {', '.join(unknown_names)}; "
                f"it has {', '.join(valid_names)}"
            )
