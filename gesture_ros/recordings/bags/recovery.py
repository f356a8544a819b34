"""Sequential readers for storage files without an index, such as those of a killed recorder."""

import bz2
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
from mcap.reader import NonSeekingReader
from mcap.records import Channel, Schema

from gesture_ros.core.observations import NANOSECONDS_PER_SECOND


class BagRecord(NamedTuple):
    """A serialised message, with its type name and its log time in nanoseconds."""

    topic: str
    message_type: str
    log_time: int
    data: bytes
    is_ros1: bool = False


_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_ROS1_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"none": bytes,
    b"bz2": bz2.decompress,
    b"lz4": lz4.frame.decompress,
}


def make_mcap_record(
    schema: Schema | None, channel: Channel, log_time: int = 0, data: bytes = b""
) -> BagRecord:
    message_type = _to_ros2_type_name(schema.name) if schema else ""
    return BagRecord(
        channel.topic, message_type, log_time, data, channel.message_encoding == "ros1"
    )


def recover_mcap_records(path: Path) -> Iterator[BagRecord]:
    with path.open("rb") as file:
        for schema, channel, message in NonSeekingReader(file).iter_messages(log_time_order=False):
            yield make_mcap_record(schema, channel, message.log_time, message.data)


@contextmanager
def open_sqlite_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Open `path` read-only. No auxiliary file is created unless a write-ahead log exists."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        yield database


def recover_sqlite_records(path: Path) -> Iterator[BagRecord]:
    with open_sqlite_database(path) as database:
        # This pragma makes SQLite accept a truncated file. The connection stays read-only.
        database.execute("PRAGMA writable_schema = ON")
        rows = database.execute("SELECT id, name, type FROM topics")
        topics = {topic_id: (name, message_type) for topic_id, name, message_type in rows}
        for topic_id, log_time, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        ):
            yield BagRecord(*topics[topic_id], log_time, data)


def recover_ros1_records(path: Path) -> Iterator[BagRecord]:
    with path.open("rb") as file:
        file.readline(16)  # The version line.
        yield from _parse_ros1_records(file, {})


def _parse_ros1_records(
    file: BinaryIO, topics: dict[bytes, tuple[str, str]]
) -> Iterator[BagRecord]:
    while header := _parse_ros1_fields(_read_length_prefixed(file)):
        data = _read_length_prefixed(file)
        if header[b"op"] == _ROS1_CHUNK:
            yield from _parse_ros1_records(
                io.BytesIO(_ROS1_DECOMPRESSORS[header[b"compression"]](data)), topics
            )
        elif header[b"op"] == _ROS1_CONNECTION:
            message_type = _to_ros2_type_name(_parse_ros1_fields(data)[b"type"].decode())
            topics[header[b"conn"]] = header[b"topic"].decode(), message_type
        elif header[b"op"] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            log_time = seconds * NANOSECONDS_PER_SECOND + nanoseconds
            yield BagRecord(*topics[header[b"conn"]], log_time, data, is_ros1=True)


def _parse_ros1_fields(data: bytes) -> dict[bytes, bytes]:
    file = io.BytesIO(data)
    return dict(
        field.partition(b"=")[::2] for field in iter(lambda: _read_length_prefixed(file), b"")
    )


def _read_length_prefixed(file: BinaryIO) -> bytes:
    return file.read(int.from_bytes(file.read(4), "little"))


def _to_ros2_type_name(message_type: str) -> str:
    return message_type if "/msg/" in message_type else message_type.replace("/", "/msg/")
