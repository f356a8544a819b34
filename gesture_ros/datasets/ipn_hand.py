"""Reader for IPN Hand's continuous webcam recordings, as landmarks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from gesture_ros.arrays import Array
from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.datasets.clips import Clip, Dataset, get_file_version
from gesture_ros.datasets.landmark_archives import ArchivedClip, list_labelled_clips
from gesture_ros.packs.labels import DEFAULT_LABELS, LabelConfig, get_default_label_configs
from gesture_ros.recordings.annotations import IGNORE_LABEL, Span
from gesture_ros.recordings.landmark_files import make_landmark_recording
from gesture_ros.recordings.recording import Recording

ATTRIBUTION = (
    "IPN Hand (Benitez-Garcia et al., ICPR 2020, under CC BY 4.0), as landmarks by "
    "ieliashberg/ECS174_Gesture_Recognition"
)
NO_GESTURE = "no_gesture"
# The other classes may rightly resemble a default gesture, so they are ignored.
DEFAULT_LABEL_BY_CLASS = {
    "throw_left": "swipe_left",
    "throw_right": "swipe_right",
    "throw_up": "swipe_up",
    "throw_down": "swipe_down",
    "click_one_finger": "click",
    "open_twice": "close_twice",
    NO_GESTURE: NONE_LABEL,
}
_CLASS_CONFIGS = {
    "point_one_finger": LabelConfig(kind="ongoing"),
    "point_two_fingers": LabelConfig(kind="ongoing"),
    "click_one_finger": LabelConfig(),
    "click_two_fingers": LabelConfig(),
    "throw_up": LabelConfig(),
    "throw_down": LabelConfig(),
    "throw_left": LabelConfig(mirror="throw_right"),
    "throw_right": LabelConfig(mirror="throw_left"),
    "open_twice": LabelConfig(),
    "double_click_one_finger": LabelConfig(),
    "double_click_two_fingers": LabelConfig(),
    "zoom_in": LabelConfig(),
    "zoom_out": LabelConfig(),
}


def list_recordings(directory: Path) -> list[list[ArchivedClip]]:
    """Return the segments of each recording, in temporal order."""
    segments_by_recording = defaultdict(list)
    for segment in list_labelled_clips(directory):
        segments_by_recording[segment.split, segment.recording].append(segment)
    return list(segments_by_recording.values())


def join_segments(
    segments: Sequence[ArchivedClip], label_by_class: Mapping[str, str]
) -> tuple[Array, list[Span]]:
    """Return a recording's landmarks, and one span per segment."""
    tracks = [segment.load_single_hand() for segment in segments]
    boundaries = (np.cumsum([0, *map(len, tracks)]) / segments[0].fps).tolist()
    spans = [
        Span(start, end, label_by_class.get(segment.label, IGNORE_LABEL))
        for segment, start, end in zip(segments, boundaries, boundaries[1:], strict=False)
    ]
    return np.concatenate(tracks), spans


def read_ipn_hand(directory: Path, classes: Literal["default", "ipn"] = "default") -> Dataset:
    """Read whole recordings, annotated with the default labels or with the authors' 13 classes."""
    labels: tuple[str, ...] = DEFAULT_LABELS
    label_by_class, label_configs = DEFAULT_LABEL_BY_CLASS, get_default_label_configs()
    if classes == "ipn":
        labels, label_configs = tuple(_CLASS_CONFIGS), _CLASS_CONFIGS
        label_by_class = {name: name for name in labels} | {NO_GESTURE: NONE_LABEL}
    clips = [
        Clip(
            name=f"{segments[0].recording} {classes}",
            subject=segments[0].subject,
            split=segments[0].split,
            load=partial(_load_recording, segments, label_by_class),
            version=get_file_version(segments[0].path),
        )
        for segments in list_recordings(directory)
    ]
    return Dataset(labels, clips, ATTRIBUTION, label_configs)


def _load_recording(
    segments: Sequence[ArchivedClip], label_by_class: Mapping[str, str]
) -> tuple[Recording, list[Span]]:
    landmarks, spans = join_segments(segments, label_by_class)
    times = np.arange(len(landmarks)) / segments[0].fps
    recording = make_landmark_recording(times, landmarks, segments[0].camera)
    return recording, [span for span in spans if span.label != NONE_LABEL]
