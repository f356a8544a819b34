"""The training target at each tick of a stream."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.clips import NO_POSE, OPTIONAL_PREFIX
from gesture_ros.datasets.examples import Example
from gesture_ros.errors import GestureError
from gesture_ros.packs.labels import LabelConfig
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span

_MIN_STROKE_FRACTION = 0.35
_LEAD_SECONDS = 0.1
_PULSE_SECONDS = 0.27
_DECAY_SECONDS = 0.35
# The time from the start of a pose or an ongoing gesture until its class is allowed, and required.
_ALLOWED_AFTER_SECONDS = {"pose": 0.55, "ongoing": 0.6}
_REQUIRED_AFTER_SECONDS = {"pose": 0.9, "ongoing": 1.1}
# The window still contains an ignored span's frames just after that span.
_IGNORE_MARGIN_SECONDS = 0.6
_MIN_DETECTION_COUNT = 3
_DEFAULT_LABEL_CONFIG = LabelConfig()


class Targets(NamedTuple):
    """A class for each tick. Where `is_strict_target` is false, `none` is also correct.

    `loss_mask` is false where a tick is annotated `ignore`, or its window contains no hand.
    """

    classes: Array
    is_strict_target: Array
    loss_mask: Array


def get_class_index(label: str, labels: Sequence[str]) -> int:
    if label not in labels:
        raise GestureError(f"the label '{label}' is not one of {', '.join(labels)}")
    return labels.index(label)


def build_stream_targets(
    example: Example,
    labels: Sequence[str],
    label_configs: Mapping[str, LabelConfig],
    rate: int,
    window_length: int,
) -> Targets:
    """Return the targets for `example`, followed by one second without a hand.

    The start of a stroke is `none`, so that a preparatory movement emits no event. Its completion
    is a short pulse followed by `none`, so that repetitions are separate events.
    """
    is_detected = np.pad(example.frame_indices >= 0, (0, rate))
    tick_count = len(is_detected)
    classes = np.full(tick_count, labels.index(NONE_LABEL))
    is_strict_target = np.ones(tick_count, bool)
    loss_mask = np.convolve(is_detected, np.ones(window_length))[:tick_count] > 0

    def slice_ticks(start: float, end: float) -> slice:
        return slice(max(round(start * rate), 0), round(end * rate) + 1)

    for span in example.spans:
        if span.label == IGNORE_LABEL:
            loss_mask[slice_ticks(span.start, span.end + _IGNORE_MARGIN_SECONDS)] = False
    for span in example.spans:
        gesture_type = label_configs.get(span.label, _DEFAULT_LABEL_CONFIG).kind
        if span.label in (NONE_LABEL, IGNORE_LABEL, NO_POSE) or gesture_type == "resting_pose":
            continue
        if span.label.startswith(OPTIONAL_PREFIX):
            allowed_ticks = slice_ticks(span.start, span.end + _DECAY_SECONDS)
            label = span.label.removeprefix(OPTIONAL_PREFIX)
            classes[allowed_ticks] = get_class_index(label, labels)
            is_strict_target[allowed_ticks] = False
            continue
        allowed_start, required_start, required_end = _compute_target_times(
            span, gesture_type, max_duration=0.8 * window_length / rate
        )
        allowed_ticks = slice_ticks(allowed_start, required_end + _DECAY_SECONDS)
        required_ticks = slice_ticks(required_start, required_end)
        classes[allowed_ticks] = get_class_index(span.label, labels)
        is_strict_target[allowed_ticks] = False
        detection_count = np.count_nonzero(is_detected[slice_ticks(span.start, required_start)])
        if gesture_type == "stroke":
            min_count = min(_MIN_DETECTION_COUNT, (required_start - span.start) * rate / 2)
            is_strict_target[required_ticks] = detection_count >= min_count
        else:
            # Only ticks with a detected hand count toward the duration.
            total_counts = np.cumsum(is_detected[required_ticks]) + detection_count
            is_long_enough = total_counts > _ALLOWED_AFTER_SECONDS[gesture_type] * rate
            is_strict_target[required_ticks] = is_detected[required_ticks] & is_long_enough
        loss_mask[required_ticks] |= is_strict_target[required_ticks]
    return Targets(classes, is_strict_target, loss_mask)


def _compute_target_times(
    span: Span, gesture_type: str, max_duration: float
) -> tuple[float, float, float]:
    """Return when the class becomes allowed, becomes required, and ceases to be required."""
    duration = span.end - span.start
    if gesture_type in _ALLOWED_AFTER_SECONDS:
        allowed_delay = _ALLOWED_AFTER_SECONDS[gesture_type]
        required_delay = min(_REQUIRED_AFTER_SECONDS[gesture_type], duration - _LEAD_SECONDS)
        return span.start + allowed_delay, span.start + max(required_delay, allowed_delay), span.end
    duration = min(duration, max_duration)
    end = span.start + duration
    required_start = end - min(_LEAD_SECONDS, duration / 4)
    return span.start + _MIN_STROKE_FRACTION * duration, required_start, end + _PULSE_SECONDS
