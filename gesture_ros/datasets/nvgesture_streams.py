"""Continuous evaluation streams, concatenated from NVGesture's landmark clips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.landmarks import JOINT_COUNT, compute_palm_centre
from gesture_ros.datasets.clips import Clip, Dataset, Split, compute_digest
from gesture_ros.datasets.motion_extraction import extract_motion
from gesture_ros.datasets.nvgesture_landmarks import CAMERA, read_nvgesture_landmarks
from gesture_ros.packs.labels import (
    CONTINUOUS_GESTURES,
    HELD_POSES,
    get_mirrored_label,
    get_return_stroke,
)
from gesture_ros.recordings.annotations import Span
from gesture_ros.recordings.landmark_files import extract_landmarks, make_landmark_recording
from gesture_ros.recordings.recording import Recording
from gesture_ros.synthesis.hand import make_rotation_matrix
from gesture_ros.synthesis.motion import FPS, apply_smoothstep, get_detection_mask
from gesture_ros.synthesis.series import find_core_start

_CLIPS_PER_STREAM = 20
_SERIES_FRAMES = slice(8, 68)
_RAPID_GAP_FRAMES = 2
_IMAGE_CENTER = (0.5, 0.5, 0)
_ASPECT_SCALE = np.array([4 / 3, 1, 4 / 3])


@dataclass(frozen=True)
class _Perturbation:
    left_hand: bool
    fps: int
    frame_drop_probability: float
    roll: float
    yaw: float


def read_nvgesture_streams(
    directory: Path,
    view: Literal["front", "top"] = "front",
    left_hand: bool = False,
    fps: Literal[15, 30] = 30,
    lose: float = 0.0,
    roll: float = 0.0,
    yaw: float = 0.0,
    seed: int = 0,
) -> Dataset:
    """Shuffle and concatenate each split's clips, with gaps of 1 to 4 s.

    The hand stays visible in half of the gaps. `lose` is the probability of dropping a frame.
    `roll` and `yaw` are in degrees.
    """
    dataset = read_nvgesture_landmarks(directory, view)
    perturbation = _Perturbation(
        left_hand=left_hand, fps=fps, frame_drop_probability=lose, roll=roll, yaw=yaw
    )
    streams = []
    for split in get_args(Split):
        clips = [clip for clip in dataset.clips if clip.split == split]
        clips = [clips[index] for index in np.random.default_rng(seed).permutation(len(clips))]
        for start in range(0, len(clips), _CLIPS_PER_STREAM):
            stream_clips = clips[start : start + _CLIPS_PER_STREAM]
            streams.append(
                Clip(
                    name=f"{split} stream {start // _CLIPS_PER_STREAM + 1}",
                    subject=split,
                    split=split,
                    load=partial(_load_stream, stream_clips, perturbation, (seed, start)),
                    version=compute_digest(
                        [clip.version for clip in stream_clips], perturbation, seed
                    ),
                )
            )
    return replace(dataset, clips=streams)


def read_nvgesture_series(directory: Path, gap: float = 1.0, period: float = 0.0) -> Dataset:
    """Build two series per stroke clip: three repetitions, and the stroke with its opposite.

    The clips of a series are from one subject, are `gap` seconds apart, and are trimmed to the
    frames from raising the hand to lowering it. With a `period` in seconds, only the most active
    part of each clip is kept, and a gesture starts every `period` seconds.
    """
    dataset = read_nvgesture_landmarks(directory)
    series: list[Clip] = []
    for clip in dataset.clips:
        label = str(clip.label)
        if label in (*HELD_POSES, *CONTINUOUS_GESTURES):
            continue
        opposite_clips = [
            candidate
            for candidate in dataset.clips
            if candidate.subject == clip.subject
            and candidate.label == get_return_stroke(label)
            and candidate.label != label
        ]
        sequences = [[clip] * 3]
        if opposite_clips:
            sequences.append([clip, opposite_clips[len(series) % len(opposite_clips)]])
        for sequence in sequences:
            series.append(
                Clip(
                    name=" ".join([clip.name, *(str(member.label) for member in sequence)]),
                    subject=clip.subject,
                    split=clip.split,
                    load=partial(_load_series, sequence, gap, period),
                    version=compute_digest([member.version for member in sequence], gap, period),
                )
            )
    return replace(dataset, clips=series)


def _load_landmarks(clip: Clip) -> Array:
    recording, _ = clip.load()
    return extract_landmarks(recording.read_messages())


def _load_stream(
    clips: Sequence[Clip], perturbation: _Perturbation, seed: tuple[int, int]
) -> tuple[Recording, list[Span]]:
    rng = np.random.default_rng(seed)
    tracks = [_load_landmarks(clip) for clip in clips]
    padding = np.full_like(tracks[0][:FPS], np.nan)
    segments = [padding]
    spans = []
    for clip, track, next_track in zip(clips, tracks, [*tracks[1:], padding], strict=True):
        start = sum(map(len, segments)) / FPS
        label = get_mirrored_label(str(clip.label)) if perturbation.left_hand else str(clip.label)
        spans.append(Span(start, start + len(track) / FPS, label))
        gap = _make_gap(
            track,
            next_track,
            frame_count=round(rng.uniform(1, 4) * FPS),
            is_visible=rng.random() < 0.5,
        )
        segments += [track, gap]
    landmarks = np.concatenate(segments)
    frames = np.arange(0, len(landmarks), FPS // perturbation.fps)
    is_kept = rng.random(len(frames)) >= perturbation.frame_drop_probability
    frames = frames[is_kept | (frames == 0)]
    landmarks = _transform_landmarks(landmarks[frames], perturbation)
    return make_landmark_recording(frames / FPS, landmarks, CAMERA), spans


def _make_gap(
    previous_track: Array, next_track: Array, *, frame_count: int, is_visible: bool
) -> Array:
    """Interpolate between the adjacent detections of two tracks, or return NaN frames."""
    previous_detections = previous_track[get_detection_mask(previous_track)]
    next_detections = next_track[get_detection_mask(next_track)]
    if not (is_visible and len(previous_detections) and len(next_detections)):
        return np.full((frame_count, *previous_track.shape[1:]), np.nan)
    weights = apply_smoothstep(np.linspace(0, 1, frame_count))[:, None, None]
    return np.asarray(previous_detections[-1] * (1 - weights) + next_detections[0] * weights)


def _transform_landmarks(landmarks: Array, perturbation: _Perturbation) -> Array:
    """Mirror, then apply yaw about the palm and roll about the image center."""
    points = (landmarks - _IMAGE_CENTER) * _ASPECT_SCALE
    if perturbation.left_hand:
        points = points * (-1, 1, 1)
    centers = compute_palm_centre(points)[:, None]
    points = (points - centers) @ make_rotation_matrix(
        roll=0, pitch=0, yaw=perturbation.yaw
    ).T + centers
    points = points @ make_rotation_matrix(roll=perturbation.roll, pitch=0, yaw=0).T
    return np.asarray(points / _ASPECT_SCALE + _IMAGE_CENTER)


def _cut_core(track: Array, frame_count: int, label: str) -> Array:
    motion = extract_motion(track, CAMERA, FPS, Span(0, len(track) / FPS, label))
    start = 0 if motion is None else find_core_start(motion, frame_count)
    return track[start : start + frame_count]


def _load_series(
    clips: Sequence[Clip], gap_seconds: float, period: float
) -> tuple[Recording, list[Span]]:
    gap = np.full((round(gap_seconds * FPS), JOINT_COUNT, 3), np.nan)
    segments = [gap]
    if period > 0:
        gap = gap[:_RAPID_GAP_FRAMES]
    spans = []
    for clip in clips:
        track = _load_landmarks(clip)[_SERIES_FRAMES]
        detected_frames = np.flatnonzero(get_detection_mask(track))
        if len(detected_frames):
            track = track[detected_frames[0] : detected_frames[-1] + 1]
        if period > 0:
            track = _cut_core(track, round(period * FPS) - len(gap), str(clip.label))
        start = sum(map(len, segments))
        spans.append(Span(start / FPS, (start + len(track)) / FPS, str(clip.label)))
        segments += [track, gap]
    landmarks = np.concatenate(segments)
    return make_landmark_recording(np.arange(len(landmarks)) / FPS, landmarks, CAMERA), spans
