"""Weighted cosine similarity of embeddings, each of which is three concatenated unit vectors."""

from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.packs.motion import MOTION_SLICE, PATH_SLICE, SHAPE_SLICE

_COMPONENT_SLICES = (MOTION_SLICE, PATH_SLICE, SHAPE_SLICE)


class ComponentWeights(NamedTuple):
    motion: float
    path: float
    shape: float


# The inverse temperature of the kernel in `smooth_embeddings`.
_KERNEL_SHARPNESS = ComponentWeights(motion=2.0, path=6.0, shape=2.0)


def normalize_components(embeddings: Array) -> Array:
    components = [embeddings[..., columns] for columns in _COMPONENT_SLICES]
    return np.concatenate(
        [vectors / np.linalg.norm(vectors, axis=-1, keepdims=True) for vectors in components],
        axis=-1,
    )


def apply_weights(embeddings: Array, weights: ComponentWeights) -> Array:
    widths = [columns.stop - columns.start for columns in _COMPONENT_SLICES]
    return np.asarray(embeddings * np.repeat(weights, widths))


def compute_similarity_matrix(embeddings: Array, weights: ComponentWeights) -> Array:
    return np.asarray(apply_weights(embeddings, weights) @ embeddings.T)


def compute_neighbor_similarities(embeddings: Array, weights: ComponentWeights) -> Array:
    """Return each embedding's similarity to its nearest neighbour, clamped to at least 0."""
    similarities = compute_similarity_matrix(embeddings, weights)
    np.fill_diagonal(similarities, 0)
    return np.asarray(similarities.max(axis=1))


def smooth_embeddings(embeddings: Array, weights: ComponentWeights) -> Array:
    """Average each embedding with similar ones, which reduces noise and keeps clusters apart."""
    similarities = compute_similarity_matrix(embeddings, weights)
    kernel = np.exp(np.dot(_KERNEL_SHARPNESS, weights) * similarities)
    return normalize_components(kernel @ embeddings)
