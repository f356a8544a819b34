"""Exports trained networks, calibrates their thresholds, and writes them as a model pack."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from torch import Tensor

from gesture_ros.arrays import Array
from gesture_ros.benchmark.runner import Benchmark
from gesture_ros.benchmark.table import write_table
from gesture_ros.core.track_columns import PRESENCE
from gesture_ros.datasets.examples import Example
from gesture_ros.enrollment.replay_buffer import build_replay_buffer
from gesture_ros.evaluation.threshold_sweep import iterate_subsets
from gesture_ros.models.architectures import count_parameters
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.export import export_network
from gesture_ros.models.half_precision import convert_weights_to_half_precision
from gesture_ros.models.quantization import quantize_graphs
from gesture_ros.packs.card import write_manifest_and_card
from gesture_ros.packs.checksum import open_pinned_pack
from gesture_ros.packs.labels import POSES
from gesture_ros.packs.manifest import (
    MAX_WINDOW,
    Manifest,
    Modality,
    ModalityConfig,
    make_modality_key,
)
from gesture_ros.packs.pack import Pack, get_graph_paths
from gesture_ros.training.batches import BatchDataset
from gesture_ros.training.calibration import choose_thresholds
from gesture_ros.training.data import TrainingData, list_motion_attributions
from gesture_ros.training.inheritance import inherit_models
from gesture_ros.training.model_card import format_model_card
from gesture_ros.training.recipe import Recipe
from gesture_ros.training.selection import fit_decision
from gesture_ros.training.task import CachedClip, TrainingTask

RECIPE_FILE_NAME = "recipe.yaml"
_MAX_QUANTIZATION_CLIPS = 40
_MAX_QUANTIZATION_FRAMES_PER_CLIP = 8
_QUANTIZATION_FRAME_STRIDE = 10


@dataclass(frozen=True)
class TrainedModel:
    task: TrainingTask
    network: GestureNetwork
    accuracy: float
    temperature: float
    training_clips: Sequence[CachedClip]
    validation_clips: Sequence[CachedClip]


def write_pack(
    pack_directory: Path,
    *,
    recipe: Recipe,
    data: TrainingData,
    models: Mapping[Modality, TrainedModel],
    job_count: int = 1,
) -> None:
    """Write every file of the pack, except those of the motion encoder."""
    manifest = _export_models(pack_directory, recipe, data, models)
    thresholds = {}
    given_keys = {*recipe.thresholds, *(["skeleton"] if recipe.benchmark else [])}
    has_all_thresholds = all(
        make_modality_key(subset) in given_keys for subset in iterate_subsets(models)
    )
    if recipe.mode == "stream" and not (recipe.train_on_validation or has_all_thresholds):
        streams = data.open_validation_streams()
        thresholds = choose_thresholds(Pack(pack_directory, manifest), streams)
    if recipe.inherited is not None:
        manifest = inherit_models(pack_directory, manifest, recipe.inherited)
        thresholds = open_pinned_pack(recipe.inherited.pack).manifest.thresholds | thresholds
    manifest = manifest.model_copy(update={"thresholds": thresholds | recipe.thresholds})
    if recipe.benchmark is not None:
        if recipe.benchmark.search or "skeleton" not in recipe.thresholds:
            manifest = fit_decision(Pack(pack_directory, manifest), recipe.benchmark, job_count)
            thresholds = manifest.thresholds | recipe.thresholds
            manifest = manifest.model_copy(update={"thresholds": thresholds})
        benchmark = Benchmark(
            Pack(pack_directory, manifest), "validation", recipe.benchmark.set_names, job_count
        )
        write_table(pack_directory, benchmark.create_table(recipe.benchmark.max_false_per_hour))

    if recipe.mode == "stream":
        for modality, model in models.items():
            examples = (Example.open(clip.path) for clip in model.training_clips)
            build_replay_buffer(Pack(pack_directory, manifest), modality, examples)

    accuracies = {modality: model.accuracy for modality, model in models.items()}
    credits = list(data.credits)
    if recipe.motion is not None:
        credits += list_motion_attributions(recipe.motion)
    model_card = format_model_card(recipe, manifest, accuracies, credits)
    write_manifest_and_card(pack_directory, manifest, model_card)
    recipe_content = recipe.model_dump(mode="json", by_alias=True, exclude_unset=True)
    (pack_directory / RECIPE_FILE_NAME).write_text(yaml.safe_dump(recipe_content, sort_keys=False))


def write_candidate_pack(
    pack_directory: Path, *, recipe: Recipe, data: TrainingData, model: TrainedModel
) -> None:
    """Write an uncalibrated pack with only the skeleton `model`, for the benchmark."""
    manifest = _export_models(pack_directory, recipe, data, {"skeleton": model})
    write_manifest_and_card(
        pack_directory, manifest, "An uncalibrated candidate of a training run."
    )


def _export_models(
    pack_directory: Path,
    recipe: Recipe,
    data: TrainingData,
    models: Mapping[Modality, TrainedModel],
) -> Manifest:
    """Write the graphs, and return a manifest without thresholds."""
    for modality, model in models.items():
        _export_model(model, pack_directory, modality)
    return Manifest.model_validate(
        {
            "name": recipe.name,
            "labels": data.labels,
            "rate": recipe.tick_rate,
            "modalities": {
                modality: _create_modality_config(model) for modality, model in models.items()
            },
            "meanings": data.label_configs,
            "timing": recipe.timing,
            "objection_weight": recipe.no_hand_weight,
            "talking_margin": recipe.two_hand_margin,
        }
    )


def _create_modality_config(model: TrainedModel) -> ModalityConfig:
    model_recipe = model.task.model_recipe
    if model.task.is_stream:
        window_ticks = model_recipe.frame_count
    else:
        median_ticks = np.median([clip.tick_count for clip in model.training_clips])
        window_ticks = int(np.clip(median_ticks, 2, MAX_WINDOW))
    return ModalityConfig.model_validate(
        {
            "architecture": model_recipe.architecture,
            "parameters": count_parameters(model.network),
            "input": model_recipe.preprocessing,
            "window": window_ticks,
            "frames": model_recipe.frame_count,
            "temperature": round(model.temperature, 3),
            "weight": model_recipe.fusion_weight,
            "gesture_odds": model_recipe.gesture_odds,
            "poses": POSES if model.task.has_pose_targets else (),
        }
    )


def _export_model(model: TrainedModel, pack_directory: Path, modality: Modality) -> None:
    frames, track = _select_example_window(model)
    export_network(model.network, pack_directory, modality, frames, track)
    if model.task.model_recipe.use_int8:
        quantize_graphs(
            pack_directory, modality, _iterate_quantization_frames(model.training_clips)
        )
    elif model.task.model_recipe.use_half_precision:
        for path in get_graph_paths(pack_directory, modality):
            convert_weights_to_half_precision(path)


def _select_example_window(model: TrainedModel) -> tuple[Tensor, Tensor]:
    """Return the frames and track of the window with most detections in one validation batch."""
    batch = BatchDataset(model.task, model.validation_clips, seed=(0,))[0]
    window_length = model.task.model_recipe.frame_count
    frame_indices = _extract_sliding_windows(batch.frame_indices, window_length)
    tracks = _extract_sliding_windows(batch.track, window_length)
    best_index = int(tracks[..., PRESENCE].sum((1, 2)).argmax())
    return batch.frames[frame_indices[best_index]].contiguous(), tracks[best_index].contiguous()


def _extract_sliding_windows(sequences: Tensor, window_length: int) -> Tensor:
    """Map (sequences, ticks, ...) to (windows, window_length, ...)."""
    return sequences.unfold(1, window_length, 1).movedim(-1, 2).flatten(0, 1)


def _iterate_quantization_frames(clips: Sequence[CachedClip]) -> Iterator[Array]:
    clip_stride = len(clips) // _MAX_QUANTIZATION_CLIPS + 1
    for clip in clips[::clip_stride]:
        example = Example.open(clip.path)
        frame_indices = example.frame_indices[example.frame_indices >= 0][
            ::_QUANTIZATION_FRAME_STRIDE
        ]
        frames = example.read_frames(frame_indices[:_MAX_QUANTIZATION_FRAMES_PER_CLIP])
        yield from frames.astype(np.float32)
