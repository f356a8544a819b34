"""Copies the models that a recipe inherits unchanged from another pack."""

import shutil
from pathlib import Path

from gesture_ros.errors import GestureError
from gesture_ros.packs.checksum import open_pinned_pack
from gesture_ros.packs.manifest import Manifest
from gesture_ros.training.recipe import InheritedModels


def inherit_models(pack_directory: Path, manifest: Manifest, recipe: InheritedModels) -> Manifest:
    """Copy the files of each inherited model, and return `manifest` with its modalities added."""
    source = open_pinned_pack(recipe.pack)
    modalities = {
        modality: config
        for modality, config in source.manifest.modalities.items()
        if modality in recipe.models
    }
    is_compatible = (source.manifest.labels, source.manifest.rate) == (
        manifest.labels,
        manifest.rate,
    )
    if modalities and not is_compatible:
        raise GestureError(
            f"inherit: the labels or the rate of '{recipe.pack}' are not the recipe's"
        )
    for name in recipe.models:
        for path in source.directory.glob(f"{name}.*"):
            shutil.copyfile(path, pack_directory / path.name)
    return manifest.model_copy(update={"modalities": manifest.modalities | modalities})
