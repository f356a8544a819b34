"""Writes a pack's manifest and model card."""

from pathlib import Path

import yaml

from gesture_ros.packs.manifest import MANIFEST_FILENAME, Manifest

MODEL_CARD_FILENAME = "README.md"


def write_manifest_and_card(directory: Path, manifest: Manifest, card: str) -> None:
    label_configs = {
        label: config.model_dump(exclude_defaults=True)
        for label, config in manifest.label_configs.items()
    }
    fields = manifest.model_dump(mode="json") | {"meanings": label_configs}
    content = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
    (directory / MANIFEST_FILENAME).write_text(content, encoding="utf-8")
    (directory / MODEL_CARD_FILENAME).write_text(
        f"# Model pack `{manifest.name}`\n\n{card.strip()}\n", encoding="utf-8"
    )
