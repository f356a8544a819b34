"""Reads, splits and caches the data sets that a recipe names."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets import (
    hand_poses,
    ipn_hand,
    landmark_archives,
    motion_samples,
    nvgesture_landmarks,
    permissive_samples,
    shrec17,
)
from gesture_ros.datasets.clips import Clip, resolve_data_path
from gesture_ros.datasets.examples import Example, ExampleCache
from gesture_ros.datasets.readers import read_sources
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import LabelConfig, infer_label_configs
from gesture_ros.packs.manifest import Modality, Preprocessing
from gesture_ros.settings.parameters import load_settings
from gesture_ros.training.recipe import MotionRecipe, Recipe
from gesture_ros.training.splits import Fold, Split, create_fold_split, create_holdout_split
from gesture_ros.training.task import CachedClip, TrainingTask


class TrainingData:
    """The clips of each modality, and the labels that all modalities share."""

    def __init__(self, recipe: Recipe, job_count: int = 1) -> None:
        self._recipe = recipe
        self._job_count = job_count
        self._settings = load_settings(recipe.camera_parameters)
        self._datasets = {
            modality: read_sources(model_recipe.data_sources, self._settings)
            for modality, model_recipe in recipe.modalities.items()
        }
        self.labels = self._collect_labels()
        self.label_configs = self._collect_label_configs()
        self.credits = [dataset.attribution for dataset in self._datasets.values()]

    def create_task(self, modality: Modality) -> TrainingTask:
        return TrainingTask(
            modality=modality,
            model_recipe=self._recipe.modalities[modality],
            labels=self.labels,
            tick_rate=self._recipe.tick_rate,
            is_stream=self._recipe.mode == "stream",
            label_configs=self.label_configs,
        )

    def split_clips(self, modality: Modality, fold: Fold | None = None) -> Split:
        recipe = self._recipe
        clips = self._datasets[modality].clips
        if fold is not None:
            return create_fold_split(clips, fold, recipe.seed)
        subjects = [str(subject) for subject in recipe.validation_subjects]
        split = create_holdout_split(clips, subjects, recipe.seed)
        if recipe.train_on_validation:
            return Split(training=split.training + split.validation, validation=split.validation)
        return split

    def cache_clips(self, modality: Modality, clips: Sequence[Clip]) -> list[CachedClip]:
        """Preprocess the `clips` that the cache lacks, and return the cache entries of all."""
        preprocessor = self._create_preprocessor(modality)
        preprocessor.prepare_all(clips, self._job_count)
        needs_joints = self._recipe.modalities[modality].needs_joints
        cached_clips = []
        for clip in clips:
            path = preprocessor.get_path(clip, modality)
            joints_path = preprocessor.get_path(clip, "skeleton") if needs_joints else None
            cached_clips.append(
                CachedClip(path, len(Example.open(path).frame_indices), joints_path)
            )
        return cached_clips

    def open_validation_streams(self) -> list[dict[Modality, Example]]:
        """Return each cached validation clip, in every trained modality that shares its source."""
        streams: dict[tuple[str, str], dict[Modality, Example]] = {}
        for modality in self._recipe.modalities:
            preprocessor = self._create_preprocessor(modality)
            for clip in self.split_clips(modality).validation:
                streams[clip.name, clip.version] = {
                    cached_modality: Example.open(preprocessor.get_path(clip, cached_modality))
                    for cached_modality in preprocessor.inputs
                    if cached_modality in self._recipe.modalities
                }
        return list(streams.values())

    def _create_preprocessor(self, modality: Modality) -> ExampleCache:
        """Modalities with the same data sources are preprocessed in one pass."""
        model_recipes = self._recipe.modalities
        inputs = {
            other_modality: model_recipe.preprocessing
            for other_modality, model_recipe in model_recipes.items()
            if model_recipe.data_sources == model_recipes[modality].data_sources
        }
        if any(model_recipes[other_modality].needs_joints for other_modality in inputs):
            inputs.setdefault("skeleton", Preprocessing())
        return ExampleCache(inputs, self._recipe.tick_rate, self._settings)

    def _collect_labels(self) -> tuple[str, ...]:
        """Return the labels in order of first appearance. In stream mode, `none` is last."""
        labels = [label for dataset in self._datasets.values() for label in dataset.labels]
        if self._recipe.mode == "stream":
            labels = [*(label for label in labels if label != NONE_LABEL), NONE_LABEL]
        unique_labels = tuple(dict.fromkeys(labels))
        if len(unique_labels) < 2:
            raise GestureError(
                f"training needs at least 2 labels, but the data has {list(unique_labels)}"
            )
        return unique_labels

    def _collect_label_configs(self) -> dict[str, LabelConfig]:
        """The recipe overrides the data sets, which override the defaults."""
        overrides = self._recipe.label_configs
        if unknown_labels := [label for label in overrides if label not in self.labels]:
            raise GestureError(f"meanings: the data has no label {', '.join(unknown_labels)}")
        label_configs = infer_label_configs(self.labels)
        for dataset in self._datasets.values():
            label_configs.update(dataset.label_configs)
        return label_configs | overrides


def _list_motion_sources(
    recipe: MotionRecipe,
) -> list[tuple[str, Callable[[Path], Iterator[motion_samples.MotionSample]], str]]:
    """Return the path, the reader and the attribution of each data set that `recipe` names."""
    sources = [
        (recipe.signing_path, motion_samples.iter_signs, landmark_archives.SIGNING_ATTRIBUTION),
        (
            recipe.webcam_path,
            motion_samples.iter_webcam_gestures,
            landmark_archives.WEBCAM_PEOPLE_ATTRIBUTION,
        ),
        (
            recipe.nvgesture_path,
            motion_samples.iter_nvgesture_gestures,
            nvgesture_landmarks.ATTRIBUTION,
        ),
        (recipe.shrec_path, motion_samples.iter_shrec_gestures, shrec17.ATTRIBUTION),
        (recipe.poses_path, motion_samples.iter_static_pose_samples, hand_poses.ATTRIBUTION),
        (recipe.ipn_path, permissive_samples.iter_ipn_samples, ipn_hand.ATTRIBUTION),
        (
            recipe.everyday_path,
            permissive_samples.iter_everyday_signs,
            landmark_archives.EVERYDAY_SIGNS_ATTRIBUTION,
        ),
    ]
    return [(path, reader, attribution) for path, reader, attribution in sources if path]


def read_movements(recipe: MotionRecipe) -> list[motion_samples.MotionSample]:
    """Return the training data of the motion encoder."""
    samples = [
        sample
        for path, reader, _ in _list_motion_sources(recipe)
        for sample in reader(resolve_data_path(path))
    ]
    return [*samples, *permissive_samples.iter_scripted_samples(recipe.scripted_count)]


def list_motion_attributions(recipe: MotionRecipe) -> list[str]:
    return [attribution for _, _, attribution in _list_motion_sources(recipe)]
