"""The schema of a training recipe, and its loading from YAML. A field's alias is its YAML key."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError, model_validator

from gesture_ros.benchmark.runner import DEFAULT_MAX_FALSE_PER_HOUR
from gesture_ros.datasets.readers import DataSource
from gesture_ros.errors import GestureError, make_validation_error
from gesture_ros.models.architectures import CAUSAL_ARCHITECTURES
from gesture_ros.models.causal import RECEPTIVE_FIELD
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.manifest import MAX_WINDOW, EventTiming, Modality, Preprocessing
from gesture_ros.settings.parameters import StrictModel
from gesture_ros.settings.yaml_files import CONFIG_DIRECTORY, read_yaml, resolve_config_path

RECIPE_DIRECTORY = CONFIG_DIRECTORY / "recipes"
_MAX_EXTENDS_DEPTH = 8


class AugmentationConfig(StrictModel):
    """The limits of the random changes, which are sampled per clip. Zero disables a change."""

    max_roll_degrees: float = Field(default=0, ge=0, le=180, alias="rotate")
    max_tilt_degrees: float = Field(default=0, ge=0, le=90, alias="tilt")
    max_scale_change: float = Field(default=0, ge=0, lt=1, alias="scale")
    max_axis_scale_change: float = Field(default=0, ge=0, lt=1, alias="stretch")
    max_shift_fraction: float = Field(default=0, ge=0, le=0.5, alias="shift")
    flip_probability: float = Field(default=0, ge=0, le=1, alias="flip")
    noise_std: float = Field(default=0, ge=0, alias="noise")
    max_amplitude_change: float = Field(default=0, ge=0, lt=1, alias="travel")
    max_speed_change: float = Field(default=0, ge=0, lt=1, alias="speed")
    max_trim_fraction: float = Field(default=0, ge=0, lt=0.5, alias="trim")
    frame_drop_probability: float = Field(default=0, ge=0, lt=1, alias="lose")


class ScheduleConfig(StrictModel):
    """The hyperparameters of the optimiser, the loss and the data loader."""

    epoch_count: int = Field(default=40, ge=1, alias="epochs")
    batch_size: int = Field(default=32, ge=1, alias="batch")
    optimizer: Literal["adam", "adamw", "muon"] = "adamw"
    learning_rate: float = Field(default=2e-3, gt=0)
    learning_rate_decay: Literal["none", "cosine"] = Field(default="cosine", alias="decay")
    weight_decay: float = Field(default=0.05, ge=0)
    max_gradient_norm: float = Field(default=5.0, ge=0, alias="clip_gradients")
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    early_stopping_epochs: int = Field(default=20, ge=1, alias="patience")
    epoch_selection: Literal["best", "last"] = Field(default="best", alias="keep")
    windows_per_segment: int = Field(default=8, ge=1, alias="windows")
    joint_loss_weight: float = Field(default=0.0, ge=0, alias="pose_loss")
    distillation_loss_weight: float = Field(default=0.0, ge=0, alias="teacher_loss")
    auxiliary_loss_weight: float = Field(default=0.0, ge=0, alias="recall_loss")
    peak_loss_weight: float = Field(default=0.0, ge=0, alias="peak_loss")
    gesture_weight: float = Field(default=1.0, gt=0)
    hard_negative_fraction: float = Field(default=0.0, ge=0, le=1, alias="hard_share")
    consistency_loss_weight: float = Field(default=0.0, ge=0, alias="consistency_loss")
    ema_decay: float = Field(default=0.0, ge=0, lt=1)
    worker_count: int = Field(default=1, ge=0, alias="workers")


class ModelRecipe(StrictModel):
    """The architecture, data and hyperparameters of one modality."""

    architecture: str
    network_settings: dict[str, object] = Field(default={}, alias="settings")
    preprocessing: Preprocessing = Field(default=Preprocessing(), alias="input")
    frame_count: int = Field(default=32, ge=2, le=MAX_WINDOW, alias="frames")
    fusion_weight: float = Field(default=1.0, gt=0, alias="weight")
    gesture_odds: float = Field(default=1.0, gt=0)
    use_int8: bool = Field(default=False, alias="int8")
    use_half_precision: bool = Field(default=False, alias="half")
    pretrained_pack: str = Field(default="", alias="start_from")
    teacher_packs: list[str] = Field(default=[], alias="distill_from")
    frozen_layer_count: int = Field(default=0, ge=0, alias="frozen_layers")
    data_sources: list[DataSource] = Field(min_length=1, alias="data")
    schedule: ScheduleConfig = ScheduleConfig()
    augmentation: AugmentationConfig = Field(default=AugmentationConfig(), alias="augment")

    @property
    def needs_joints(self) -> bool:
        """Whether a loss term uses the skeleton of each frame."""
        return self.schedule.joint_loss_weight > 0 or self.schedule.distillation_loss_weight > 0

    @model_validator(mode="before")
    @classmethod
    def _set_causal_frame_count(cls, content: object) -> object:
        if not (isinstance(content, dict) and content.get("architecture") in CAUSAL_ARCHITECTURES):
            return content
        frame_count = content.get("frames", RECEPTIVE_FIELD)
        if frame_count != RECEPTIVE_FIELD:
            raise ValueError(
                f"frames is {frame_count}, but a causal network requires {RECEPTIVE_FIELD}"
            )
        return content | {"frames": RECEPTIVE_FIELD}


class MotionRecipe(StrictModel):
    """The data sets and hyperparameters of the motion encoder that `teach` uses.

    An empty path excludes a data set.
    """

    signing_path: str = Field(default="signing", alias="signing")
    webcam_path: str = Field(default="webcam_people", alias="people")
    nvgesture_path: str = Field(default="nvgesture_landmarks", alias="nvgesture")
    shrec_path: str = Field(default="shrec17", alias="shrec")
    poses_path: str = Field(default="hand_poses.npz", alias="poses")
    ipn_path: str = Field(default="", alias="ipn")
    everyday_path: str = Field(default="", alias="everyday")
    scripted_count: int = Field(default=0, ge=0, alias="scripted")
    step_count: int = Field(default=6000, ge=1, alias="steps")
    batch_size: int = Field(default=128, ge=2, alias="batch")
    learning_rate: float = Field(default=4e-3, gt=0)
    weight_decay: float = Field(default=0.15, ge=0)


class InheritedModels(StrictModel):
    """The models that are copied unchanged from `pack`."""

    pack: str
    models: tuple[Modality | Literal["motion"], ...]


class BenchmarkRecipe(StrictModel):
    """The model selection and calibration on the benchmark's validation split.

    A candidate is the skeleton model after one of `epochs` (by default, the trainer's choice),
    mixed with its `start_from` weights by one of `start_weights`. `search` has the values to try
    for dotted keys of the manifest.
    """

    set_names: tuple[str, ...] = Field(default=("landmarks",), alias="sets")
    max_false_per_hour: float = Field(default=DEFAULT_MAX_FALSE_PER_HOUR, gt=0)
    epochs: tuple[int, ...] = ()
    start_weights: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field(
        default=(0.0,), min_length=1
    )
    search: dict[str, Annotated[list[float], Field(min_length=1)]] = {}


class Recipe(StrictModel):
    """Mode `stream` trains on sliding windows with a `none` class; `clip` on trimmed clips."""

    name: str
    mode: Literal["stream", "clip"] = "stream"
    tick_rate: int = Field(default=15, ge=1, le=120, alias="rate")
    seed: int = Field(default=0, ge=0)
    validation_subjects: list[str | int] = []
    train_on_validation: bool = False
    camera_parameters: dict[str, object] = Field(default={}, alias="camera")
    thresholds: dict[str, float] = {}
    two_hand_margin: float = Field(default=0.0, ge=0, lt=1, alias="talking_margin")
    no_hand_weight: float = Field(default=1.0, gt=0, alias="objection_weight")
    label_configs: dict[str, LabelConfig] = Field(default={}, alias="meanings")
    timing: EventTiming = EventTiming()
    notes: str = ""
    motion: MotionRecipe | None = None
    inherited: InheritedModels | None = Field(default=None, alias="inherit")
    benchmark: BenchmarkRecipe | None = None
    modalities: dict[Modality, ModelRecipe] = Field(min_length=1)

    def with_data_path(self, data_path: str) -> Recipe:
        """Return a copy in which each modality's first data source reads from `data_path`."""
        content = self.model_dump(by_alias=True)
        for model_content in content["modalities"].values():
            model_content["data"][0]["path"] = data_path
        return Recipe.model_validate(content)

    @model_validator(mode="before")
    @classmethod
    def _apply_shared_defaults(cls, content: dict[str, object]) -> dict[str, object]:
        """Use the values under `shared` as defaults for every modality."""
        content = dict(content)
        defaults = content.pop("shared", {})
        modalities = content.get("modalities")
        if isinstance(modalities, dict) and isinstance(defaults, dict):
            content["modalities"] = {
                modality: _merge_values(defaults, overrides or {})
                for modality, overrides in modalities.items()
            }
        return content


def load_recipe(name: str, overrides: Mapping[str, object] | None = None) -> Recipe:
    """Load the recipe file or bundled recipe `name`, with `overrides` for its dotted keys."""
    content = _read_recipe_file(resolve_config_path(name, RECIPE_DIRECTORY))
    try:
        return Recipe.model_validate(apply_overrides(content, overrides or {}))
    except ValidationError as error:
        raise make_validation_error(f"recipe {name}", error) from None


def apply_overrides(
    content: dict[str, object], overrides: Mapping[str, object]
) -> dict[str, object]:
    """Return `content` with each value of `overrides` merged in at its dotted key."""
    for dotted_key, value in overrides.items():
        first_key, *inner_keys = dotted_key.split(".")
        for key in reversed(inner_keys):
            value = {key: value}
        content = _merge_mappings(content, {first_key: value})
    return content


def _read_recipe_file(path: Path, depth: int = 0) -> dict[str, object]:
    """Return the content of `path`, merged into that of the recipe that it extends."""
    content = read_yaml(path)
    if "extends" not in content:
        return content
    if depth > _MAX_EXTENDS_DEPTH:
        raise GestureError(
            f"recipe {path}: 'extends' is nested over {_MAX_EXTENDS_DEPTH} levels; "
            "check for a cycle"
        )
    base_path = _find_base_recipe(str(content.pop("extends")), path)
    merged = _merge_mappings(_read_recipe_file(base_path, depth + 1), content)
    # A recipe that lists modalities does not inherit the others.
    listed, inherited = content.get("modalities"), merged.get("modalities")
    if isinstance(listed, dict) and isinstance(inherited, dict):
        merged["modalities"] = {modality: inherited[modality] for modality in listed}
    return merged


def _find_base_recipe(base_name: str, child_path: Path) -> Path:
    """Search the directory of `child_path` first, and then as for any recipe name."""
    directory = child_path.parent
    if Path(base_name).stem == child_path.stem and Path(base_name).parent == Path():
        # A copy of a bundled recipe can extend the original.
        directory = RECIPE_DIRECTORY
    for candidate in (directory / base_name, directory / f"{base_name}.yaml"):
        if candidate.is_file():
            return candidate
    return resolve_config_path(base_name, RECIPE_DIRECTORY)


def _merge_mappings(base: dict[str, object], overrides: dict[str, object]) -> dict[str, object]:
    return base | {key: _merge_values(base.get(key), value) for key, value in overrides.items()}


def _merge_values(base: object, override: object) -> object:
    if isinstance(base, dict) and isinstance(override, dict):
        return _merge_mappings(base, override)
    return override
