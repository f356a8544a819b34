"""Identifies the pack and the settings that produced a report."""

import hashlib
from typing import Any

from gesture_ros.packs.pack import Pack
from gesture_ros.settings.parameters import Settings, load_settings

_BLOCK_SIZE_BYTES = 1 << 20


def describe_setup(settings: Settings, pack: Pack | None) -> dict[str, Any]:
    values, defaults = settings.to_ros_parameters(), load_settings().to_ros_parameters()
    return {
        "pack": pack and pack.manifest.name,
        "fingerprint": pack and _compute_fingerprint(pack),
        "changed": {name: value for name, value in values.items() if value != defaults[name]},
        "settings": values,
    }


def _compute_fingerprint(pack: Pack) -> str:
    """Hash the manifest and weights, which distinguishes packs of the same name."""
    digest = hashlib.sha256()
    for path in sorted(pack.directory.iterdir()):
        if path.suffix in (".yaml", ".onnx", ".safetensors"):
            with path.open("rb") as file:
                while block := file.read(_BLOCK_SIZE_BYTES):
                    digest.update(block)
    return digest.hexdigest()[:12]
