"""Trains one modality's network on one or more CPUs or GPUs, with Accelerate."""

import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device, set_seed
from rich import progress as rich_progress
from rich.console import Console
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from gesture_ros.models.architectures import build_network
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.causal import CausalNetwork
from gesture_ros.packs.manifest import CHANNEL_COUNTS
from gesture_ros.training.averaging import MovingAverage
from gesture_ros.training.batches import Batch, BatchDataset
from gesture_ros.training.consistency import ConsistencyTeacher
from gesture_ros.training.loop import EpochResult, TrainingLoop, save_tensors
from gesture_ros.training.objective import Objective, ObjectiveOutput
from gesture_ros.training.optimizers import create_optimizer
from gesture_ros.training.task import CachedClip, TrainingTask
from gesture_ros.training.validation import ValidationResult
from gesture_ros.training.warm_start import load_pretrained_weights, load_skeleton_network

logger = logging.getLogger(__name__)

_WARMUP_FRACTION = 0.05


class _Progress(TypedDict):
    epoch: int  # The number of completed epochs.
    best_epoch: int
    best_accuracy: float
    best_loss: float
    hard: list[int]  # The hard negatives: the clips with the highest false-positive loss.


class _TrainerState(TypedDict):
    best: dict[str, Tensor]  # The weights of `best_epoch`.
    progress: _Progress
    average: dict[str, Tensor]  # The moving average of the weights, if the recipe enables it.
    average_step_count: int


