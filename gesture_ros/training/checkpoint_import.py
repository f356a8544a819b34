"""Converts the published ResNet-18 + Transformer checkpoints to a model pack."""

import pickle
import struct
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from gesture_ros.core.track_columns import TRACK_WIDTH
from gesture_ros.datasets.briareo import GESTURES
from gesture_ros.errors import GestureError
from gesture_ros.files import create_atomically
from gesture_ros.models.architectures import build_network, count_parameters
from gesture_ros.models.base import GestureNetwork
from gesture_ros.models.export import export_network
from gesture_ros.packs.card import write_manifest_and_card
from gesture_ros.packs.labels import NVGESTURE_LABELS
from gesture_ros.packs.manifest import CHANNEL_COUNTS, Manifest, Preprocessing

_ARCHITECTURE = "resnet18-transformer"
_FRAME_COUNT = 40
_ENCODER_COUNT = 6
_IMAGE_SIZE = 224
_TICK_RATE = 15
_DATASET_LABELS = {"nvgesture": NVGESTURE_LABELS, "briareo": GESTURES}
_COMMON_PREPROCESSING: dict[str, object] = {
    "region": "frame",
    "size": _IMAGE_SIZE,
    "stretch": True,
    "normalise": "window",
    "bgr": True,
    "normals": "published_code",
}
_DATASET_PREPROCESSING: dict[str, dict[str, object]] = {
    # The authors use the 8-bit levels of NVGesture's depth video, in which nearer is brighter.
    "nvgesture": {"crop": 0.8, "units_per_metre": 400.0, "farthest": 0.8},
    "briareo": {"crop": 200 / _IMAGE_SIZE},
}
# From the layer names in the checkpoints to those of `SingleResidualEncoder`.
_LAYER_NAMES = {
    "attention.fc_o": "attention.project_out",
    "fc.0": "expand",
    "fc.3": "reduce",
    "layer_norm": "norm",
}
# What `torch.load` raises for a truncated archive, or for bytes that are no valid pickle.
_DESERIALIZATION_ERRORS = (
    pickle.UnpicklingError,
    struct.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    ValueError,
)
_MODEL_CARD = """
Imported from checkpoints of D'Eusanio et al. (3DV 2020), trained on {dataset}. Their terms apply.

The authors normalise over a whole clip. Here each frame is normalised by the 40 frames up to it, so
that its features can be cached. NVGesture's depth is 8-bit video in which nearer is brighter, so a
camera's depth is converted to such levels, and those models ignore depth beyond 0.8 m.

The pack has no `none` class, so any motion can emit an event: do not let it control anything.
"""


def get_published_preprocessing(dataset: str) -> Preprocessing:
    return Preprocessing.model_validate(_COMMON_PREPROCESSING | _DATASET_PREPROCESSING[dataset])


def import_checkpoints(
    checkpoint_paths: Mapping[str, Path], dataset: str, output_directory: Path
) -> None:
    """Write a new pack from one checkpoint per modality, all trained on `dataset`."""
    labels = _DATASET_LABELS[dataset]
    modality_configs = {}
    with create_atomically(output_directory) as pack_directory:
        pack_directory.mkdir()
        for modality, path in checkpoint_paths.items():
            _check_modality(modality, dataset)
            network = load_checkpoint(path, len(labels), CHANNEL_COUNTS[modality])
            frames = torch.randn(
                (_FRAME_COUNT, CHANNEL_COUNTS[modality], _IMAGE_SIZE, _IMAGE_SIZE),
                generator=torch.Generator().manual_seed(0),
            )
            export_network(
                network, pack_directory, modality, frames, torch.ones(_FRAME_COUNT, TRACK_WIDTH)
            )
            modality_configs[modality] = {
                "architecture": _ARCHITECTURE,
                "parameters": count_parameters(network),
                "input": get_published_preprocessing(dataset),
                "window": _FRAME_COUNT,
                "frames": _FRAME_COUNT,
            }
        manifest = Manifest.model_validate(
            {
                "name": output_directory.name,
                "labels": labels,
                "rate": _TICK_RATE,
                "modalities": modality_configs,
            }
        )
        write_manifest_and_card(pack_directory, manifest, _MODEL_CARD.format(dataset=dataset))


def _check_modality(modality: str, dataset: str) -> None:
    if modality not in CHANNEL_COUNTS:
        raise GestureError(
            f"unknown modality '{modality}'; expected one of {', '.join(CHANNEL_COUNTS)}"
        )
    if dataset == "briareo" and CHANNEL_COUNTS[modality] > 1:
        raise GestureError(
            f"Briareo's {modality} checkpoint was trained with channels permuted across frames, "
            "which no camera produces; train the model with gesture-ros reproduce"
        )


def load_checkpoint(path: Path, class_count: int, channel_count: int) -> GestureNetwork:
    weights = _read_weights(path)
    network = build_network(_ARCHITECTURE, class_count, channel_count)
    try:
        network.load_state_dict(_convert_state_dict(weights))
    except (KeyError, RuntimeError) as error:
        details = " ".join(str(error).split())[:300]
        raise GestureError(
            f"{path} is not a {channel_count}-channel, {class_count}-class "
            f"{_ARCHITECTURE}: {details}"
        ) from None
    return network.eval()


def _read_weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise GestureError(f"no such file: {path}")
    invalid_file = GestureError(f"{path} is not a PyTorch file of plain weights")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise GestureError(f"cannot read {path}: {error.strerror}") from None
    except _DESERIALIZATION_ERRORS:
        raise invalid_file from None
    if isinstance(checkpoint, Mapping):
        checkpoint = checkpoint.get("state_dict", checkpoint)
    if not isinstance(checkpoint, Mapping):
        raise invalid_file
    # `nn.DataParallel` adds the prefix.
    return {str(key).removeprefix("module."): value for key, value in checkpoint.items()}


def _convert_state_dict(published: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Rename the encoder layers, and fuse their query, key and value projections."""
    converted = {
        key: value
        for key, value in published.items()
        if key.startswith(("backbone.", "classifier.")) and not key.startswith("backbone.fc.")
    }
    for index in range(_ENCODER_COUNT):
        source = f"self_attention.encoder.{index}"
        target = f"encoders.{index}"
        for suffix in ("weight", "bias"):
            projections = [published[f"{source}.attention.fc_{role}.{suffix}"] for role in "qkv"]
            converted[f"{target}.attention.project_in.{suffix}"] = torch.cat(projections)
            for source_layer, target_layer in _LAYER_NAMES.items():
                weights = published[f"{source}.{source_layer}.{suffix}"]
                converted[f"{target}.{target_layer}.{suffix}"] = weights
    return converted
