"""The unannotated parts of the user's recordings, which serve as negative samples."""

from collections.abc import Iterator, Sequence

import numpy as np

from gesture_ros.classification.prototype_matcher import (
    MIN_DETECTION_COUNT,
    SEGMENT_DURATIONS_SECONDS,
)
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.examples import Example
from gesture_ros.enrollment.gesture_examples import extract_motion_rows
from gesture_ros.enrollment.negative_embeddings import NegativeEmbeddings
from gesture_ros.packs.motion import EMBEDDING_WIDTH, MotionEncoder, is_stationary
from gesture_ros.recordings.annotations import Span

_MAX_SEGMENT_COUNT = 2000
_MARGIN_SECONDS = 0.7
_STRIDE_SECONDS = 0.25


def find_idle_spans(example: Example, rate: int) -> Iterator[Span]:
    """Yield the intervals that are at least `_MARGIN_SECONDS` from every annotated gesture."""
    duration = len(example.frame_indices) / rate
    annotated_spans = [span for span in example.spans if span.label != NONE_LABEL]
    start = 0.0
    for span in sorted(annotated_spans, key=lambda span: span.start):
        end = min(span.start - _MARGIN_SECONDS, duration)
        if end > start:
            yield Span(start, end, NONE_LABEL)
        start = max(start, span.end + _MARGIN_SECONDS)
    if duration > start:
        yield Span(start, duration, NONE_LABEL)


def embed_idle_motion(
    recordings: Sequence[Example], encoder: MotionEncoder, rate: int
) -> NegativeEmbeddings:
    """Embed sliding windows of the idle spans, at each duration that the matcher uses."""
    windows = [
        (recording, np.arange(round(start * rate), round((start + duration) * rate)))
        for recording in recordings
        for span in find_idle_spans(recording, rate)
        for duration in SEGMENT_DURATIONS_SECONDS
        for start in np.arange(span.start, span.end - duration, _STRIDE_SECONDS)
    ]
    step = len(windows) // _MAX_SEGMENT_COUNT + 1
    segments = [extract_motion_rows(recording, ticks) for recording, ticks in windows[::step]]
    segments = [rows for rows in segments if len(rows) >= MIN_DETECTION_COUNT]
    embeddings = np.array([encoder.embed_motion(rows) for rows in segments])
    return NegativeEmbeddings(
        embeddings=embeddings.reshape(-1, EMBEDDING_WIDTH),
        labels=np.full(len(segments), NONE_LABEL),
        is_stationary=np.array([is_stationary(rows, rate) for rows in segments], bool),
    )
