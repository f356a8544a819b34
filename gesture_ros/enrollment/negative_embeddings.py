"""Embeddings of recorded motion, against which the prototypes' thresholds are set."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import DEFAULT_LABELS
from gesture_ros.packs.linear_adapter import read_tensors
from gesture_ros.packs.motion import EMBEDDING_WIDTH

_STORED_LABELS = (NONE_LABEL, *DEFAULT_LABELS)
_INT8_SCALE = 127


@dataclass(frozen=True)
class NegativeEmbeddings:
    """One row per motion segment. Each of `labels` is a default gesture or `none`."""

    embeddings: Array
    labels: Array
    is_stationary: Array

    @classmethod
    def open(cls, path: Path) -> NegativeEmbeddings:
        quantized, classes, is_stationary = read_tensors(path, "embeddings", "classes", "is_still")
        expected_shape = (len(classes), EMBEDDING_WIDTH)
        if quantized.shape != expected_shape or is_stationary.shape != classes.shape:
            raise GestureError(
                f"{path} is damaged: the tensor shapes are inconsistent (embeddings "
                f"{quantized.shape}, classes {classes.shape}, is_still {is_stationary.shape})"
            )
        return cls(
            embeddings=quantized / np.float32(_INT8_SCALE),
            labels=np.take(_STORED_LABELS, classes, mode="clip"),
            is_stationary=is_stationary,
        )

    def save(self, path: Path) -> None:
        tensors = {
            "embeddings": np.rint(self.embeddings * _INT8_SCALE).astype(np.int8),
            "classes": np.array([_STORED_LABELS.index(label) for label in self.labels], np.uint8),
            "is_still": self.is_stationary,
        }
        save_file(tensors, path)
