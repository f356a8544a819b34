"""A model pack: a directory with a manifest, ONNX graphs and a model card."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from gesture_ros.errors import GestureError, make_validation_error
from gesture_ros.packs.linear_adapter import get_enrollment_paths
from gesture_ros.packs.manifest import FORMAT_VERSION, MANIFEST_FILENAME, Manifest, Modality
from gesture_ros.packs.migration import READABLE_VERSIONS, migrate_manifest
from gesture_ros.packs.motion import get_encoder_paths
from gesture_ros.packs.prototypes import get_prototype_path
from gesture_ros.settings.parameters import Settings
from gesture_ros.settings.yaml_files import read_yaml

BUNDLED_PACKS_DIRECTORY = Path(__file__).parents[1] / "pretrained"


@dataclass(frozen=True)
class Pack:
    directory: Path
    manifest: Manifest

    @classmethod
    def open(cls, name: str | Path) -> Pack:
        directory = Path(name).expanduser()
        if (
            not (directory / MANIFEST_FILENAME).is_file()
            and (BUNDLED_PACKS_DIRECTORY / name / MANIFEST_FILENAME).is_file()
        ):
            directory = BUNDLED_PACKS_DIRECTORY / name
        if not (directory / MANIFEST_FILENAME).is_file():
            raise GestureError(
                f"no model pack at '{name}': a pack is a directory with {MANIFEST_FILENAME}"
            )
        _check_links(directory)
        content = read_yaml(directory / MANIFEST_FILENAME)
        version = content.get("format_version")
        if version not in READABLE_VERSIONS:
            raise GestureError(
                f"model pack '{name}' has format version {version}, and this release reads "
                f"up to version {FORMAT_VERSION}; a newer pack needs a newer gesture_ros"
            )
        try:
            pack = cls(directory, Manifest.model_validate(migrate_manifest(content)))
        except ValidationError as error:
            raise make_validation_error(f"model pack '{name}'", error) from None
        for modality in pack.manifest.modalities:
            enrollment_paths = [
                path for path in get_enrollment_paths(directory, modality) if path.exists()
            ]
            for path in (*get_graph_paths(directory, modality), *enrollment_paths):
                pack._check_file(path)
        encoder_path, background_path = get_encoder_paths(directory)
        has_matched_labels = "skeleton" in pack.manifest.modalities and any(
            config.matched for config in pack.manifest.label_configs.values()
        )
        for path in (encoder_path, get_prototype_path(directory), background_path):
            if path.exists() or (has_matched_labels and path != background_path):
                pack._check_file(path)
        return pack

    def select_modalities(self, settings: Settings) -> list[Modality]:
        """Return the modalities that `settings` selects; by default, all."""
        available = self.manifest.modalities
        if unknown := [name for name in settings.modalities if name not in available]:
            raise GestureError(
                f"model pack '{self.manifest.name}' has no {', '.join(unknown)} model; "
                f"it has {', '.join(available)}"
            )
        return [name for name in available if name in (settings.modalities or available)]

    def _check_file(self, path: Path) -> None:
        if not path.is_file():
            raise GestureError(f"model pack '{self.directory}' lacks {path.name}")
        if path.resolve().parent != (self.directory / MANIFEST_FILENAME).resolve().parent:
            raise GestureError(
                f"{self.directory / MANIFEST_FILENAME} points outside its model pack"
            )


def _check_links(directory: Path) -> None:
    """Refuse a symbolic link that leaves the pack, whether or not its file is ever loaded.

    colcon's --symlink-install links every file, the manifest included, to its namesake in one
    source directory. That directory then is the pack.
    """
    source_directory = (directory / MANIFEST_FILENAME).resolve().parent
    is_linked_install = source_directory != directory.resolve()
    for path in filter(Path.is_symlink, sorted(directory.iterdir())):
        # Unlike Path.resolve before Python 3.13, this does not raise on a loop.
        target = Path(os.path.realpath(path))
        if target.parent != source_directory or (is_linked_install and target.name != path.name):
            raise GestureError(f"{path} points outside its model pack")


def get_graph_paths(directory: Path, modality: str) -> tuple[Path, Path]:
    """Return the paths of the frame encoder and the window classifier."""
    return directory / f"{modality}.frame.onnx", directory / f"{modality}.window.onnx"
