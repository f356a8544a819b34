"""Indexed readers for the MCAP, SQLite and ROS 1 storage formats."""

import sqlite3
import struct
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from rosbags import rosbag1
from rosbags.rosbag2.errors import ReaderError
from rosbags.rosbag2.storage_mcap import McapReader

from gesture_ros.recordings.bags.recovery import (
    BagRecord,
    make_mcap_record,
    open_sqlite_database,
    recover_mcap_records,
    recover_ros1_records,
    recover_sqlite_records,
)

# mcap decompresses with zstandard; rosbags uses the standard library or its backport.
if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

MAGIC_LENGTH = 5
READER_ERRORS = (
    McapError,
    ReaderError,
    rosbag1.ReaderError,
    sqlite3.DatabaseError,
    zstandard.ZstdError,
    ZstdError,
    # The readers do not wrap the following errors, which corrupt data also causes.
    struct.error,  # A truncated field.
    LookupError,  # An undefined channel, connection, schema or compression.
    ValueError,  # Invalid UTF-8, a checksum mismatch or a truncated bz2 chunk.
    OSError,  # A seek outside the file, or an invalid bz2 chunk.
    RuntimeError,  # An invalid lz4 chunk.
    OverflowError,  # An offset or length above 2**63.
    MemoryError,  # A length above the available memory.
    AssertionError,  # rosbags validates its indices with assert.
)


class StorageFormat(NamedTuple):
    """`read_topics` and `read_records` use the file's index; `recover_records` does not."""

    read_topics: Callable[[Path], dict[str, str]]
    read_records: Callable[[Path, Collection[str]], Iterator[BagRecord]]
    recover_records: Callable[[Path], Iterator[BagRecord]]
    requires_index: bool = True


def _read_mcap_topics(path: Path) -> dict[str, str]:
    with suppress(ReaderError), closing(_open_ros2_mcap(path)) as reader:
        return {connection.topic: connection.msgtype for connection in reader.connections}
    with path.open("rb") as file:
        return _read_mcap_summary_topics(file)


def _read_mcap_summary_topics(file: BinaryIO) -> dict[str, str]:
    summary = SeekingReader(file).get_summary()
    if summary is None or not summary.channels:
        raise McapError("the file has no summary section")
    return {
        channel.topic: make_mcap_record(
            summary.schemas.get(channel.schema_id), channel
        ).message_type
        for channel in summary.channels.values()
    }


def _read_mcap_records(path: Path, topics: Collection[str]) -> Iterator[BagRecord]:
    """rosbags is the faster reader, but supports only the ros2 MCAP profile."""
    try:
        reader = _open_ros2_mcap(path)
    except ReaderError:
        with path.open("rb") as file:
            for schema, channel, message in SeekingReader(file).iter_messages(topics):
                yield make_mcap_record(schema, channel, message.log_time, message.data)
    else:
        with closing(reader):
            yield from _read_rosbags_records(reader, topics, is_ros1=False)


def _open_ros2_mcap(path: Path) -> McapReader:
    reader = McapReader(path)
    reader.open()
    return reader


def _read_ros1_topics(path: Path) -> dict[str, str]:
    with rosbag1.Reader(path) as reader:
        return {connection.topic: connection.msgtype for connection in reader.connections}


def _read_ros1_records(path: Path, topics: Collection[str]) -> Iterator[BagRecord]:
    with rosbag1.Reader(path) as reader:
        yield from _read_rosbags_records(reader, topics, is_ros1=True)


def _read_rosbags_records(
    reader: McapReader | rosbag1.Reader, topics: Collection[str], is_ros1: bool
) -> Iterator[BagRecord]:
    connections = [connection for connection in reader.connections if connection.topic in topics]
    for connection, log_time, data in reader.messages(connections):
        yield BagRecord(connection.topic, connection.msgtype, log_time, data, is_ros1)


def _read_sqlite_topics(path: Path) -> dict[str, str]:
    with open_sqlite_database(path) as database:
        return dict(database.execute("SELECT name, type FROM topics"))


def _read_sqlite_records(path: Path, topics: Collection[str]) -> Iterator[BagRecord]:
    with open_sqlite_database(path) as database:
        rows = database.execute("SELECT id, name, type FROM topics")
        topic_by_id = {
            topic_id: (name, message_type)
            for topic_id, name, message_type in rows
            if name in topics
        }
        if not all(isinstance(topic_id, int) for topic_id in topic_by_id):
            raise sqlite3.DatabaseError("topics.id is not an integer")
        messages = database.execute(
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({', '.join(map(str, topic_by_id))}) ORDER BY timestamp"
        )
        for topic_id, log_time, data in messages:
            yield BagRecord(*topic_by_id[topic_id], log_time, data)


FORMAT_BY_MAGIC = {
    b"\x89MCAP": StorageFormat(
        _read_mcap_topics, _read_mcap_records, recover_mcap_records, requires_index=False
    ),
    b"SQLit": StorageFormat(_read_sqlite_topics, _read_sqlite_records, recover_sqlite_records),
    b"#ROSB": StorageFormat(_read_ros1_topics, _read_ros1_records, recover_ros1_records),
}
