"""Extracts metric motion, gesture boundaries and hand shapes from recorded landmark tracks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.landmarks import (
    INDEX_TIP,
    MIDDLE_MCP,
    MIDDLE_TIP,
    RING_TIP,
    WRIST,
    XY,
    Y,
    Z,
    compute_palm_centre,
    compute_palm_length,
)
from gesture_ros.core.motion_segments import find_motion_bounds
from gesture_ros.packs.labels import CONTINUOUS_GESTURES, HELD_POSES, RESTING_POSES
from gesture_ros.recordings.annotations import Span
from gesture_ros.synthesis.hand import normalize_hand_shape
from gesture_ros.synthesis.motion import FPS, Motion, get_detection_mask, lift_landmarks
from gesture_ros.synthesis.scripts import DIRECTIONS, SETTLING_SECONDS

_MIN_TRACKED_SECONDS = 0.4
_MIN_SPAN_SECONDS = 0.8
_REST_FRAMES = 8
_MIN_REST_MARGIN_SECONDS = 0.45
_STATIONARY_METRES_PER_SECOND = 0.13
_MIN_FLICK_METRES = 0.06
_MAX_FINGER_PAIR_GAP_METRES = 0.04
_PALM_UP_LABELS = ("push_up", "pull_in", "beckon")


def extract_motion(landmarks: Array, camera: Intrinsics, fps: float, span: Span) -> Motion | None:
    """Return the tracked part of `landmarks` with `span` aligned to it, or None if too short."""
    detected_frames = np.flatnonzero(get_detection_mask(landmarks))
    if len(detected_frames) < _MIN_TRACKED_SECONDS * fps:
        return None
    motion = lift_landmarks(landmarks[detected_frames[0] : detected_frames[-1] + 1], camera)
    if fps != FPS:
        motion = motion.retime(fps / FPS)
    trimmed_seconds = detected_frames[0] / fps
    start = min(max(span.start - trimmed_seconds, 0), max(motion.duration - _MIN_SPAN_SECONDS, 0))
    end = min(max(span.end - trimmed_seconds, start + _MIN_SPAN_SECONDS), motion.duration)
    return replace(motion, spans=(_align_span(motion, Span(start, end, span.label)),))


def _align_span(motion: Motion, span: Span) -> Span:
    if span.label in (NONE_LABEL, *CONTINUOUS_GESTURES):
        return span
    positions = uniform_filter1d(motion.joints[..., XY], size=5, axis=0)
    speeds = np.linalg.norm(np.gradient(positions, axis=0), axis=-1).mean(axis=1) * FPS
    if span.label in (*HELD_POSES, *RESTING_POSES):
        return _align_pose_span(speeds, span)
    return _align_stroke_span(speeds, span)


def _align_pose_span(speeds: Array, span: Span) -> Span:
    """Return the stationary interval that overlaps `span` most."""
    max_speed = max(_STATIONARY_METRES_PER_SECOND, 2 * float(np.quantile(speeds, 0.3)))
    is_stationary = median_filter(speeds, size=7) < max_speed
    edges = np.flatnonzero(np.diff(is_stationary, prepend=0, append=0))
    if not len(edges):
        edges = np.array([0, len(speeds)])
    starts, ends = edges.reshape(-1, 2).T
    best_index = (np.minimum(ends, span.end * FPS) - np.maximum(starts, span.start * FPS)).argmax()
    return Span(starts[best_index] / FPS, ends[best_index] / FPS, span.label)


def _align_stroke_span(speeds: Array, span: Span) -> Span:
    """Return the part of `span` that contains most of the path length."""
    start_frame, end_frame = round(span.start * FPS), round(span.end * FPS)
    step_lengths = (speeds[start_frame:end_frame] - 0.04).clip(1e-4, 0.6)
    offsets = find_motion_bounds(step_lengths, start_fraction=0.05, end_fraction=0.85)
    start, end = ((start_frame + offset) / FPS for offset in offsets)
    return Span(float(start), float(max(end + 0.1, start + 0.5)), span.label)


def extract_flick(motion: Motion, label: str) -> Motion | None:
    """Add a span for the fingertip travel in the direction of `label`; None if it is too short.

    The label becomes a two-finger swipe if the ring finger is curled at the peak.
    """
    direction = label.rpartition("_")[2]
    positions = motion.joints[:, MIDDLE_TIP, XY] @ DIRECTIONS[direction]
    displacements = positions - positions[0]
    peak = displacements.max()
    if peak < _MIN_FLICK_METRES:
        return None
    start = (displacements > 0.15 * peak).argmax() / FPS
    end = (displacements > 0.85 * peak).argmax() / FPS
    joints = motion.joints[displacements.argmax()]
    middle_extension, ring_extension = np.linalg.norm(
        joints[[MIDDLE_TIP, RING_TIP]] - joints[WRIST], axis=1
    )
    if ring_extension < 0.75 * middle_extension:
        label = f"two_fingers_{direction}"
    return replace(motion, spans=(Span(start, end + SETTLING_SECONDS, label),))


def extract_hand_shapes(motions: Sequence[Motion]) -> dict[str, list[Array]]:
    """Return recorded hand shapes by pose name, for use on scripted paths."""
    shapes = defaultdict(list)
    for motion in motions:
        span = motion.spans[0]
        if span.label in ("palm", "one_finger", "two_fingers"):
            shape = normalize_hand_shape(motion.joints[int(FPS * (span.start + span.end) / 2)])
            fingertip_gap = np.linalg.norm(shape[INDEX_TIP] - shape[MIDDLE_TIP])
            is_pair = span.label == "two_fingers" and fingertip_gap < _MAX_FINGER_PAIR_GAP_METRES
            shapes["pair" if is_pair else span.label].append(shape)
        elif span.label in _PALM_UP_LABELS:
            shapes["scoop"] += _extract_scoop_shapes(motion)
    return dict(shapes)


def _extract_scoop_shapes(motion: Motion) -> list[Array]:
    """Return (start, end) shape pairs of a palm-up motion: pointing at the camera, then upright."""
    span = motion.spans[0]
    frames = np.arange(len(motion.joints))
    is_in_span = (frames > span.start * FPS) & (frames < span.end * FPS)
    joints = motion.joints[motion.tracked & is_in_span]
    joints = joints - compute_palm_centre(joints)[:, None]
    # Heights above the wrist, in palm lengths.
    knuckle_heights = (joints[:, WRIST, Y] - joints[:, MIDDLE_MCP, Y]) / compute_palm_length(joints)
    tip_heights = (joints[:, WRIST, Y] - joints[:, MIDDLE_TIP, Y]) / compute_palm_length(joints)
    points_at_camera = (np.abs(knuckle_heights) < 0.4) & (
        joints[:, MIDDLE_MCP, Z] < joints[:, WRIST, Z]
    )
    pairs = zip(joints[points_at_camera][::2], joints[tip_heights > 1.7][::-1], strict=False)
    return [np.stack(pair) for pair in pairs]


def extract_rest_motions(gestures: Sequence[Motion]) -> list[Motion]:
    """Return the first and last frames of each clip, if tracked and far enough from its span."""
    rest_motions = []
    for motion in gestures:
        span = motion.spans[0]
        if span.label.startswith((*HELD_POSES, "click", "rotate")):
            continue
        first_frames = np.arange(_REST_FRAMES)
        last_frames = len(motion.joints) - 1 - first_frames
        for frames, margin in (
            (first_frames, span.start),
            (last_frames, motion.duration - span.end),
        ):
            if margin > _MIN_REST_MARGIN_SECONDS and motion.tracked[frames].all():
                rest_motions.append(motion.sample_frames(frames))
    return rest_motions
