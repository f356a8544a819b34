"""The linear correction that `teach` adds to a trained network's logits."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from gesture_ros.arrays import Array
from gesture_ros.core.track_columns import LOG_SIZE_COLUMN, PRESENCE_COLUMN, X_COLUMN, Y_COLUMN
from gesture_ros.errors import GestureError

_PATH_POINTS = 12
_JITTER_PALMS = 0.03
_HEADINGS = np.exp(2j * np.pi * np.arange(8) / 8)
_PATH_WEIGHT = 4.0
PATH_FEATURE_COUNT = len(_HEADINGS) * (3 + len(_HEADINGS))


def get_enrollment_paths(directory: Path, modality: str) -> tuple[Path, Path]:
    """Return the paths of the replay buffer and the adapter."""
    return (
        directory / f"{modality}.memory.safetensors",
        directory / f"{modality}.taught.safetensors",
    )


def read_tensors(path: Path, *names: str) -> list[Array]:
    try:
        tensors = load_file(path)
        return [tensors[name] for name in names]
    except (SafetensorError, KeyError) as error:
        raise GestureError(f"{path} is damaged: {error}") from None


@dataclass(frozen=True)
class LinearAdapter:
    """Taught labels follow the trained ones, and start from the logit at `none_index`."""

    weight: Array
    bias: Array
    none_index: int

    @classmethod
    def open(cls, path: Path) -> LinearAdapter | None:
        if not path.is_file():
            return None
        weight, bias, none_index = read_tensors(path, "weight", "bias", "none")
        return cls(weight, bias, int(none_index[0]))

    def adapt_logits(self, logits: Array, features: Array) -> Array:
        columns = np.arange(len(self.bias))
        base_logits = logits[..., np.where(columns < logits.shape[-1], columns, self.none_index)]
        return np.asarray(base_logits + features @ self.weight + self.bias)


def compute_adapter_features(embedding: Array, track: Array) -> Array:
    """Return `embedding` with features of the hand's path, which the embedding barely encodes."""
    return np.asarray(
        np.concatenate([embedding, _PATH_WEIGHT * _compute_path_features(track)]), np.float32
    )


def _compute_path_features(track: Array) -> Array:
    """Return histograms of headings and ordered heading pairs, invariant to speed and scale."""
    detected = track[track[:, PRESENCE_COLUMN] > 0]
    points = (
        (detected[:, X_COLUMN] + 1j * detected[:, Y_COLUMN])
        / np.exp(detected[:, LOG_SIZE_COLUMN].mean())
        if len(detected) > 1
        else np.zeros(2)
    )
    lengths = np.maximum(np.abs(np.diff(points)) - _JITTER_PALMS, 1e-6)
    arc_lengths = np.concatenate([[0], np.cumsum(lengths)])
    steps = np.diff(
        np.interp(np.linspace(0, arc_lengths[-1], _PATH_POINTS + 1), arc_lengths, points)
    )
    headings = (
        np.maximum((steps[:, None] / (np.abs(steps[:, None]) + 1e-6) / _HEADINGS).real, 0) ** 4
    )
    segment_histograms = headings.reshape(3, -1, len(_HEADINGS)).mean(axis=1)
    pair_histogram = (np.cumsum(headings, axis=0) - headings).T @ headings / _PATH_POINTS
    # The features fade to zero for a nearly stationary hand.
    return np.asarray(
        np.concatenate([segment_histograms.ravel(), pair_histogram.ravel() / 2])
        * np.tanh(arc_lengths[-1] / 2)
    )
