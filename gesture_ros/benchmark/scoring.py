"""The skeleton classifier's scores for cached tracks."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from scipy.special import softmax

from gesture_ros.arrays import Array
from gesture_ros.benchmark.tracks import ClipTracks
from gesture_ros.classification.feature_buffer import BLIND_TIMEOUT_SECONDS, MIN_HAND_TICKS
from gesture_ros.classification.preprocessing import Observation
from gesture_ros.classification.stream_classifier import (
    IDLE_NONE_PROBABILITY,
    INFERENCE_TIMEOUT_SECONDS,
    POSE_WINDOW_TICKS,
    StreamClassifier,
)
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import PALM_LENGTH_METRES
from gesture_ros.core.messages import Scores
from gesture_ros.core.observations import DetectionState, Side, attach_track_ids
from gesture_ros.packs.model import ModalityModel
from gesture_ros.packs.pack import Pack

_VISIBILITIES = tuple(DetectionState)


def score_tracks(tracks: ClipTracks, model: ModalityModel, pack: Pack) -> list[Scores]:
    """Return the messages on `probabilities/skeleton`, in the order of their publication.

    A model that supports batches gives all that decides an event under the default settings. Its
    messages lack the onset, the side and the scores of the resting poses.
    """
    if not model.supports_batches:
        return list(_replay_classifier(tracks, model, pack))
    is_update = np.zeros(len(tracks.track), bool)
    is_update[tracks.updates[:, 2]] = True
    parts = [
        _score_sequence(tracks, ticks, is_update[ticks], model, pack)
        for ticks in tracks.get_sequence_slices()
    ]
    probabilities, window_states, pose_indices = map(np.concatenate, zip(*parts, strict=True))
    poses = (*pack.manifest.modalities["skeleton"].poses, NONE_LABEL)
    x, y, log_size, is_present = tracks.track.T.astype(float)
    positions = (
        np.stack([x, y, is_present], axis=1) * PALM_LENGTH_METRES / np.exp(log_size)[:, None]
    )
    messages = []
    for stamp, rows in groupby(tracks.updates.tolist(), key=lambda row: row[0]):
        indices = {track_id: index for _, track_id, index in rows}
        messages += [
            Scores(
                stamp=stamp,
                modality="skeleton",
                window_state=_VISIBILITIES[window_states[index]],
                visibility=_VISIBILITIES[tracks.visibility[index]],
                labels=pack.manifest.labels,
                probabilities=probabilities[index],
                onset=stamp,
                track_id=track_id,
                track_ids=tuple(indices),
                position=positions[index] if is_present[index] else None,
                pose=poses[pose_indices[index]],
            )
            for track_id, index in indices.items()
        ]
    return messages


def _score_sequence(
    tracks: ClipTracks, ticks: slice, is_update: Array, model: ModalityModel, pack: Pack
) -> tuple[Array, Array, Array]:
    """Return the probabilities, the window state and the pose index (-1 for none) of each tick."""
    manifest, config = pack.manifest, pack.manifest.modalities["skeleton"]
    track, visibility = tracks.track[ticks], tracks.visibility[ticks]
    is_present = track[:, 3] > 0
    window_states = np.full(len(track), DetectionState.NO_HAND)
    window_states[_sum_recent(is_present, config.window) >= MIN_HAND_TICKS] = DetectionState.HAND
    blind_ticks = round(BLIND_TIMEOUT_SECONDS * manifest.rate)
    window_states[_sum_recent(visibility, blind_ticks) == 0] = DetectionState.BLIND
    none_one_hot = np.equal(manifest.labels, NONE_LABEL).astype(np.float32)
    probabilities, pose_indices = np.tile(none_one_hot, (len(track), 1)), np.full(len(track), -1)
    if not is_present.any():
        return probabilities, window_states, pose_indices

    present_features = model.encode_frames(tracks.joints[ticks][is_present])
    features = np.zeros((len(track), present_features.shape[1]), np.float32)
    features[is_present] = present_features
    if config.poses:
        pose_sums = _sum_recent(features[:, -len(config.poses) :], POSE_WINDOW_TICKS)
        pose_indices[is_present] = pose_sums[is_present].argmax(axis=1)
    is_recent = _sum_recent(is_present, round(INFERENCE_TIMEOUT_SECONDS * manifest.rate)) > 0
    scored_ticks = np.flatnonzero(is_update & is_recent & (window_states == DetectionState.HAND))
    if len(scored_ticks):
        tick_count = scored_ticks[-1] + 1
        logits = model.classify_stream(features[:tick_count], track[:tick_count])
        logits = logits[_find_inference_ticks(scored_ticks, softmax(logits, axis=1) @ none_one_hot)]
        log_prior_offset = none_one_hot * np.log(config.gesture_odds)
        probabilities[scored_ticks] = softmax(
            logits / config.temperature - log_prior_offset, axis=1
        )
    return probabilities, window_states, pose_indices


def _find_inference_ticks(scored_ticks: Array, none_probabilities: Array) -> list[int]:
    """Return the tick whose logits the live classifier uses; it skips a tick while it is idle."""
    is_idle = (none_probabilities > IDLE_NONE_PROBABILITY).tolist()
    inference_ticks: list[int] = []
    for tick in scored_ticks.tolist():
        is_skipped = inference_ticks and inference_ticks[-1] == tick - 1 and is_idle[tick - 1]
        inference_ticks.append(tick - 1 if is_skipped else tick)
    return inference_ticks


def _sum_recent(values: Array, tick_count: int) -> Array:
    sums = np.cumsum(values, axis=0, dtype=float)
    sums[tick_count:] -= sums[:-tick_count].copy()
    return sums


def _replay_classifier(tracks: ClipTracks, model: ModalityModel, pack: Pack) -> Iterator[Scores]:
    slices = tracks.get_sequence_slices()
    classifiers: dict[int, StreamClassifier] = {}
    next_indices = [ticks.start for ticks in slices]
    for stamp, rows in groupby(tracks.updates.tolist(), key=lambda row: row[0]):
        messages = []
        for _, track_id, index in rows:
            sequence = int(np.searchsorted(tracks.sequence_ends, index, side="right"))
            if sequence not in classifiers:
                classifiers[sequence] = StreamClassifier(model, pack, "skeleton")
            observations = [
                Observation(
                    visibility=DetectionState(tracks.visibility[tick]),
                    frame=tracks.joints[tick] if tracks.track[tick, 3] else None,
                    track_row=tracks.track[tick],
                    track_id=track_id,
                    side=Side(tracks.side[tick]),
                )
                for tick in range(next_indices[sequence], index + 1)
            ]
            next_indices[sequence] = index + 1
            messages.append(classifiers[sequence].classify_observations(observations, stamp))
        yield from attach_track_ids(messages)
