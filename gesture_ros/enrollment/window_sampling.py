"""Samples augmented windows from one recording, as training data for a linear adapter."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import X
from gesture_ros.core.motion_segments import find_motion_bounds
from gesture_ros.core.track_columns import LOG_SIZE_COLUMN, XY
from gesture_ros.datasets.examples import Example
from gesture_ros.datasets.targets import build_stream_targets
from gesture_ros.enrollment.replay_buffer import WindowBatch, extract_window
from gesture_ros.evaluation.cached_scores import encode_example
from gesture_ros.packs.manifest import Manifest, Modality
from gesture_ros.packs.model import ModalityModel
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.synthesis.hand import make_rotation_matrix

_WINDOW_COUNT = 90
# Fewer, so that a recorded example outweighs a similar mirror image of another gesture.
_MIRRORED_WINDOW_COUNT = 45
_PREFIX_WINDOW_COUNT = 40
_MIN_PATH_LENGTH_PALMS = 2.5
_JITTER_PALMS = 0.03


class WindowSampler:
    def __init__(
        self,
        example: Example,
        model: ModalityModel,
        manifest: Manifest,
        modality: Modality,
        rng: np.random.Generator,
    ) -> None:
        self._model = model
        self._manifest = manifest
        self._modality = modality
        self._rng = rng
        self._window_length = manifest.modalities[modality].window
        trimmed_spans = tuple(self._trim_span(example, span) for span in example.spans)
        self._trimmed_spans = dict(zip(example.spans, trimmed_spans, strict=True))
        self._example = replace(example, spans=trimmed_spans)
        ticks = np.arange(len(example.frame_indices))
        self._features = encode_example(example, model, ticks)
        self._mirrored_features = encode_example(example, model, ticks, self._mirror_frame)

    def sample_gesture_windows(self) -> Iterator[tuple[Span, WindowBatch]]:
        """Yield each annotated gesture in which a hand is detected, with its windows."""
        for annotated_span, span in self._trimmed_spans.items():
            if span.label in (NONE_LABEL, IGNORE_LABEL):
                continue
            end_ticks = self._find_target_ticks(replace(self._example, spans=(span,)), span.label)
            if len(end_ticks):
                yield annotated_span, self._sample_span_windows(span, end_ticks)

    def sample_idle_windows(self, max_count: int) -> WindowBatch:
        end_ticks = self._rng.permutation(self._find_target_ticks(self._example, NONE_LABEL))
        return self._augment_windows(end_ticks[:max_count], NONE_LABEL)

    def _sample_span_windows(self, span: Span, end_ticks: Array) -> WindowBatch:
        """Sample the gesture, its mirror image, and prefixes of its first half labelled `none`."""
        rng, config = self._rng, self._manifest.get_label_config(span.label)
        batches = [self._augment_windows(rng.choice(end_ticks, _WINDOW_COUNT), span.label)]
        # The mirror image of a one-way gesture has a label only if the pack has its opposite.
        if config.mirror or not config.one_way:
            mirrored_ticks = rng.choice(end_ticks, _MIRRORED_WINDOW_COUNT)
            mirrored_label = config.mirror or span.label
            batches.append(self._augment_windows(mirrored_ticks, mirrored_label, is_mirrored=True))
        start_tick = span.start * self._manifest.rate
        fractions = rng.uniform(0.15, 0.5, _PREFIX_WINDOW_COUNT)
        prefix_ticks = np.rint(start_tick + fractions * (end_ticks[0] - start_tick))
        batches.append(self._augment_windows(prefix_ticks, NONE_LABEL))
        return WindowBatch.concatenate(batches)

    def _find_target_ticks(self, example: Example, label: str) -> Array:
        manifest = self._manifest
        classes, is_strict_target, loss_mask = build_stream_targets(
            example, manifest.labels, manifest.label_configs, manifest.rate, self._window_length
        )
        has_label = classes == manifest.labels.index(label)
        return np.flatnonzero(is_strict_target & loss_mask & has_label)

    def _augment_windows(
        self, end_ticks: Array, label: str, *, is_mirrored: bool = False
    ) -> WindowBatch:
        """Return a window for each end tick, time-warped and with a rotated and scaled track."""
        rng = self._rng
        features = self._mirrored_features if is_mirrored else self._features
        knot_positions = np.linspace(0, 2, self._window_length)
        windows = []
        for end_tick in end_ticks:
            speeds = np.exp(np.interp(knot_positions, range(3), rng.normal(0.08, 0.25, 3)))
            ticks = (end_tick + speeds[0] - np.cumsum(speeds)[::-1]).round().astype(int)
            window_features, track = extract_window(features, self._example.track, ticks)
            scales = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.2, 2))
            if is_mirrored:
                scales[X] *= -1
            rotation = make_rotation_matrix(rng.normal(0, 8), 0, 0)[:2, :2]
            track[:, XY] = track[:, XY] @ (rotation * scales).T
            windows.append((window_features, track))
        classes = np.full(len(end_ticks), self._manifest.labels.index(label))
        return WindowBatch.from_features(self._model, windows, classes)

    def _trim_span(self, example: Example, span: Span) -> Span:
        """Trim the span of a drawn path to its movement. Other spans are returned unchanged."""
        rate = self._manifest.rate
        stop_tick = min(round(span.end * rate), len(example.frame_indices))
        ticks = np.arange(round(span.start * rate), stop_tick)
        ticks = ticks[example.frame_indices[ticks] >= 0]
        if span.label in (NONE_LABEL, IGNORE_LABEL) or len(ticks) < 2:
            return span
        track = example.track[ticks]
        step_lengths = np.linalg.norm(np.diff(track[:, XY], axis=0), axis=1)
        step_palms = step_lengths / np.exp(track[1:, LOG_SIZE_COLUMN])
        net_steps = np.maximum(step_palms - _JITTER_PALMS, 0)
        if net_steps.sum() <= _MIN_PATH_LENGTH_PALMS or np.median(step_palms) <= _JITTER_PALMS:
            return span
        indices = find_motion_bounds(net_steps, start_fraction=0.03, end_fraction=0.95)
        start, end = ticks[1:][list(indices)] / rate
        start = max(start, end - 0.8 * self._window_length / rate)
        return Span(float(start), float(end), span.label)

    def _mirror_frame(self, frame: Array) -> Array:
        if self._modality == "skeleton":
            return np.asarray(frame * np.array([-1, 1, 1], np.float32))
        image = frame[..., ::-1].copy()
        if self._modality in ("normals", "flow"):
            image[X] *= -1
        return image
