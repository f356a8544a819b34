"""Writes the motion encoder and its negative embeddings to a pack."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from gesture_ros.arrays import Array
from gesture_ros.datasets.motion_samples import RATE, MotionSample
from gesture_ros.enrollment.negative_embeddings import NegativeEmbeddings
from gesture_ros.models.export import write_onnx_graph
from gesture_ros.models.half_precision import convert_weights_to_half_precision
from gesture_ros.models.motion import MotionNetwork
from gesture_ros.packs.labels import LabelConfig, get_default_label_configs
from gesture_ros.packs.motion import (
    MIRROR_SIGNS,
    RESAMPLED_FRAME_COUNT,
    ROW_WIDTH,
    MotionEncoder,
    get_encoder_paths,
    is_stationary,
)

_MAX_DYNAMIC_NEGATIVES = 5000
_MAX_STATIC_NEGATIVES = 900
_MIRROR_PROBABILITY = 0.3
_MIN_SEGMENT_ROWS = 8


def export_motion_encoder(
    network: MotionNetwork, movements: Sequence[MotionSample], *, pack_directory: Path, seed: int
) -> None:
    graph_path, negatives_path = get_encoder_paths(pack_directory)
    write_onnx_graph(
        network,
        graph_path,
        inputs={"rows": torch.zeros(1, RESAMPLED_FRAME_COUNT, ROW_WIDTH)},
        output_names=["embedding"],
        fold_constants=False,
    )
    convert_weights_to_half_precision(graph_path)
    rng = np.random.default_rng(seed)
    _compute_negative_embeddings(MotionEncoder(graph_path), movements, rng).save(negatives_path)


def _compute_negative_embeddings(
    encoder: MotionEncoder, movements: Sequence[MotionSample], rng: np.random.Generator
) -> NegativeEmbeddings:
    """Embed one random segment of each movement in a random subset of the labelled ones."""
    labelled = [movement for movement in movements if movement.label]
    shuffled = [labelled[index] for index in rng.permutation(len(labelled))]
    dynamic = [movement for movement in shuffled if len(movement.rows) > 1]
    static = [movement for movement in shuffled if len(movement.rows) == 1]
    selected = dynamic[:_MAX_DYNAMIC_NEGATIVES] + static[:_MAX_STATIC_NEGATIVES]
    segments = [_draw_segment(movement.rows, rng) for movement in selected]

    label_configs = get_default_label_configs()
    embeddings = []
    for movement, segment in zip(selected, segments, strict=True):
        # Mirroring a directional gesture would change its label.
        is_directional = bool(label_configs.get(movement.label, LabelConfig()).mirror)
        should_mirror = rng.random() < _MIRROR_PROBABILITY and not is_directional
        embeddings.append(
            encoder.embed_motion(segment * MIRROR_SIGNS if should_mirror else segment)
        )
    return NegativeEmbeddings(
        np.array(embeddings),
        np.array([movement.label for movement in selected]),
        np.array([is_stationary(segment, RATE) for segment in segments]),
    )


def _draw_segment(rows: Array, rng: np.random.Generator) -> Array:
    """Return 55 to 100 % of `rows` or, with equal probability, 25 to 60 %."""
    length = round(len(rows) * rng.choice([rng.uniform(0.55, 1), rng.uniform(0.25, 0.6)]))
    length = min(max(length, _MIN_SEGMENT_ROWS), len(rows))
    start = rng.integers(len(rows) - length + 1)
    return rows[start : start + length]
