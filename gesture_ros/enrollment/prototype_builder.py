"""Builds prototypes from a few examples, and sets their thresholds against negative samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.classification.prototype_matcher import SEGMENT_DURATIONS_SECONDS
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.track_columns import ROW_X_COLUMN
from gesture_ros.enrollment.gesture_examples import GestureExample
from gesture_ros.enrollment.negative_embeddings import NegativeEmbeddings
from gesture_ros.enrollment.similarity import (
    ComponentWeights,
    apply_weights,
    compute_neighbor_similarities,
    compute_similarity_matrix,
    normalize_components,
    smooth_embeddings,
)
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.packs.manifest import Manifest
from gesture_ros.packs.motion import (
    MIRROR_SIGNS,
    PATH_SLICE,
    RESAMPLED_FRAME_COUNT,
    MotionEncoder,
    compute_motion_progress,
    interpolate_rows,
)
from gesture_ros.packs.prototypes import Prototypes

_POSE_WEIGHTS = ComponentWeights(motion=0.0, path=0.0, shape=1.0)
_STROKE_WEIGHTS = ComponentWeights(motion=0.8, path=0.1, shape=0.1)
_SWEEP_WEIGHTS = ComponentWeights(motion=0.45, path=0.5, shape=0.05)
_PATH_WEIGHTS = ComponentWeights(motion=0.0, path=1.0, shape=0.0)
_MIN_PATH_SIMILARITY = 0.78
# A threshold lies the fraction `margin` of the way from the k-th nearest negative's similarity
# to 1, where k is `_NEGATIVE_RANK`.
_NEGATIVE_RANK = 10
_MARGINS = {_POSE_WEIGHTS: 0.05, _STROKE_WEIGHTS: 0.3, _SWEEP_WEIGHTS: 0.25, _PATH_WEIGHTS: 0.37}
_LENIENT_MARGIN_SCALE = 0.2
_HARD_NEGATIVE_MARGIN = 0.12
_BASE_GESTURE_QUANTILE = 0.9
_POSITIVE_MARGIN = 0.15
_MAX_THRESHOLD = 0.97
# An example's embedding is the mean over these intervals of its motion progress.
_TEMPORAL_CROPS = ((0, 1), (0.1, 0.9), (0.2, 1), (0, 0.8), (0.2, 0.8))
_MIN_COUNT_FOR_OUTLIERS = 4
_MIN_OUTLIER_GAP = 0.45
_NEAR_DUPLICATE_SIMILARITY = 0.92
_MIN_MIRROR_SIMILARITY = 0.5

# Factors on a motion row that mirror nothing, only the palm path, or only the joints.
_IDENTITY_SIGNS = np.ones_like(MIRROR_SIGNS)
_PATH_MIRROR_SIGNS = np.ones_like(MIRROR_SIGNS)
_PATH_MIRROR_SIGNS[ROW_X_COLUMN] = -1
_JOINT_MIRROR_SIGNS = MIRROR_SIGNS * _PATH_MIRROR_SIGNS


@dataclass(frozen=True)
class ClassExamples:
    """The examples of one label."""

    label: str
    label_config: LabelConfig
    examples: Sequence[GestureExample]

    @property
    def is_pose(self) -> bool:
        return self.label_config.kind == "pose"


class PrototypeBuilder:
    """`pack_negatives` ship with the encoder; `idle_negatives` are from the user's recordings."""

    def __init__(
        self,
        encoder: MotionEncoder,
        pack_negatives: NegativeEmbeddings,
        idle_negatives: NegativeEmbeddings,
        is_lenient: bool,
    ) -> None:
        self._encoder = encoder
        self._pack_negatives = pack_negatives
        self._idle_negatives = idle_negatives
        self._margin_scale = _LENIENT_MARGIN_SCALE if is_lenient else 1
        self._embedding_cache: dict[tuple[GestureExample, bool, bytes], Array] = {}

    def build_prototypes(self, gesture_class: ClassExamples, class_index: int) -> Prototypes:
        config, examples = gesture_class.label_config, gesture_class.examples
        weights = self._select_weights(gesture_class)
        aligned, mirrored = self._align_handedness(gesture_class)
        positives, opposites = [aligned], []
        if config.one_way:
            opposites.append(mirrored)
            if all(example.has_arm_motion for example in examples):
                positives.append(self._embed_class(gesture_class, _JOINT_MIRROR_SIGNS))
                opposites.append(self._embed_class(gesture_class, _PATH_MIRROR_SIGNS))
        else:
            positives.append(mirrored)
            variants = [
                variant for example in examples for variant in example.stroke_order_variants
            ]
            # A crossing in a minority of the examples may be accidental.
            if weights == _PATH_WEIGHTS and len(variants) > len(examples) / 2:
                positives.extend(self._align_handedness(replace(gesture_class, examples=variants)))
        # If the opposite direction has its own label, that label's prototypes represent it.
        groups = positives if config.mirror else positives + opposites
        vectors = np.concatenate(
            [apply_weights(smooth_embeddings(group, weights), weights) for group in groups]
        )
        positive_similarity = float(np.median(compute_neighbor_similarities(aligned, weights)))
        thresholds = self._compute_thresholds(gesture_class, vectors, positive_similarity)
        duration = 0.0 if gesture_class.is_pose else _compute_median_duration(examples)
        count = len(vectors)
        return Prototypes(
            vectors.astype(np.float32),
            thresholds=thresholds.astype(np.float32),
            classes=np.full(count, class_index),
            seconds=np.full(count, duration, np.float32),
            is_figure=np.full(count, weights == _PATH_WEIGHTS),
            is_opposite=np.arange(count) >= sum(map(len, positives)),
        )

    def find_outlier(self, gesture_class: ClassExamples) -> GestureExample | None:
        """Return the example whose nearest neighbour is much farther than any other example's."""
        if len(gesture_class.examples) < _MIN_COUNT_FOR_OUTLIERS:
            return None
        aligned, _ = self._align_handedness(gesture_class)
        similarities = compute_neighbor_similarities(aligned, self._select_weights(gesture_class))
        lowest, second_lowest = np.sort(similarities)[:2]
        if second_lowest - lowest > _MIN_OUTLIER_GAP:
            return gesture_class.examples[int(similarities.argmin())]
        return None

    def are_near_duplicates(self, gesture_class: ClassExamples) -> bool:
        matrix = compute_similarity_matrix(self._embed_class(gesture_class), _STROKE_WEIGHTS)
        similarities = matrix[np.triu_indices(len(matrix), 1)]
        return bool(len(similarities) and np.median(similarities) > _NEAR_DUPLICATE_SIMILARITY)

    def find_mirror_pairs(self, classes: Sequence[ClassExamples]) -> dict[str, str]:
        """Map each one-way stroke to the label whose path is its mirror image, if mutual."""
        strokes = [
            gesture_class
            for gesture_class in classes
            if gesture_class.label_config.one_way and not gesture_class.is_pose
        ]
        mean_paths = {
            stroke.label: self._embed_class(stroke)[:, PATH_SLICE].mean(axis=0)
            for stroke in strokes
        }
        nearest_labels = {}
        for stroke in strokes:
            mirrored_paths = np.stack(
                [
                    self._embed_class(stroke, signs).mean(axis=0)
                    for signs in (MIRROR_SIGNS, _PATH_MIRROR_SIGNS)
                ]
            )[:, PATH_SLICE]
            similarities = {
                label: (mirrored_paths @ path).max() for label, path in mean_paths.items()
            }
            nearest = max(similarities, key=similarities.__getitem__)
            if nearest != stroke.label and similarities[nearest] > _MIN_MIRROR_SIMILARITY:
                nearest_labels[stroke.label] = nearest
        return {
            label: nearest
            for label, nearest in nearest_labels.items()
            if nearest_labels.get(nearest) == label
        }

    def measure_label_overlap(
        self, prototypes: Prototypes, manifest: Manifest
    ) -> dict[tuple[str, str], float]:
        """Return the fraction of each default gesture's samples that each other label matches."""
        negatives, labels = self._pack_negatives, manifest.labels
        is_same_type = negatives.is_stationary[:, None] == (prototypes.seconds == 0)
        matches_prototype = (prototypes.compute_margins(negatives.embeddings) > 0) & is_same_type
        prototype_has_label = prototypes.classes[:, None] == np.arange(len(labels))
        prototype_has_label[prototypes.is_opposite] = False
        matches_label = matches_prototype @ prototype_has_label
        overlaps = {}
        for base_label in sorted(set(negatives.labels.tolist()) & set(labels)):
            if base_label == NONE_LABEL or manifest.is_resting(base_label):
                continue
            fractions = matches_label[negatives.labels == base_label].mean(axis=0)
            for label, fraction in zip(labels, fractions.tolist(), strict=True):
                if label != base_label:
                    overlaps[base_label, label] = fraction
        return overlaps

    def _select_weights(self, gesture_class: ClassExamples) -> ComponentWeights:
        if gesture_class.is_pose:
            return _POSE_WEIGHTS
        embeddings, examples = self._embed_class(gesture_class), gesture_class.examples
        path_similarity = np.median(compute_neighbor_similarities(embeddings, _PATH_WEIGHTS))
        if path_similarity < _MIN_PATH_SIMILARITY:
            return _STROKE_WEIGHTS
        if np.mean([example.is_figure for example in examples]) > 0.5:
            return _PATH_WEIGHTS
        if np.mean([example.has_arm_motion for example in examples]) > 0.5:
            return _SWEEP_WEIGHTS
        return _STROKE_WEIGHTS

    def _embed_class(self, gesture_class: ClassExamples, signs: Array = _IDENTITY_SIGNS) -> Array:
        """Return an embedding for each example, after multiplying its rows by `signs`."""
        embeddings = []
        for example in gesture_class.examples:
            cache_key = (example, gesture_class.is_pose, signs.tobytes())
            if cache_key not in self._embedding_cache:
                rows = example.pose_rows if gesture_class.is_pose else example.stroke_rows
                self._embedding_cache[cache_key] = self._embed_crops(rows * signs)
            embeddings.append(self._embedding_cache[cache_key])
        return np.array(embeddings)

    def _embed_crops(self, rows: Array) -> Array:
        progress = compute_motion_progress(rows)
        embeddings = []
        for start, end in _TEMPORAL_CROPS:
            positions = np.linspace(start, end, RESAMPLED_FRAME_COUNT) * progress[-1]
            crop = interpolate_rows(rows, progress, positions)
            embeddings.append(self._encoder.embed_motion(crop))
        return normalize_components(np.mean(embeddings, axis=0))

    def _align_handedness(self, gesture_class: ClassExamples) -> tuple[Array, Array]:
        """Return the embeddings and their mirror images, swapped where that improves agreement."""
        aligned = self._embed_class(gesture_class)
        mirrored = self._embed_class(gesture_class, MIRROR_SIGNS)
        if gesture_class.label_config.one_way:
            return aligned, mirrored
        weights = self._select_weights(gesture_class)
        for index in range(len(aligned)):
            reference = apply_weights(aligned.sum(axis=0) - aligned[index], weights)
            candidates = np.stack([aligned[index], mirrored[index]])
            similarity, mirrored_similarity = candidates @ reference
            if mirrored_similarity > similarity:
                mirrored[index], aligned[index] = candidates
        return aligned, mirrored

    def _compute_thresholds(
        self, gesture_class: ClassExamples, vectors: Array, positive_similarity: float
    ) -> Array:
        """Exceed the `none` samples, and other negatives as far as `positive_similarity` allows."""
        negatives, idle = self._pack_negatives, self._idle_negatives
        weights = self._select_weights(gesture_class)
        margin = _MARGINS[weights] * self._margin_scale
        is_same_type = negatives.is_stationary == gesture_class.is_pose
        is_negative = is_same_type & (negatives.labels != gesture_class.label)
        similarities = negatives.embeddings[is_negative] @ vectors.T
        labels = negatives.labels[is_negative]

        lower_bounds = [
            np.quantile(similarities[labels == label], _BASE_GESTURE_QUANTILE, axis=0)
            for label in np.unique(labels)
            if label != NONE_LABEL
        ]
        lower_bounds.append(_compute_margin_thresholds(similarities, margin))
        idle_embeddings = idle.embeddings[idle.is_stationary == gesture_class.is_pose]
        if len(idle_embeddings):
            lower_bounds.append((idle_embeddings @ vectors.T).max(axis=0))
        if weights == _SWEEP_WEIGHTS:
            # A rare hand shape that moves in another direction must not match.
            variants = [
                variant
                for example in gesture_class.examples
                for variant in example.perpendicular_variants
            ]
            hard_negatives = self._embed_class(replace(gesture_class, examples=variants))
            lower_bounds.append((hard_negatives @ vectors.T).max(axis=0) + _HARD_NEGATIVE_MARGIN)

        none_bound = _compute_margin_thresholds(similarities[labels == NONE_LABEL], margin)
        recall_bound = positive_similarity - _POSITIVE_MARGIN * (1 - none_bound)
        thresholds = np.minimum(np.max(lower_bounds, axis=0), np.maximum(recall_bound, none_bound))
        return np.asarray(thresholds.clip(0, _MAX_THRESHOLD))


def _compute_margin_thresholds(similarities: Array, margin: float) -> Array:
    kth_highest = np.sort(similarities, axis=0)[-_NEGATIVE_RANK:][0]
    return np.asarray(kth_highest + margin * (1 - kth_highest))


def _compute_median_duration(examples: Sequence[GestureExample]) -> float:
    seconds = np.median([len(example.stroke_rows) / example.rate for example in examples])
    return float(np.clip(seconds, SEGMENT_DURATIONS_SECONDS[0], SEGMENT_DURATIONS_SECONDS[-1]))
