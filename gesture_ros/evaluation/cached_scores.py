"""Replays cached examples through a pack's classifiers."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice, repeat

import numpy as np
from scipy.special import softmax

from gesture_ros.arrays import Array
from gesture_ros.classification.feature_buffer import compute_sample_indices
from gesture_ros.classification.preprocessing import Observation
from gesture_ros.classification.stream_classifier import StreamClassifier
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.messages import Scores
from gesture_ros.core.observations import NANOSECONDS_PER_SECOND, DetectionState
from gesture_ros.datasets.examples import Example
from gesture_ros.packs.manifest import Modality
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import Pack


def replay_example(
    example: Example,
    model: ModalityModel,
    pack: Pack,
    modality: Modality,
    ticks: range | None = None,
) -> Iterator[Scores]:
    """Yield the classifier's scores at the consecutive `ticks`, stamped at each tick's centre.

    Ticks after the example have no hand. The default is the whole example and one more second.
    """
    rate = pack.manifest.rate
    if ticks is None:
        ticks = range(len(example.frame_indices) + rate)
    classifier = StreamClassifier(model, pack, modality)
    observations = chain(example.iter_observations(), repeat(Observation(DetectionState.NO_HAND)))
    for tick, observation in zip(ticks, islice(observations, ticks.start, None), strict=False):
        stamp = (2 * tick + 1) * NANOSECONDS_PER_SECOND // (2 * rate)
        yield classifier.classify_observations([observation], stamp)


def replay_modalities(
    examples: Mapping[Modality, Example],
    models: Mapping[Modality, ModalityModel],
    pack: Pack,
    ticks: range | None = None,
) -> list[Scores]:
    """Return the scores of all modalities of one recording, interleaved by tick."""
    replays = [
        replay_example(example, models[modality], pack, modality, ticks)
        for modality, example in examples.items()
    ]
    return list(chain.from_iterable(zip(*replays, strict=False)))


def compute_clip_probabilities(
    example: Example, model: ModalityModel, pack: Pack, modality: Modality
) -> Array:
    """Return a probability for each label: for a streaming pack, its normalised peak score."""
    manifest, config = pack.manifest, pack.manifest.modalities[modality]
    if NONE_LABEL in manifest.labels:
        is_gesture = [not manifest.is_resting(label) for label in manifest.labels]
        rows = [scores.probabilities for scores in replay_example(example, model, pack, modality)]
        peaks = np.where(is_gesture, np.max(rows, axis=0), 0) + 1e-9
        return np.asarray(peaks / peaks.sum())
    ticks = compute_sample_indices(len(example.frame_indices), config.frames)
    logits = model.classify_window(encode_example(example, model, ticks), example.track[ticks])
    return np.asarray(softmax((logits - logits.max()) / config.temperature))


def encode_example(
    example: Example,
    model: ModalityModel,
    ticks: Array,
    transform_frame: Callable[[Array], Array] = np.asarray,
) -> Array:
    """Return the frame features at `ticks`, which are zero where no hand is detected."""
    frame_indices = example.frame_indices[ticks]
    is_detected = frame_indices >= 0
    frames = example.read_frames(frame_indices[is_detected])
    features = np.zeros((len(ticks), model.window_shape[1]), np.float32)
    for row_index, frame in zip(np.flatnonzero(is_detected), frames, strict=True):
        features[row_index] = model.encode_frame(transform_frame(frame.astype(np.float32)))
    return features
