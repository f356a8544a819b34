"""Readers for user data: one directory of clips per class, or recordings with annotations."""

import re
from functools import partial
from pathlib import Path
from typing import Literal

from gesture_ros.core.labels import NONE_LABEL
from gesture_ros.core.observations import Stream
from gesture_ros.datasets.clips import Clip, Dataset, Split, compute_digest, get_file_version
from gesture_ros.recordings.annotations import (
    IGNORE_LABEL,
    Span,
    get_annotation_path,
    normalize_label,
)
from gesture_ros.recordings.bags.storage import is_bag
from gesture_ros.recordings.discovery import VIDEO_SUFFIXES, find_recordings
from gesture_ros.recordings.frame_files import (
    IMAGE_SUFFIXES,
    list_frame_files,
    list_visible_entries,
    read_frame_captures,
)
from gesture_ros.recordings.ground_truth import (
    GROUND_TRUTH_TOPIC,
    has_ground_truth,
    read_ground_truth,
)
from gesture_ros.recordings.inputs import FileFormat, open_input
from gesture_ros.recordings.landmark_tables import TABLE_SUFFIXES
from gesture_ros.recordings.recording import Recording
from gesture_ros.settings.parameters import Settings

_SPLIT_BY_DIRECTORY_NAME: dict[str, Split] = {
    "train": "train",
    "val": "validation",
    "validation": "validation",
    "test": "test",
}
_SUBJECT_PATTERN = re.compile(r"(?:subject|person|user)[ _-]?([^\W_]+)", re.IGNORECASE)
_DEFAULT_FPS = 30


def read_class_directories(
    directory: Path,
    settings: Settings,
    layout: Literal["class", "subject/class"] = "class",
    stream: Stream = "color",
    fps: float | None = None,
    size: tuple[int, int] = (640, 480),
) -> Dataset:
    """Read [SPLIT/][SUBJECT/]CLASS/CLIP. `stream` is the stream type of image files."""
    file_format = FileFormat(fps, size)
    has_subjects = layout == "subject/class"
    clips = []
    for split_directory, split in _find_split_directories(directory).items():
        parents = _list_subdirectories(split_directory) if has_subjects else [split_directory]
        for parent in parents:
            for path in _list_clip_paths(parent):
                name = str(path.relative_to(directory))
                version = compute_digest(
                    get_file_version(path), stream, file_format, _get_image_topics(settings)
                )
                clips.append(
                    Clip(
                        name=name,
                        subject=parent.name if has_subjects else _parse_subject(name),
                        split=split,
                        load=partial(_load_trimmed_clip, path, settings, stream, file_format),
                        version=version,
                        label=normalize_label(path.parent.name),
                    )
                )
    labels = sorted({str(clip.label) for clip in clips})
    return Dataset(tuple(labels), clips, f"{len(clips)} clips in the folder {directory.name}")


def read_annotated(
    directory: Path,
    settings: Settings,
    truth_topic: str = GROUND_TRUTH_TOPIC,
    fps: float | None = None,
    size: tuple[int, int] = (640, 480),
) -> Dataset:
    """Read all recordings under `directory`. A subdirectory's name is its recordings' subject."""
    clips = []
    for path in find_recordings(directory):
        parts = path.relative_to(directory).parts
        subject = parts[0] if len(parts) > 1 else _parse_subject(path.name) or path.name
        clips.append(
            make_annotated_clip(path, settings, FileFormat(fps, size), truth_topic, subject)
        )
    labels = set[str]()
    for clip in clips:
        _, spans = clip.load()
        labels.update(span.label for span in spans)
    return Dataset(
        tuple(sorted(labels - {NONE_LABEL, IGNORE_LABEL})),
        clips,
        f"{len(clips)} annotated recordings",
    )


def make_annotated_clip(
    path: Path,
    settings: Settings,
    file_format: FileFormat,
    truth_topic: str = GROUND_TRUTH_TOPIC,
    subject: str = "",
) -> Clip:
    if not has_ground_truth(path, truth_topic):
        # Raises the error that names the missing annotations.
        read_ground_truth(path, 0, truth_topic)
    annotation_path = get_annotation_path(path)
    annotation_version = get_file_version(annotation_path) if annotation_path.is_file() else None
    return Clip(
        name=str(path),
        subject=subject,
        split=None,
        load=partial(_load_annotated_clip, path, settings, file_format, truth_topic),
        version=compute_digest(
            get_file_version(path), annotation_version, file_format, _get_image_topics(settings)
        ),
    )


def _find_split_directories(directory: Path) -> dict[Path, Split | None]:
    """Map the subdirectories to splits if all are named after one, or else `directory` to None."""
    splits = {
        path: _SPLIT_BY_DIRECTORY_NAME.get(path.name.lower())
        for path in _list_subdirectories(directory)
    }
    return splits if splits and all(splits.values()) else {directory: None}


def _list_subdirectories(directory: Path) -> list[Path]:
    return [path for path in list_visible_entries(directory) if path.is_dir()]


def _list_clip_paths(directory: Path) -> list[Path]:
    """List the paths that match `directory`/CLASS/CLIP."""
    suffixes = (*VIDEO_SUFFIXES, *IMAGE_SUFFIXES, *TABLE_SUFFIXES[:2])
    return [
        path
        for class_directory in _list_subdirectories(directory)
        for path in list_visible_entries(class_directory)
        if path.is_dir() or is_bag(path) or path.suffix.lower() in suffixes
    ]


def _parse_subject(name: str) -> str:
    match = _SUBJECT_PATTERN.search(name)
    return match[1].lower() if match else ""


def _get_image_topics(settings: Settings) -> tuple[str, ...]:
    return settings.color_topic, settings.depth_topic, settings.infrared_topic


def _load_trimmed_clip(
    path: Path, settings: Settings, stream: Stream, file_format: FileFormat
) -> tuple[Recording, list[Span]]:
    fps = file_format.fps or _DEFAULT_FPS
    if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
        # A single image is repeated for one second, as a static pose.
        files = [path] * round(fps)
    elif path.is_dir() and not is_bag(path):
        files = list_frame_files(path)
    else:
        return open_input(str(path.absolute()), settings, file_format), []
    return Recording((stream,), partial(read_frame_captures, files, stream, fps)), []


def _load_annotated_clip(
    path: Path, settings: Settings, file_format: FileFormat, truth_topic: str
) -> tuple[Recording, list[Span]]:
    recording = open_input(str(path.absolute()), settings, file_format)
    start_stamp = 0
    # Reading the first frame can be slow, and only annotations on a topic need its stamp.
    if not get_annotation_path(path).is_file():
        start_stamp = next((message.stamp for message in recording.read_messages()), 0)
    return recording, read_ground_truth(path, start_stamp, truth_topic, file_format.fps)
