"""The windows that a pack stores for each label, so that enrollment does not cause forgetting."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from safetensors.numpy import save_file

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.examples import Example
from gesture_ros.datasets.targets import build_stream_targets
from gesture_ros.errors import GestureError
from gesture_ros.evaluation.cached_scores import encode_example
from gesture_ros.packs.linear_adapter import (
    compute_adapter_features,
    get_enrollment_paths,
    read_tensors,
)
from gesture_ros.packs.manifest import Modality
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import Pack

_MAX_WINDOWS_PER_GESTURE = 30
_MAX_NONE_WINDOWS = 550
_NONE_WINDOWS_PER_STREAM = 3
_MAX_STREAM_COUNT = 400
_INT8_SCALE = 127


@dataclass(frozen=True)
class WindowBatch:
    """One row per window: the adapter's input, the base network's logits and the target class."""

    adapter_features: Array
    logits: Array
    classes: Array

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, indices: Array) -> WindowBatch:
        return WindowBatch(
            self.adapter_features[indices], self.logits[indices], self.classes[indices]
        )

    @classmethod
    def concatenate(cls, batches: Sequence[WindowBatch]) -> WindowBatch:
        batches = [batch for batch in batches if len(batch)]
        return cls(
            adapter_features=np.concatenate([batch.adapter_features for batch in batches]),
            logits=np.concatenate([batch.logits for batch in batches]),
            classes=np.concatenate([batch.classes for batch in batches]),
        )

    @classmethod
    def from_features(
        cls, model: ModalityModel, windows: Iterable[tuple[Array, Array]], classes: Array
    ) -> WindowBatch:
        """Run the base network on `windows`, each a pair of frame features and track."""
        adapter_features, logits = [], []
        for features, track in windows:
            window_logits, embedding = model.run_base_network(features, track)
            adapter_features.append(compute_adapter_features(embedding, track))
            logits.append(window_logits)
        return cls(np.array(adapter_features), np.array(logits), classes)

    @classmethod
    def load_replay_buffer(cls, pack: Pack, modality: Modality) -> WindowBatch:
        path, _ = get_enrollment_paths(pack.directory, modality)
        if not path.is_file():
            raise GestureError(
                f"model pack '{pack.manifest.name}' cannot be taught: "
                f"it lacks {path.name}, so it was not trained on streams"
            )
        quantized, scale, logits, classes = read_tensors(
            path, "signatures", "scale", "logits", "classes"
        )
        return cls(quantized * scale, logits.astype(np.float32), classes)

    def save_replay_buffer(self, pack: Pack, modality: Modality) -> None:
        max_magnitudes = np.maximum(np.abs(self.adapter_features).max(axis=0), 1e-6)
        scale = max_magnitudes.astype(np.float32) / _INT8_SCALE
        tensors = {
            "signatures": np.rint(self.adapter_features / scale).astype(np.int8),
            "scale": scale,
            "logits": self.logits.astype(np.float16),
            "classes": self.classes.astype(np.int16),
        }
        path, _ = get_enrollment_paths(pack.directory, modality)
        save_file(tensors, path)


def extract_window(features: Array, track: Array, ticks: Array) -> tuple[Array, Array]:
    """Return `features` and `track` at `ticks`, zero-padded outside the recording."""
    mask = ((ticks >= 0) & (ticks < len(track)))[:, None]
    ticks = ticks.clip(0, len(track) - 1)
    return features[ticks] * mask, track[ticks] * mask


def build_replay_buffer(pack: Pack, modality: Modality, examples: Iterable[Example]) -> None:
    """Sample windows of each class from `examples`, and write them into `pack`."""
    manifest = pack.manifest
    model = ModalityModel(pack.directory, modality)
    window_length = manifest.modalities[modality].window
    rng = np.random.default_rng(0)
    window_counts = Counter[int]()
    batches = []
    for example in islice(examples, _MAX_STREAM_COUNT):
        classes, is_strict_target, loss_mask = build_stream_targets(
            example, manifest.labels, manifest.label_configs, manifest.rate, window_length
        )
        is_usable = is_strict_target & loss_mask
        end_ticks = []
        for class_index in np.unique(classes[is_usable]).tolist():
            if manifest.labels[class_index] == NONE_LABEL:
                max_count, sample_count = _MAX_NONE_WINDOWS, _NONE_WINDOWS_PER_STREAM
            else:
                max_count, sample_count = _MAX_WINDOWS_PER_GESTURE, 1
            if window_counts[class_index] < max_count:
                candidate_ticks = np.flatnonzero(is_usable & (classes == class_index))
                end_ticks += rng.choice(candidate_ticks, sample_count).tolist()
                window_counts[class_index] += sample_count
        if end_ticks:
            features = encode_example(example, model, np.arange(len(example.frame_indices)))
            windows = (
                extract_window(features, example.track, np.arange(end - window_length, end) + 1)
                for end in end_ticks
            )
            batches.append(WindowBatch.from_features(model, windows, classes[end_ticks]))
    WindowBatch.concatenate(batches).save_replay_buffer(pack, modality)
