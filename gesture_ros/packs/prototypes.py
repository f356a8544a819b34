"""The embeddings of taught examples, each with its similarity threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from gesture_ros.arrays import Array
from gesture_ros.errors import GestureError
from gesture_ros.packs.linear_adapter import read_tensors
from gesture_ros.packs.motion import EMBEDDING_WIDTH


def get_prototype_path(directory: Path) -> Path:
    return directory / "motion.taught.safetensors"


@dataclass(frozen=True)
class Prototypes:
    """One row per prototype. `seconds` is its gesture's duration, or 0 for a pose.

    A prototype that `is_figure` matches no straight line.
    One that `is_opposite` is a negative example of the opposite direction.
    """

    vectors: Array
    thresholds: Array
    classes: Array
    seconds: Array
    is_figure: Array
    is_opposite: Array

    @classmethod
    def open(cls, path: Path) -> Prototypes | None:
        if not path.is_file():
            return None
        vectors, *columns = read_tensors(path, *(field.name for field in fields(cls)))
        shapes = {(*column.shape, EMBEDDING_WIDTH) for column in columns}
        if shapes != {vectors.shape} or vectors.ndim != 2 or not len(vectors):
            raise GestureError(f"{path} is damaged: its tensors do not fit together")
        thresholds, classes, seconds, *flags = columns
        return cls(
            vectors,
            thresholds,
            classes.astype(int),
            seconds,
            *(flag.astype(bool) for flag in flags),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Prototypes]) -> Prototypes:
        return cls(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))

    def __getitem__(self, selection: Array) -> Prototypes:
        return Prototypes(*(column[selection] for column in astuple(self)))

    def save(self, path: Path) -> None:
        save_file(asdict(self), path)

    def compute_margins(self, embeddings: Array) -> Array:
        """Return each similarity, scaled to 0 at the threshold and 1 for identical vectors."""
        return np.asarray((embeddings @ self.vectors.T - self.thresholds) / (1 - self.thresholds))
