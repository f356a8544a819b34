"""Writes a bag one split at a time. The bag is valid after each split, even after a crash."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import yaml
from rosbags.rosbag2 import Writer

from gesture_ros.files import create_temporary_directory, require_unused_path, use_native_safe_path
from gesture_ros.recordings.annotations import Span, write_annotations
from gesture_ros.recordings.bags.storage import METADATA_FILENAME, METADATA_KEY
from gesture_ros.recordings.bags.writer import BagWriter
from gesture_ros.settings.yaml_files import read_yaml


class SplitBagWriter:
    """Writes a SQLite bag, which every ROS 2 release can play, and its annotation file."""

    def __init__(self, path: Path, annotation_path: Path) -> None:
        self._path, self._annotation_path = path, annotation_path
        self._split_metadata: list[dict[str, Any]] = []
        self.kept: list[Span] = []

    @contextmanager
    def open_split(self, spans: Sequence[Span]) -> Iterator[BagWriter]:
        """On normal exit, commit the split and the current `spans`. An exception discards both."""
        name = f"{self._path.name}_{len(self._split_metadata)}.db3"
        with create_temporary_directory(self._path) as temporary_directory:
            with ExitStack() as stack:
                native_directory = stack.enter_context(use_native_safe_path(temporary_directory))
                writer = stack.enter_context(Writer(native_directory / "split", version=8))
                yield BagWriter(writer, compress=True)
            metadata = read_yaml(temporary_directory / "split" / METADATA_FILENAME)[METADATA_KEY]
            if not metadata["message_count"]:
                return
            metadata["files"][0]["path"] = name
            split_directory = temporary_directory / "split"
            (split_directory / "split.db3").rename(split_directory / name)
            text = yaml.safe_dump(
                {METADATA_KEY: _merge_metadata([*self._split_metadata, metadata])}
            )
            (split_directory / METADATA_FILENAME).write_text(text, encoding="utf-8")
            write_annotations(temporary_directory / "annotations.csv", spans)
            # All data is written; the remaining operations are renames.
            if self._split_metadata:
                for file in (name, METADATA_FILENAME):
                    (split_directory / file).replace(self._path / file)
            else:
                require_unused_path(self._path)
                require_unused_path(self._annotation_path)
                split_directory.rename(self._path)
            (temporary_directory / "annotations.csv").replace(self._annotation_path)
            self._split_metadata.append(metadata)
            self.kept = list(spans)

    @property
    def exists(self) -> bool:
        return bool(self._split_metadata)


def _merge_metadata(split_metadata: Sequence[dict[str, Any]]) -> dict[str, Any]:
    files = [split["files"][0] for split in split_metadata]
    topics, message_counts = {}, Counter[str]()
    for split in split_metadata:
        for entry in split["topics_with_message_count"]:
            name = entry["topic_metadata"]["name"]
            topics[name] = entry["topic_metadata"]
            message_counts[name] += entry["message_count"]
    start_times = [file["starting_time"]["nanoseconds_since_epoch"] for file in files]
    end_time = max(
        start + file["duration"]["nanoseconds"]
        for start, file in zip(start_times, files, strict=True)
    )
    return split_metadata[0] | {
        "files": files,
        "relative_file_paths": [file["path"] for file in files],
        "starting_time": {"nanoseconds_since_epoch": min(start_times)},
        "duration": {"nanoseconds": end_time - min(start_times)},
        "message_count": sum(message_counts.values()),
        "topics_with_message_count": [
            {"topic_metadata": topics[name], "message_count": message_counts[name]}
            for name in topics
        ],
    }
