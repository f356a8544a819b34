"""The specification of what one network is trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.models.architectures import CAUSAL_ARCHITECTURES
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.training.recipe import ModelRecipe


@dataclass(frozen=True)
class CachedClip:
    """A preprocessed clip. `joints_path` is its skeleton, if a loss term needs it."""

    path: Path
    tick_count: int
    joints_path: Path | None = None


@dataclass(frozen=True)
class TrainingTask:
    modality: str
    model_recipe: ModelRecipe
    labels: tuple[str, ...]
    tick_rate: int
    is_stream: bool
    label_configs: Mapping[str, LabelConfig] = field(default_factory=dict)

    @property
    def none_index(self) -> int | None:
        """The index of the `none` class, or None in clip mode."""
        return self.labels.index(NONE_LABEL) if self.is_stream else None

    @property
    def mirrored_classes(self) -> list[int]:
        """The class of each label's mirror image."""
        return [
            self.labels.index(self.label_configs.get(label, LabelConfig()).mirror or label)
            for label in self.labels
        ]

    @property
    def is_causal(self) -> bool:
        return self.model_recipe.architecture in CAUSAL_ARCHITECTURES

    @property
    def has_pose_targets(self) -> bool:
        has_joints = self.modality == "skeleton" or self.model_recipe.needs_joints
        return self.is_causal and self.is_stream and has_joints
