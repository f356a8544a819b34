"""A training run: from a recipe to a calibrated model pack."""

import json
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import product
from pathlib import Path

import torch
from torch import Tensor

from gesture_ros.datasets.clips import Clip, compute_digest
from gesture_ros.errors import GestureError
from gesture_ros.files import create_atomically, replace_atomically, require_unused_path
from gesture_ros.packs.manifest import Modality
from gesture_ros.training.averaging import interpolate_weights
from gesture_ros.training.data import TrainingData, read_movements
from gesture_ros.training.loop import CHECKPOINT_FILE_NAME
from gesture_ros.training.motion_export import export_motion_encoder
from gesture_ros.training.motion_trainer import MotionTrainer
from gesture_ros.training.pack_writer import TrainedModel, write_candidate_pack, write_pack
from gesture_ros.training.precision import create_accelerator
from gesture_ros.training.recipe import BenchmarkRecipe, Recipe
from gesture_ros.training.recipe_checks import check_recipe
from gesture_ros.training.selection import select_candidate
from gesture_ros.training.splits import Fold
from gesture_ros.training.task import TrainingTask
from gesture_ros.training.trainer import ModalityTrainer, get_snapshot_path, initialize_network

# These recipe keys do not affect the trained weights, so they can change when a run resumes.
_EXPORT_ONLY_KEYS = ("weight", "gesture_odds", "int8", "half")
# The keys outside `modalities` that do affect them.
_GLOBAL_TRAINING_KEYS = ("mode", "rate", "seed", "camera")


