"""The resumable optimisation loop of both the gesture networks and the motion encoder."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from gesture_ros.errors import GestureError
from gesture_ros.files import replace_atomically

logger = logging.getLogger(__name__)

CHECKPOINT_FILE_NAME = "checkpoint.pt"

BatchT = TypeVar("BatchT")
StateT = TypeVar("StateT", bound=Mapping[str, object])


def save_tensors(content: Mapping[str, object], path: Path) -> None:
    # With a file object, a full disk raises an OSError that has an errno.
    with path.open("wb") as file:
        torch.save(content, file)


class EpochResult(NamedTuple):
    mean_loss: float
    seconds: float
    data_loading_seconds: float


class TrainingLoop(ABC, Generic[BatchT, StateT]):
    """Runs epochs, and writes a checkpoint to `directory` after each.

    A subclass must seed each epoch from its state, so that a resumed run gives identical weights.
    A checkpoint holds the objective's weights, the optimiser's state, and the keys of `StateT`.
    """

    def __init__(
        self,
        *,
        name: str,
        directory: Path,
        objective: nn.Module,
        optimizer: torch.optim.Optimizer,
        is_main_process: bool = True,
    ) -> None:
        self._name = name
        self._checkpoint_path = directory / CHECKPOINT_FILE_NAME
        self._objective = objective
        self._optimizer = optimizer
        self._is_main_process = is_main_process

    def _load_checkpoint(self) -> bool:
        """Restore the checkpoint if it exists, and return whether it does."""
        if not self._checkpoint_path.is_file():
            return False
        checkpoint = torch.load(self._checkpoint_path, map_location="cpu", weights_only=True)
        self._restore_state(checkpoint)
        self._objective.load_state_dict(checkpoint["weights"])
        self._optimizer.load_state_dict(checkpoint["optimizer"])
        return True

    def _save_checkpoint(self) -> None:
        checkpoint = {
            "weights": self._objective.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            **self._get_state(),
        }
        with replace_atomically(self._checkpoint_path) as temporary_path:
            save_tensors(checkpoint, temporary_path)

    def _run_remaining_epochs(self) -> None:
        while not self._is_finished():
            summary = self._finish_epoch(self._train_epoch())
            if self._is_main_process:
                self._save_checkpoint()
                logger.info("%s %s", self._name, summary)

    def _train_epoch(self) -> EpochResult:
        losses = []
        data_loading_seconds = 0.0
        start_time = step_end_time = time.perf_counter()
        for completed_fraction, batch in self._iterate_batches():
            data_loading_seconds += time.perf_counter() - step_end_time
            for group in self._optimizer.param_groups:
                group["lr"] = self._compute_learning_rate(completed_fraction)
            loss = self._compute_loss(batch)
            self._backpropagate_loss(loss)
            self._update_weights()
            losses.append(loss.item())
            step_end_time = time.perf_counter()
        mean_loss = sum(losses) / len(losses)
        if not math.isfinite(mean_loss):
            raise GestureError(
                f"training of the {self._name} model diverged with a loss of {mean_loss}; "
                "lower learning_rate"
            )
        return EpochResult(mean_loss, time.perf_counter() - start_time, data_loading_seconds)

    def _backpropagate_loss(self, loss: Tensor) -> None:
        loss.backward()

    def _update_weights(self) -> None:
        self._optimizer.step()
        self._optimizer.zero_grad()

    @abstractmethod
    def _is_finished(self) -> bool:
        """Return whether no epoch remains."""

    @abstractmethod
    def _iterate_batches(self) -> Iterator[tuple[float, BatchT]]:
        """Yield each batch of the next epoch, preceded by the completed fraction of the run."""

    @abstractmethod
    def _compute_learning_rate(self, completed_fraction: float) -> float:
        """Return the learning rate at `completed_fraction` of the run."""

    @abstractmethod
    def _compute_loss(self, batch: BatchT) -> Tensor:
        """Run the forward pass."""

    @abstractmethod
    def _finish_epoch(self, result: EpochResult) -> str:
        """Advance the state past the epoch, and return its summary for the log."""

    @abstractmethod
    def _get_state(self) -> StateT:
        """Return the subclass's entries of the checkpoint."""

    @abstractmethod
    def _restore_state(self, state: StateT) -> None:
        """Restore what `_get_state` returned."""
