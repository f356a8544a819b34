"""Cuts training excerpts from real recordings, with each span aligned to the gesture's motion.

An excerpt keeps the real wind-up and return around its gesture.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import (
    INDEX_TIP,
    MIDDLE_TIP,
    RING_TIP,
    THUMB_MCP,
    THUMB_TIP,
    WRIST,
    XY,
    Y,
    Z,
    compute_palm_centre,
    compute_palm_length,
)
from gesture_ros.datasets import ipn_hand
from gesture_ros.datasets.clips import OPTIONAL_PREFIX, Split
from gesture_ros.datasets.landmark_archives import ArchivedClip
from gesture_ros.datasets.webcam_swipes import list_webcam_swipe_clips
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.synthesis.motion import FPS, Motion, get_detection_mask, lift_landmarks
from gesture_ros.synthesis.scripts import DIRECTIONS, SETTLING_SECONDS

_LEAD_SECONDS = 1.0
_TRAIL_SECONDS = 0.8
# The next gesture's wind-up begins before the annotated end of an ignored segment.
_WIND_UP_SECONDS = 0.5
# The start of a segment without a gesture may hold the previous gesture's return.
_RETURN_SECONDS = 0.3
_NEGATIVE_SECONDS = 4.0
_MIN_TRACKED_FRAMES = 12
_MAX_THROW_FRAMES = 14
_MIN_THROW_PALMS = 0.35
_MIN_OPENING_PALMS = 0.35
_MIN_SWIPE_METRES = 0.06
_OPEN_HAND_PALMS = 1.6
_MIN_THUMB_PALMS = 0.35


def load_ipn_excerpts(directory: Path, split: Split) -> tuple[list[Motion], list[Motion]]:
    """Return the excerpts around gestures, and the excerpts of motion between commands."""
    gestures: list[Motion] = []
    negatives: list[Motion] = []
    for segments in ipn_hand.list_recordings(directory):
        if segments[0].split != split:
            continue
        landmarks, spans = ipn_hand.join_segments(segments, ipn_hand.DEFAULT_LABEL_BY_CLASS)
        recording = lift_landmarks(landmarks, segments[0].camera)
        for span in spans:
            if span.label == NONE_LABEL:
                negatives += _iter_negative_excerpts(recording, span)
            elif span.label != IGNORE_LABEL and (excerpt := _cut_gesture(recording, span, spans)):
                gestures.append(excerpt)
    return gestures, negatives


def _cut(recording: Motion, start: float, end: float) -> Motion:
    first_frame = round(start * FPS)
    return recording.slice_frames(first_frame, round(end * FPS) - first_frame)


def _iter_negative_excerpts(recording: Motion, span: Span) -> Iterator[Motion]:
    for start in np.arange(span.start + _RETURN_SECONDS, span.end - 1, _NEGATIVE_SECONDS / 2):
        excerpt = _cut(recording, start, min(start + _NEGATIVE_SECONDS, span.end))
        if excerpt.tracked.sum() >= _MIN_TRACKED_FRAMES:
            yield excerpt.zoom_to_default_position()


def _cut_gesture(recording: Motion, span: Span, all_spans: Sequence[Span]) -> Motion | None:
    segment = _cut(recording, span.start, span.end)
    if segment.tracked.sum() < _MIN_TRACKED_FRAMES:
        return None
    aligned: Span | None = Span(0, segment.duration, span.label)
    if span.label == "click":
        aligned = _align_click(segment)
    elif span.label.startswith("swipe"):
        aligned = _align_throw(segment, span.label)
    if aligned is None:
        return None
    start, end = max(span.start - _LEAD_SECONDS, 0), span.end + _TRAIL_SECONDS
    offset = span.start - start
    spans = [Span(aligned.start + offset, aligned.end + offset, span.label)]
    for other in all_spans:
        if (
            other is not span
            and other.label != NONE_LABEL
            and other.end > start
            and other.start < end
        ):
            ignored_end = min(other.end - _WIND_UP_SECONDS, end)
            spans.append(
                Span(max(other.start - start, 0), max(ignored_end - start, 0), IGNORE_LABEL)
            )
    return replace(_cut(recording, start, end), spans=tuple(spans)).zoom_to_default_position()


def _compute_extension(motion: Motion) -> Array:
    """Return the distance from the wrist to the middle and ring fingertips, in palm lengths."""
    offsets = motion.joints[:, [MIDDLE_TIP, RING_TIP]] - motion.joints[:, [WRIST]]
    extension = np.linalg.norm(offsets, axis=-1).mean(axis=1) / compute_palm_length(motion.joints)
    return np.asarray(median_filter(extension, size=3))


def _align_throw(segment: Motion, label: str) -> Span | None:
    """Return the frames in which the hand opens in the direction of `label`, if it does."""
    fingertips = segment.joints[:, [INDEX_TIP, MIDDLE_TIP, RING_TIP]].mean(axis=1)
    # Image-plane positions, since the estimated distance is unreliable while the hand opens.
    rays = fingertips[:, XY] / fingertips[:, [Z]]
    palm_ray = np.median(
        compute_palm_length(segment.joints) / compute_palm_centre(segment.joints)[:, Z]
    )
    positions = median_filter(rays @ DIRECTIONS[label.removeprefix("swipe_")] / palm_ray, size=3)
    extension = _compute_extension(segment)
    frames = np.arange(len(positions))
    # Each matrix is indexed by the start frame and the end frame.
    durations = frames - frames[:, None]
    travel = positions - positions[:, None]
    opening = extension - extension[:, None]
    is_valid = (durations > 1) & (durations <= _MAX_THROW_FRAMES) & segment.tracked
    is_valid &= (travel > _MIN_THROW_PALMS) & (opening > _MIN_OPENING_PALMS)
    if not is_valid.any():
        return None
    gains = np.where(is_valid, np.minimum(travel, 2) + 2 * opening - 0.04 * durations, -np.inf)
    start_frame, end_frame = np.unravel_index(gains.argmax(), gains.shape)
    return Span(int(start_frame) / FPS, int(end_frame) / FPS + SETTLING_SECONDS, label)


def _align_click(segment: Motion) -> Span:
    """Return the frames around the quickest bend of the index finger."""
    fingertip = segment.joints[:, INDEX_TIP] - compute_palm_centre(segment.joints)
    speeds = uniform_filter1d(np.linalg.norm(np.gradient(fingertip, axis=0), axis=1), size=9)
    # The segment's ends hold the change from and to the neighbouring gestures.
    peak_seconds = int((speeds * np.hanning(len(speeds))).argmax()) / FPS
    return Span(max(peak_seconds - 0.3, 0), peak_seconds + 0.5, "click")


def load_webcam_swipe_excerpts(directory: Path, split: Split) -> list[Motion]:
    return [
        excerpt
        for clip in list_webcam_swipe_clips(directory)
        if clip.split == split and (excerpt := _extract_webcam_swipe_excerpt(clip))
    ]


def _extract_webcam_swipe_excerpt(clip: ArchivedClip) -> Motion | None:
    landmarks = clip.load_single_hand()
    if get_detection_mask(landmarks).sum() < _MIN_TRACKED_FRAMES:
        return None
    motion = (
        lift_landmarks(landmarks, clip.camera).retime(clip.fps / FPS).zoom_to_default_position()
    )
    # The clips end in mid-gesture, so the last tracked frame is held.
    frames = np.arange(np.flatnonzero(motion.tracked)[-1] + 1, dtype=float)
    motion = motion.sample_frames(np.concatenate([frames, np.full(FPS // 3, frames[-1])]))
    if clip.label == "palm":
        return replace(motion, spans=_align_stop(motion))
    align = _align_slow_swipe if clip.label.startswith("swipe") else _align_thumb
    span = align(motion, clip.label)
    return replace(motion, spans=(span,)) if span else None


def _align_slow_swipe(motion: Motion, label: str) -> Span | None:
    positions = motion.joints[:, MIDDLE_TIP, XY] @ DIRECTIONS[label.removeprefix("swipe_")]
    travel = positions - np.minimum.accumulate(positions)
    if travel.max() < _MIN_SWIPE_METRES:
        return None
    end_frame = int((travel > 0.9 * travel.max()).argmax())
    start_frame = int(np.flatnonzero(travel[:end_frame] < 0.1 * travel.max())[-1])
    return Span(start_frame / FPS, end_frame / FPS + SETTLING_SECONDS, label)


def _align_thumb(motion: Motion, label: str) -> Span | None:
    """Return the last run of frames in which the thumb points in the direction of `label`."""
    drop = motion.joints[:, THUMB_TIP, Y] - motion.joints[:, THUMB_MCP, Y]
    length = (drop if label == "thumb_down" else -drop) / compute_palm_length(motion.joints)
    is_shown = median_filter((length > _MIN_THUMB_PALMS) & motion.tracked, size=7)
    if not is_shown[-1]:
        return None
    start_frame = len(is_shown) - int(np.append(is_shown[::-1], False).argmin())
    return Span(start_frame / FPS, motion.duration, label)


def _align_stop(motion: Motion) -> tuple[Span, ...]:
    """A stop palm needs no event, but may give `open_hand` as it opens and then `push_forward`."""
    open_frame = int(((_compute_extension(motion) > _OPEN_HAND_PALMS) & motion.tracked).argmax())
    open_seconds = open_frame / FPS
    spans = []
    if motion.tracked[:open_frame].any():
        spans.append(Span(open_seconds, open_seconds + 0.4, OPTIONAL_PREFIX + "open_hand"))
    push_start = min(open_seconds + 0.6 * len(spans), motion.duration)
    return (*spans, Span(push_start, motion.duration, OPTIONAL_PREFIX + "push_forward"))
