"""Trains the motion encoder on a CPU, in one process."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor

from gesture_ros.datasets.motion_samples import MotionSample
from gesture_ros.errors import GestureError
from gesture_ros.models.motion import MotionNetwork
from gesture_ros.training.loop import EpochResult, TrainingLoop
from gesture_ros.training.motion_objective import MotionObjective
from gesture_ros.training.optimizers import create_muon_optimizer
from gesture_ros.training.precision import is_cpu_bf16_supported
from gesture_ros.training.recipe import MotionRecipe

# Batches are drawn with replacement, so an epoch is only the interval between checkpoints.
_STEPS_PER_EPOCH = 250
_WARMUP_FRACTION = 0.03
_DECAY_FRACTION = 0.6


class _MotionTrainerState(TypedDict):
    step: int
    identity: list[object]


class MotionTrainer(TrainingLoop[np.random.Generator, _MotionTrainerState]):
    """A batch is represented by the random generator from which the objective draws it."""

    def __init__(
        self, recipe: MotionRecipe, movements: Sequence[MotionSample], *, directory: Path, seed: int
    ) -> None:
        torch.manual_seed(seed)
        objective = MotionObjective(movements, recipe.batch_size)
        optimizer = create_muon_optimizer(
            list(objective.network.parameters()),
            weight_decay=recipe.weight_decay,
            embeddings=[objective.movements.centres.weight, objective.shapes.centres.weight],
        )
        super().__init__(
            name="motion", directory=directory, objective=objective, optimizer=optimizer
        )
        self._network = objective.network
        self._recipe = recipe
        self._seed = seed
        self._fingerprint = [recipe.model_dump(by_alias=True), seed, len(movements)]
        self._completed_steps = 0

    def train_network(self) -> MotionNetwork:
        """Train, resuming from the checkpoint if there is one, and return the encoder."""
        self._load_checkpoint()
        self._run_remaining_epochs()
        return self._network.eval()

    def _is_finished(self) -> bool:
        return self._completed_steps >= self._recipe.step_count

    def _get_epoch_end_step(self) -> int:
        return min(self._completed_steps + _STEPS_PER_EPOCH, self._recipe.step_count)

    def _iterate_batches(self) -> Iterator[tuple[float, np.random.Generator]]:
        for step in range(self._completed_steps, self._get_epoch_end_step()):
            rng = np.random.default_rng([self._seed, step])
            torch.manual_seed(rng.integers(2**32))
            yield (step + 0.5) / self._recipe.step_count, rng

    def _compute_learning_rate(self, completed_fraction: float) -> float:
        warmup_factor = completed_fraction / _WARMUP_FRACTION
        decay_factor = (1 - completed_fraction) / _DECAY_FRACTION
        return self._recipe.learning_rate * min(warmup_factor, 1, decay_factor)

    def _compute_loss(self, batch: np.random.Generator) -> Tensor:
        with torch.autocast("cpu", enabled=is_cpu_bf16_supported()):
            loss: Tensor = self._objective(batch)
        return loss

    def _finish_epoch(self, result: EpochResult) -> str:
        self._completed_steps = self._get_epoch_end_step()
        return f"{self._completed_steps}/{self._recipe.step_count}  loss {result.mean_loss:.3f}"

    def _get_state(self) -> _MotionTrainerState:
        return {"step": self._completed_steps, "identity": self._fingerprint}

    def _restore_state(self, state: _MotionTrainerState) -> None:
        if state["identity"] != self._fingerprint:
            raise GestureError(
                f"{self._checkpoint_path.parent} holds a checkpoint of another recipe or other "
                "data; choose another --run"
            )
        self._completed_steps = state["step"]
