"""Reads the messages of a ROS 2 bag (MCAP or SQLite) or a ROS 1 bag."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import Any, TypeVar

import zstandard
from natsort import natsorted
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from gesture_ros.errors import GestureError
from gesture_ros.pipeline.codec import get_message_typestore
from gesture_ros.pipeline.migration import deserialize_message
from gesture_ros.recordings.bags.recovery import BagRecord
from gesture_ros.recordings.bags.storage_file import StorageFile
from gesture_ros.recordings.bags.video_topics import VIDEO_MESSAGE_DEFINITIONS, decode_video_entries
from gesture_ros.settings.cameras import COMPRESSED_IMAGE_TYPE, IMAGE_TYPE
from gesture_ros.settings.yaml_files import read_yaml

METADATA_FILENAME, METADATA_KEY = "metadata.yaml", "rosbag2_bagfile_information"

_ROS2_SUFFIXES = (".mcap", ".db3")
_ZSTD_SUFFIXES = (".zstd", ".zst")
# RealSense Viewer appends a float32 field to the standard Image message.
_REALSENSE_EXTRA_BYTES = 4

_PathT = TypeVar("_PathT", bound=PurePath)


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / METADATA_FILENAME).is_file() or bool(list_storage_files(path))
    return strip_compression_suffix(path).suffix.lower() in (*_ROS2_SUFFIXES, ".bag")


def strip_compression_suffix(path: _PathT) -> _PathT:
    return path.with_suffix("") if path.suffix.lower() in _ZSTD_SUFFIXES else path


class Bag:
    """A truncated or corrupt bag yields its readable messages, and sets `warnings`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        files, is_complete = _find_storage_files(path) if path.is_dir() else ([path], True)
        self._storage_files, reason = [], "it holds no readable message"
        for file in files:
            try:
                self._storage_files.append(StorageFile(file))
            except GestureError as error:
                is_complete, reason = False, str(error)
        self.topics = {
            topic: message_type
            for storage_file in self._storage_files
            for topic, message_type in storage_file.topics.items()
        }
        if not is_complete or any(storage_file.is_damaged for storage_file in self._storage_files):
            self._set_damage_warning()
        if not self.topics and (self.warnings or not files):
            raise GestureError(f"{path} is not a readable bag: {reason}")

    @property
    def image_topics(self) -> list[str]:
        image_types = (IMAGE_TYPE, COMPRESSED_IMAGE_TYPE, *VIDEO_MESSAGE_DEFINITIONS)
        return [topic for topic, message_type in self.topics.items() if message_type in image_types]

    def read_messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Yield (topic, log time, message). Video packets are decoded to raw images."""
        return decode_video_entries(self._read_stored_messages(topics))

    def read_first_message(self, topic: str) -> Any:
        """Return the first message of `topic`, or None."""
        return next((message for _, _, message in self.read_messages([topic])), None)

    def _read_stored_messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        for storage_file in self._storage_files:
            for record in storage_file.read_records(topics):
                try:
                    message = _deserialize_record(record)
                except (SerdeError, zstandard.ZstdError):
                    self._set_damage_warning()
                else:
                    yield record.topic, record.log_time, message
            if storage_file.is_damaged:
                self._set_damage_warning()

    def _set_damage_warning(self) -> None:
        self.warnings[:] = ["the bag was cut short or is damaged; only its readable part is used"]


def sort_paths_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort by case-insensitive name, with frame_2 before frame_10."""
    return natsorted(paths, key=lambda path: path.name.lower())


def list_storage_files(directory: Path) -> list[Path]:
    """A file that exists both compressed and uncompressed is listed once."""
    files = sort_paths_naturally(
        path for path in directory.iterdir() if not path.name.startswith(".")
    )
    file_by_name = {strip_compression_suffix(file): file for file in files if file.is_file()}
    return [file for name, file in file_by_name.items() if name.suffix.lower() in _ROS2_SUFFIXES]


def _find_storage_files(directory: Path) -> tuple[list[Path], bool]:
    """Return the storage files, and whether none is missing. The metadata file is optional."""
    listed_files = []
    with suppress(GestureError, KeyError, TypeError):
        names = read_yaml(directory / METADATA_FILENAME)[METADATA_KEY]["relative_file_paths"]
        listed_files = [directory / Path(name).name for name in names]
    if listed_files and all(file.is_file() for file in listed_files):
        return listed_files, True
    existing_files = list_storage_files(directory)
    return existing_files, len(existing_files) >= len(listed_files)


def _deserialize_record(record: BagRecord) -> Any:
    data, typestore = record.data, _get_typestore(record.is_ros1)
    if not record.is_ros1:
        # A recorder can compress each message individually.
        is_compressed = data[:4] == zstandard.FRAME_HEADER
        payload = zstandard.ZstdDecompressor().decompress(data) if is_compressed else data
        return deserialize_message(payload, record.message_type)
    try:
        return typestore.deserialize_ros1(data, record.message_type)
    except SerdeError:
        if record.message_type != IMAGE_TYPE:
            raise
        return typestore.deserialize_ros1(data[:-_REALSENSE_EXTRA_BYTES], IMAGE_TYPE)


@cache
def _get_typestore(is_ros1: bool) -> Typestore:
    typestore = get_typestore(Stores.ROS1_NOETIC) if is_ros1 else get_message_typestore()
    for name, definition in VIDEO_MESSAGE_DEFINITIONS.items():
        typestore.register(get_types_from_msg(definition, name))
    return typestore
