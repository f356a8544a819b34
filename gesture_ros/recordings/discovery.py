"""Finds the recordings in a directory tree."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from gesture_ros.errors import GestureError
from gesture_ros.recordings.annotations import get_annotation_path
from gesture_ros.recordings.bags.storage import (
    METADATA_FILENAME,
    is_bag,
    list_storage_files,
    strip_compression_suffix,
)
from gesture_ros.recordings.frame_files import list_visible_entries
from gesture_ros.recordings.landmark_tables import TABLE_SUFFIXES, is_landmark_table

VIDEO_SUFFIXES = (
    ".mp4",
    ".avi",
    ".mov",
    ".mkv",
    ".webm",
    ".m4v",
    ".mpg",
    ".mpeg",
    ".wmv",
    ".gif",
    ".apng",
    ".flv",
    ".ogv",
    ".3gp",
    ".mts",
    ".m2ts",
    ".ts",
    ".mxf",
    ".asf",
    ".vob",
    ".y4m",
    ".mjpg",
    ".mjpeg",
    ".h264",
    ".h265",
    ".hevc",
)


def find_recordings(
    path: Path, annotated: bool = True, on_skip: Callable[[Path], None] = lambda _: None
) -> Iterator[Path]:
    """Yield `path`, or the recordings below it if it is a directory of recordings.

    With `annotated`, a table is included only if it has an annotation file. `on_skip` receives
    every other file. An unreadable entry is yielded, so that only opening that entry fails.
    """
    if not path.exists():
        raise GestureError(f"no such file: {path}")
    return _walk_recordings(path, annotated, on_skip)


def _walk_recordings(
    path: Path, annotated: bool, on_skip: Callable[[Path], None]
) -> Iterator[Path]:
    try:
        entries = list_visible_entries(path) if path.is_dir() and not _is_single_bag(path) else None
    except OSError:
        entries = None
    if entries is None:
        yield path
    for entry in entries or ():
        if entry.is_dir() or is_bag(entry) or entry.suffix.lower() in VIDEO_SUFFIXES:
            yield from _walk_recordings(entry, annotated, on_skip)
        elif entry.suffix.lower() in TABLE_SUFFIXES and _is_landmark_recording(entry, annotated):
            yield entry
        else:
            on_skip(entry)


def _is_landmark_recording(table_path: Path, annotated: bool) -> bool:
    has_annotations = get_annotation_path(table_path).is_file()
    if has_annotations and table_path.suffix.lower() == ".csv":
        return True
    return (has_annotations or not annotated) and is_landmark_table(table_path)


def _is_single_bag(directory: Path) -> bool:
    """A bag without metadata is identified by file names that differ only in the split index."""
    if (directory / METADATA_FILENAME).is_file():
        return True
    if not (files := list_storage_files(directory)):
        return False
    if get_annotation_path(directory).is_file():
        return True
    stems = {re.sub(r"_\d+$", "", strip_compression_suffix(file).stem) for file in files}
    return len(stems) == 1 and not any(
        entry.is_dir() or entry.suffix.lower() in (*VIDEO_SUFFIXES, *TABLE_SUFFIXES, ".bag")
        for entry in list_visible_entries(directory)
    )
