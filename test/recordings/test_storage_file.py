"""Corrupt data marks a storage file as damaged; a programming error does not."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2

from gesture_ros.pipeline.codec import get_message_typestore
from gesture_ros.recordings.bags import storage_formats
from gesture_ros.recordings.bags.storage import list_storage_files
from gesture_ros.recordings.bags.storage_file import StorageFile

TOPIC, MESSAGE_TYPE, RECORD_COUNT = "/text", "std_msgs/msg/String", 20


def write_storage_file(directory, storage_format):
    if storage_format.startswith("ros1"):
        path = directory / "recording.bag"
        writer = rosbag1.Writer(path)
        if compression := storage_format.partition("_")[2]:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        is_sqlite = storage_format == "sqlite"
        path = directory / "bag" / ("bag.db3" if is_sqlite else "bag.mcap")
        plugin = rosbag2.StoragePlugin.SQLITE3 if is_sqlite else rosbag2.StoragePlugin.MCAP
        writer = rosbag2.Writer(path.parent, version=8, storage_plugin=plugin)
        if storage_format == "mcap_zstd":
            writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection(TOPIC, MESSAGE_TYPE, typestore=get_message_typestore())
        for index in range(RECORD_COUNT):
            writer.write(connection, index + 1, bytes([index]) * 40)
    return path


@pytest.mark.parametrize(
    "storage_format", ["mcap", "mcap_zstd", "sqlite", "ros1", "ros1_bz2", "ros1_lz4"]
)
def test_truncation_and_corruption_raise_no_reader_error(tmp_path, storage_format):
    path = write_storage_file(tmp_path, storage_format)
    assert len(list(StorageFile(path).read_records([TOPIC]))) == RECORD_COUNT
    original, damaged_count = path.read_bytes(), 0
    for offset in np.random.default_rng(0).integers(16, len(original), 60):
        for data in (original[:offset], original[:offset] + b"\xff" * 8 + original[offset + 8 :]):
            path.write_bytes(data)
            storage_file = StorageFile(path)
            list(storage_file.read_records([TOPIC]))
            damaged_count += storage_file.is_damaged
    assert damaged_count > 0


def test_a_null_topic_id_is_reported_as_damage(tmp_path):
    path = write_storage_file(tmp_path, "sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "ALTER TABLE topics RENAME TO original;"
            "CREATE TABLE topics AS SELECT NULL AS id, name, type FROM original"
        )
    storage_file = StorageFile(path)
    assert list(storage_file.read_records([TOPIC])) == []
    assert storage_file.is_damaged


def test_a_programming_error_is_not_reported_as_damage(tmp_path, monkeypatch):
    storage_file = StorageFile(write_storage_file(tmp_path, "sqlite"))
    monkeypatch.setattr(storage_formats, "BagRecord", None)
    with pytest.raises(TypeError):
        list(storage_file.read_records([TOPIC]))


def test_storage_files_are_listed_in_natural_order(tmp_path):
    names = ["bag_1.mcap", "Bag_2.mcap", "bag_10.mcap"]
    for name in names:
        (tmp_path / name).touch()
    assert [path.name for path in list_storage_files(tmp_path)] == names
