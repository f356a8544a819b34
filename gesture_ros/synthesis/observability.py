"""Removes training targets for strokes that are not observable in the tracked landmarks."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from gesture_ros.arrays import Array
from gesture_ros.core.camera import Intrinsics
from gesture_ros.core.landmarks import LEADING_TIPS, XY, compute_palm_length, landmarks_to_rays
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.synthesis.motion import get_detection_mask
from gesture_ros.synthesis.scripts import DIRECTIONS
from gesture_ros.synthesis.strokes import compute_max_increase

_MIN_DISPLACEMENT_PALMS = 0.45
# Leaning changes the log of the apparent hand size by almost this much.
_MIN_LOG_SCALE_CHANGE = 0.19
_SCALE_SIGN_BY_LABEL = {"push_forward": 1, "two_fingers_forward": 1, "pull_in": -1}
_MAX_NEGATIVE_MAGNITUDE = 0.8
_MEDIAN_FILTER_FRAMES = 5
_LEAD_SECONDS = 0.15


def filter_observable_spans(
    spans: Sequence[Span], times: Array, landmarks: Array, camera: Intrinsics
) -> list[Span]:
    """Relabel unobservable strokes as `IGNORE_LABEL`.

    A fully tracked push or pull with too little change in scale loses its span, and so becomes a
    negative sample.
    """
    is_detected = get_detection_mask(landmarks)
    filtered_spans = []
    for span in spans:
        is_in_span = (times > span.start - _LEAD_SECONDS) & (times < span.end)
        rays = landmarks_to_rays(landmarks[is_in_span & is_detected], camera)
        magnitude = _measure_stroke_magnitude(span.label, rays)
        is_negative = (
            span.label in _SCALE_SIGN_BY_LABEL
            and magnitude < _MAX_NEGATIVE_MAGNITUDE
            and is_detected[is_in_span].all()
        )
        if magnitude > 1:
            filtered_spans.append(span)
        elif not is_negative:
            filtered_spans.append(replace(span, label=IGNORE_LABEL))
    return filtered_spans


def _measure_stroke_magnitude(label: str, rays: Array) -> float:
    """Return the motion in the direction of `label`, as a multiple of the observable minimum."""
    if label in _SCALE_SIGN_BY_LABEL:
        sizes = median_filter(compute_palm_length(rays), _MEDIAN_FILTER_FRAMES, mode="mirror")
        return compute_max_increase(
            _SCALE_SIGN_BY_LABEL[label] * np.log(sizes) / _MIN_LOG_SCALE_CHANGE
        )
    direction = DIRECTIONS.get(label.rpartition("_")[2])
    if direction is None or label.startswith("thumb"):
        return math.inf
    if not len(rays):
        return 0
    positions = rays[:, LEADING_TIPS, XY].mean(axis=1) @ direction
    return compute_max_increase(
        positions / (_MIN_DISPLACEMENT_PALMS * compute_palm_length(rays).mean())
    )