class TrainingRun:
    """`run_directory` holds the TensorBoard logs, and the checkpoints from which a run resumes."""

    def __init__(self, recipe: Recipe, run_directory: Path, job_count: int = 1) -> None:
        self._job_count = job_count
        self._recipe = recipe
        self._run_directory = run_directory
        self._accelerator = create_accelerator()
        check_recipe(recipe)
        self._data = TrainingData(recipe, job_count)
        self._trained_models: dict[tuple[Modality, Fold | None], TrainedModel] = {}

    @property
    def is_main_process(self) -> bool:
        return bool(self._accelerator.is_main_process)

    def build_pack(self, output_directory: Path) -> None:
        """Train every model of the recipe, and write a new pack to `output_directory`."""
        require_unused_path(output_directory)
        models = {modality: self.train_modality(modality) for modality in self._recipe.modalities}
        if self.is_main_process:
            with create_atomically(output_directory) as pack_directory:
                pack_directory.mkdir()
                write_pack(
                    pack_directory,
                    recipe=self._recipe,
                    data=self._data,
                    models=models,
                    job_count=self._job_count,
                )
                self._add_motion_encoder(pack_directory)

    def cross_validate(self, modality: Modality, fold_count: int) -> list[float]:
        """Return the validation accuracy of each fold."""
        folds = [Fold(fold_index, fold_count) for fold_index in range(fold_count)]
        return [self.train_modality(modality, fold).accuracy for fold in folds]

    def check_resumable(self) -> None:
        """Raise if the run directory holds a checkpoint of another recipe or other data."""
        for modality in self._recipe.modalities:
            self._check_and_write_fingerprint(
                self._run_directory / modality,
                self._data.create_task(modality),
                self._data.split_clips(modality).training,
            )

    def train_modality(self, modality: Modality, fold: Fold | None = None) -> TrainedModel:
        """Return the model of `modality` and `fold`, training it on the first call."""
        if (modality, fold) not in self._trained_models:
            self._trained_models[modality, fold] = self._train_model(modality, fold)
        return self._trained_models[modality, fold]

    def _train_model(self, modality: Modality, fold: Fold | None) -> TrainedModel:
        task = self._data.create_task(modality)
        split = self._data.split_clips(modality, fold)
        directory = self._run_directory / modality
        if fold is not None:
            suffix = f"fold-{fold.fold_index + 1}-of-{fold.fold_count}"
            directory = self._run_directory / f"{modality}-{suffix}"
        with self._accelerator.main_process_first():
            self._check_and_write_fingerprint(directory, task, split.training)
            training_clips = self._data.cache_clips(modality, split.training)
            validation_clips = self._data.cache_clips(modality, split.validation)
        teacher = None
        if task.model_recipe.schedule.distillation_loss_weight > 0:
            teacher = self.train_modality("skeleton", fold).network

        benchmark_recipe = self._recipe.benchmark if modality == "skeleton" and not fold else None
        trainer = ModalityTrainer(
            task,
            training_clips=training_clips,
            validation_clips=validation_clips,
            directory=directory,
            seed=self._recipe.seed,
            accelerator=self._accelerator,
            teacher=teacher,
            snapshot_epochs=benchmark_recipe.epochs if benchmark_recipe else (),
        )
        validation = trainer.train_network()
        self._accelerator.free_memory()
        is_held_out = fold is not None or not self._recipe.train_on_validation
        model = TrainedModel(
            task=task,
            network=trainer.network,
            accuracy=validation.compute_balanced_accuracy(),
            temperature=validation.fit_temperature() if is_held_out else 1.0,
            training_clips=training_clips,
            validation_clips=validation_clips,
        )
        if benchmark_recipe is None:
            return model
        # The benchmark fits the threshold instead of the temperature.
        model = replace(model, temperature=1.0)
        with self._accelerator.main_process_first():
            model.network.load_state_dict(self._select_weights(model, directory, benchmark_recipe))
        return model

    def _select_weights(
        self, model: TrainedModel, directory: Path, benchmark_recipe: BenchmarkRecipe
    ) -> dict[str, Tensor]:
        """Export each candidate as a pack, and return the weights of the best."""
        snapshots = {
            f"epoch-{epoch}": torch.load(get_snapshot_path(directory, epoch), weights_only=True)
            for epoch in benchmark_recipe.epochs
        } or {"final": deepcopy(model.network.cpu().state_dict())}
        pretrained_weights = initialize_network(model.task).state_dict()
        candidates = {}
        for name, start_weight in product(snapshots, benchmark_recipe.start_weights):
            path = directory / "candidates" / f"{name}-start-{start_weight:g}"
            candidates[path] = interpolate_weights(
                pretrained_weights, snapshots[name], start_weight
            )
            if not path.exists():
                model.network.load_state_dict(candidates[path])
                with create_atomically(path) as pack_directory:
                    pack_directory.mkdir()
                    write_candidate_pack(
                        pack_directory, recipe=self._recipe, data=self._data, model=model
                    )
        return candidates[select_candidate(list(candidates), benchmark_recipe, self._job_count)]

    def _add_motion_encoder(self, pack_directory: Path) -> None:
        motion_recipe, seed = self._recipe.motion, self._recipe.seed
        if motion_recipe is None:
            return
        movements = read_movements(motion_recipe)
        trainer = MotionTrainer(
            motion_recipe, movements, directory=self._run_directory / "motion", seed=seed
        )
        network = trainer.train_network()
        export_motion_encoder(network, movements, pack_directory=pack_directory, seed=seed)

    def _check_and_write_fingerprint(
        self, directory: Path, task: TrainingTask, clips: Sequence[Clip]
    ) -> None:
        """Ensure that a checkpoint is resumed only with the recipe and data that produced it."""
        model_content = task.model_recipe.model_dump(mode="json", by_alias=True)
        for key in _EXPORT_ONLY_KEYS:
            del model_content[key]
        del model_content["schedule"]["workers"]
        recipe_content = self._recipe.model_dump(mode="json", by_alias=True)
        fingerprint = {
            "model": model_content,
            "recipe": {key: recipe_content[key] for key in _GLOBAL_TRAINING_KEYS},
            "data": compute_digest(task.labels, [(clip.name, clip.version) for clip in clips]),
        }
        path = directory / "recipe.json"
        has_checkpoint = (directory / CHECKPOINT_FILE_NAME).is_file()
        if has_checkpoint and json.loads(path.read_bytes()) != fingerprint:
            raise GestureError(
                f"{directory} holds a checkpoint of another recipe or other data; "
                "choose another --run"
            )
        with replace_atomically(path) as temporary_path:
            temporary_path.write_text(json.dumps(fingerprint, indent=1))