class ModalityTrainer(TrainingLoop[Batch, _TrainerState]):
    """A `teacher` initialises the temporal layers, and provides the distillation targets.

    The weights after each of `snapshot_epochs` are stored at `get_snapshot_path`.
    """

    def __init__(
        self,
        task: TrainingTask,
        *,
        training_clips: Sequence[CachedClip],
        validation_clips: Sequence[CachedClip],
        directory: Path,
        seed: int,
        accelerator: Accelerator,
        teacher: GestureNetwork | None = None,
        snapshot_epochs: Collection[int] = (),
    ) -> None:
        set_seed(seed)
        if teacher is not None:
            teacher.to(accelerator.device).eval()
        self.network = initialize_network(task, teacher)
        # PyTorch's annotations lack the documented `memory_format` overload.
        self.network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._average: MovingAverage | None = None
        if ema_decay := task.model_recipe.schedule.ema_decay:
            self._average = MovingAverage(self.network, ema_decay)
        objective = Objective(
            self.network,
            task,
            teacher_encoder=None if teacher is None else teacher.encode_frames,
            consistency_teacher=self._create_consistency_teacher(task, accelerator.device),
        ).to(accelerator.device)
        super().__init__(
            name=task.modality,
            directory=directory,
            objective=objective,
            optimizer=create_optimizer(objective, task.model_recipe.schedule),
            is_main_process=accelerator.is_main_process,
        )
        self._task = task
        self._schedule = task.model_recipe.schedule
        self._training_clips = training_clips
        self._validation_clips = validation_clips
        self._directory = directory
        self._snapshot_epochs = snapshot_epochs
        self._seed = seed
        self._accelerator = accelerator
        self._prepared_objective: nn.Module = objective
        self._false_positive_losses = torch.zeros(len(training_clips))
        self._best_weights: dict[str, Tensor] = {}
        self._progress = _Progress(
            epoch=0, best_epoch=0, best_accuracy=-1.0, best_loss=math.inf, hard=[]
        )

    def train_network(self) -> ValidationResult:
        """Train or resume, load the selected epoch's weights into `network`, and validate them."""
        if self._load_checkpoint() and self._is_main_process:
            logger.info("%s: resuming after epoch %d", self._name, self._progress["epoch"])
        self._prepared_objective, self._optimizer = self._accelerator.prepare(
            self._objective, self._optimizer
        )
        self._run_remaining_epochs()
        self.network.load_state_dict(self._best_weights)
        return self._run_validation()

    def _create_consistency_teacher(
        self, task: TrainingTask, device: torch.device
    ) -> ConsistencyTeacher | None:
        if task.model_recipe.schedule.consistency_loss_weight == 0:
            return None
        networks = [
            load_skeleton_network(name, task.labels).to(device).eval()
            for name in task.model_recipe.teacher_packs
        ]
        if self._average is not None and isinstance(self._average.network, CausalNetwork):
            networks.append(self._average.network)
        return ConsistencyTeacher(networks, task.mirrored_classes)

    def _update_weights(self) -> None:
        super()._update_weights()
        if self._average is not None:
            self._average.update_weights()

    def _copy_result_weights(self) -> dict[str, Tensor]:
        network = self.network if self._average is None else self._average.network
        return {key: tensor.cpu().clone() for key, tensor in network.state_dict().items()}

    def _is_finished(self) -> bool:
        epoch = self._progress["epoch"]
        epochs_since_best = epoch - self._progress["best_epoch"]
        return (
            epoch >= self._schedule.epoch_count
            or epochs_since_best >= self._schedule.early_stopping_epochs
        )

    def _iterate_batches(self) -> Iterator[tuple[float, Batch]]:
        epoch = self._progress["epoch"]
        process_index = self._accelerator.process_index
        set_seed((self._seed * 1_000_003 + epoch * 1009 + process_index) % 2**32)
        dataset = BatchDataset(
            self._task,
            self._training_clips,
            seed=(self._seed, epoch),
            augmentation=self._task.model_recipe.augmentation,
            hard_negative_indices=self._progress["hard"],
            process_index=process_index,
            process_count=self._accelerator.num_processes,
        )
        loader = DataLoader(
            dataset,
            batch_size=None,
            num_workers=self._schedule.worker_count,
            # With forkserver, the default of Python 3.14, workers import PyTorch in every epoch.
            multiprocessing_context="fork" if self._schedule.worker_count > 0 else None,
        )
        console = Console(stderr=True, markup=False)
        batches = rich_progress.track(
            loader,
            description=f"{self._name}, epoch {epoch + 1}",
            console=console,
            transient=True,
            disable=not (self._is_main_process and console.is_terminal),
        )
        self._prepared_objective.train()
        for step, batch in enumerate(batches):
            yield (epoch + (step + 0.5) / len(dataset)) / self._schedule.epoch_count, batch

    def _compute_learning_rate(self, completed_fraction: float) -> float:
        if self._schedule.learning_rate_decay == "none":
            return self._schedule.learning_rate
        warmup_factor = completed_fraction / _WARMUP_FRACTION
        cosine_factor = (1 + math.cos(math.pi * completed_fraction)) / 2
        return self._schedule.learning_rate * min(warmup_factor, cosine_factor)

    def _compute_loss(self, batch: Batch) -> Tensor:
        output: ObjectiveOutput = self._prepared_objective(
            send_to_device(batch, self._accelerator.device)
        )
        self._false_positive_losses.scatter_reduce_(
            0, batch.clip_indices, output.false_positive_losses.cpu(), "amax"
        )
        return output.loss

    def _backpropagate_loss(self, loss: Tensor) -> None:
        self._accelerator.backward(loss)
        if self._schedule.max_gradient_norm > 0:
            self._accelerator.clip_grad_norm_(
                self._prepared_objective.parameters(), self._schedule.max_gradient_norm
            )

    def _finish_epoch(self, result: EpochResult) -> str:
        self._progress["epoch"] += 1
        if self._progress["epoch"] in self._snapshot_epochs and self._is_main_process:
            snapshot_path = get_snapshot_path(self._directory, self._progress["epoch"])
            save_tensors(self._copy_result_weights(), snapshot_path)
        self._select_hard_negatives()
        validation = self._run_validation()
        # The metrics are averaged, so that all processes stop at the same epoch.
        local_metrics = torch.tensor(
            [validation.compute_balanced_accuracy(), validation.compute_loss()],
            device=self._accelerator.device,
        )
        accuracy, validation_loss = self._accelerator.reduce(local_metrics, "mean").tolist()
        self._update_best_epoch(accuracy, validation_loss)

        is_held_out = set(self._validation_clips).isdisjoint(self._training_clips)
        split_name = "validation" if is_held_out else "trained_on"
        metrics = {
            "loss/train": result.mean_loss,
            f"loss/{split_name}": validation_loss,
            f"accuracy/{split_name}": accuracy,
            "time/data_share": result.data_loading_seconds / result.seconds,
        }
        if self._is_main_process:
            self._write_tensorboard_metrics(metrics)
        formatted_metrics = "  ".join(f"{tag} {value:.3f}" for tag, value in metrics.items())
        return (
            f"{self._progress['epoch']}/{self._schedule.epoch_count}  "
            f"{formatted_metrics}  {result.seconds:.0f} s"
        )

    def _select_hard_negatives(self) -> None:
        local_losses = self._false_positive_losses.to(self._accelerator.device)
        losses = self._accelerator.reduce(local_losses, "sum")
        clip_count = round(self._schedule.hard_negative_fraction * len(self._training_clips))
        self._progress["hard"] = losses.topk(clip_count).indices.tolist()
        self._false_positive_losses.zero_()

    def _update_best_epoch(self, accuracy: float, loss: float) -> None:
        progress = self._progress
        # The lower loss breaks a tie in accuracy.
        is_best = (accuracy, -loss) > (progress["best_accuracy"], -progress["best_loss"])
        if is_best or self._schedule.epoch_selection == "last":
            progress["best_epoch"] = progress["epoch"]
            progress["best_accuracy"] = accuracy
            progress["best_loss"] = loss
            self._best_weights = self._copy_result_weights()

    @torch.no_grad()
    def _run_validation(self) -> ValidationResult:
        self._objective.eval()
        dataset = BatchDataset(self._task, self._validation_clips, seed=(self._seed,))
        logits, classes, is_strict_target = [], [], []
        for batch in DataLoader(dataset, batch_size=None):
            output = self._objective(send_to_device(batch, self._accelerator.device))
            logits.append(output.logits.cpu()[batch.loss_mask])
            classes.append(batch.classes[batch.loss_mask])
            is_strict_target.append(batch.is_strict_target[batch.loss_mask])
        return ValidationResult(
            logits=torch.cat(logits),
            classes=torch.cat(classes),
            is_strict_target=torch.cat(is_strict_target),
            none_index=self._task.none_index,
        )

    def _write_tensorboard_metrics(self, metrics: Mapping[str, float]) -> None:
        with SummaryWriter(self._directory / "tensorboard") as writer:
            for tag, value in metrics.items():
                writer.add_scalar(tag, value, self._progress["epoch"])

    def _get_state(self) -> _TrainerState:
        return {
            "best": self._best_weights,
            "progress": self._progress,
            "average": {} if self._average is None else self._average.network.state_dict(),
            "average_step_count": 0 if self._average is None else self._average.step_count,
        }

    def _restore_state(self, state: _TrainerState) -> None:
        self._best_weights = state["best"]
        self._progress = state["progress"]
        if self._average is not None:
            self._average.network.load_state_dict(state["average"])
            self._average.step_count = state["average_step_count"]


def get_snapshot_path(directory: Path, epoch: int) -> Path:
    return directory / f"epoch-{epoch}.pt"


def initialize_network(task: TrainingTask, teacher: GestureNetwork | None = None) -> GestureNetwork:
    network = build_network(
        task.model_recipe.architecture,
        class_count=len(task.labels),
        channel_count=CHANNEL_COUNTS.get(task.modality, 3),
        settings=task.model_recipe.network_settings,
    )
    if isinstance(network, CausalNetwork) and task.has_pose_targets:
        network.enable_pose_gates(task.labels)
    if task.model_recipe.pretrained_pack:
        load_pretrained_weights(network, task)
    if teacher is not None:
        temporal_weights = {
            key: tensor
            for key, tensor in teacher.state_dict().items()
            if not key.startswith("encoder.")
        }
        network.load_state_dict(temporal_weights, strict=False)
    return network
